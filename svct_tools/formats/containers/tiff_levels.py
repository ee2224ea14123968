"""What the numbers in a TIFF stand for: calibrated values, palette entries or inverted greys."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.pictures import COLOUR_NOTE, to_grey

_PHOTOMETRIC_TAG = 262
_OTHER_COLOUR_SPACES = ("SEPARATED", "YCBCR", "CIELAB", "ICCLAB", "ITULAB")
_JPEG = (6, 7)
"""The compressions whose decoder turns YCbCr into RGB."""
# ImageJ numbers its functions, beginning with the polynomials of degree 1 to 4.
_IMAGEJ_POLYNOMIALS = range(4)
_IMAGEJ_UNCALIBRATED = 20
_IMAGEJ_COEFFICIENTS = ("c0", "c1", "c2", "c3", "c4")


@dataclass(frozen=True)
class Levels:
    """`convert` turns stored numbers into values of `dtype`. It is None if they are the values."""

    dtype: np.dtype
    convert: Callable[[np.ndarray], np.ndarray] | None = None
    notes: tuple[str, ...] = ()


def find_levels(path: Path, tiff: Any, pages: list[Any], as_picture: bool) -> Levels:
    """`as_picture` accepts a file for how it looks, where measurements would be lost."""
    first = pages[0].keyframe
    dtype, kind = first.dtype.newbyteorder(tiff.byteorder), _photometric(first)
    if (imagej := tiff.imagej_metadata) and kind != "RGB":
        # Its palette or MinIsWhite is only the display's colour table, which is left out.
        return _calibrated(path, imagej, dtype)
    if len({_meaning(page.keyframe) for page in pages}) > 1:
        raise SvctError(
            f"{path} has pages with different palettes or colour models. Save one grey stack."
        )
    if kind in _OTHER_COLOUR_SPACES and not (kind == "YCBCR" and first.compression in _JPEG):
        raise SvctError(f"{path} is in the colour space {kind}. Save it as a grey TIFF.")
    if kind == "PALETTE":
        return _from_palette(path, first, as_picture)
    # tifffile marks every boolean array as MinIsWhite, without inverting it.
    if kind == "MINISWHITE" and not (dtype.kind == "b" and first.is_shaped):
        return _inverted(path, first, as_picture)
    return Levels(dtype)


def _photometric(page: Any) -> str:
    # Where the tag is absent, tifffile reports 0, which is MinIsWhite.
    stated = _PHOTOMETRIC_TAG in page.tags
    return getattr(page.photometric, "name", "") if stated else "MINISBLACK"


def _meaning(page: Any) -> tuple[str, bytes]:
    kind = _photometric(page)
    return kind, np.asarray(page.colormap).tobytes() if kind == "PALETTE" else b""


def _calibrated(path: Path, imagej: Mapping[str, Any], dtype: np.dtype) -> Levels:
    """ImageJ calibrates only 8 and 16-bit images, and keeps signed ones as c0 = −32768, c1 = 1."""
    function = imagej.get("cf", 0 if "c1" in imagej else _IMAGEJ_UNCALIBRATED)
    if function == _IMAGEJ_UNCALIBRATED or dtype.kind not in "iu" or dtype.itemsize > 2:
        return Levels(dtype)
    coefficients = [float(imagej[name]) for name in _IMAGEJ_COEFFICIENTS if name in imagej]
    if function not in _IMAGEJ_POLYNOMIALS or len(coefficients) < function + 2:
        raise SvctError(
            f"{path} has an ImageJ calibration (cf={function}) that is not a whole polynomial.\n"
            "In ImageJ, choose Image > Type > 32-bit, which applies it, and save again."
        )
    coefficients, clipped = coefficients[: function + 2], imagej.get("zeroclip")
    # ImageJ shifts signed numbers to start from 0 before it calibrates them.
    lowest = np.iinfo(dtype).min

    def calibrate(values: np.ndarray) -> np.ndarray:
        result = np.polynomial.polynomial.polyval(values.astype(np.float64) - lowest, coefficients)
        return (np.maximum(result, 0) if clipped else result).astype(np.float32)

    return Levels(np.dtype(np.float32), calibrate)


def _from_palette(path: Path, page: Any, as_picture: bool) -> Levels:
    if page.colormap is None:
        raise ValueError("it has no palette")
    palette = np.asarray(page.colormap).T
    # Entries have 16 bits, into which 8-bit levels are put times 1, 256 or 257.
    for factor in (257, 256, 1):
        if not (palette % factor).any() and palette.max() <= 255 * factor:
            palette = (palette // factor).astype(np.uint8)
            break
    is_grey = (palette == palette[:, :1]).all()
    return Levels(
        palette.dtype,
        lambda values: to_grey(palette[values.astype(np.intp)], path, as_picture),
        () if is_grey or not as_picture else (COLOUR_NOTE,),
    )


def _inverted(path: Path, page: Any, as_picture: bool) -> Levels:
    # A detector may mean the numbers and only show them as a negative. Floats have no black.
    if not as_picture or page.dtype.kind not in "bu":
        raise SvctError(
            f"{path} has 0 as white (MinIsWhite), so its numbers may be the values or their "
            "negative.\nSave the values with 0 as black (MinIsBlack), or as .npy."
        )
    black = page.dtype.type(2**page.bitspersample - 1)
    return Levels(
        page.dtype, lambda values: values ^ black, ("a TIFF with 0 as white is inverted",)
    )

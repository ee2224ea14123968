"""TIFF files of one page or many, as the grey values that their numbers stand for."""

import logging
import math
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, Frames, reading, require_length
from svct_tools.formats.containers.pictures import COLOUR_NOTE, to_grey
from svct_tools.formats.containers.units import millimetres_in, square_pixel

TIFF_SUFFIXES = (".tif", ".tiff")
_PHOTOMETRIC_TAG = 262
_OTHER_COLOUR_SPACES = ("SEPARATED", "YCBCR", "CIELAB", "ICCLAB", "ITULAB")
_JPEG = (6, 7)
"""The compressions whose decoder turns YCbCr into RGB."""
# ImageJ numbers its functions, beginning with the polynomials of degree 1 to 4.
_IMAGEJ_POLYNOMIALS = range(4)
_IMAGEJ_UNCALIBRATED = 20
_IMAGEJ_COEFFICIENTS = ("c0", "c1", "c2", "c3", "c4")


def open_tiff(path: Path, as_picture: bool = False) -> FileArray:
    """An uncompressed stack is mapped into memory, and any other decoded page by page.

    `as_picture` takes colours and inverted greys as they look. Otherwise they are refused.
    """
    with reading(path, "TIFF"), quiet_tiff(path) as tiff:
        pages = [page for page in tiff.pages if not page.is_reduced]
        _require_whole(path, tiff, pages)
        first, series = pages[0], tiff.series[0]
        _require_decoder(path, first)
        if any(page.shape != first.shape for page in pages):
            raise SvctError(f"{path} has pages of different sizes. Save one stack in a file.")
        # Pages that were appended one by one are a series each.
        one_series = series.size >= len(pages) * first.size
        shape = series.shape if one_series else (len(pages), *first.shape)
        offset = series.dataoffset if one_series else None
        dtype = first.dtype.newbyteorder(tiff.byteorder)
        # tifffile may mark any axis of 3 or 4 as colour, but pictures are never float.
        colour = first.axes.endswith("S") and dtype.kind == "u"
        levels = _find_levels(path, tiff, pages, as_picture)
        pixel_size, slice_step = _spacing(tiff)
    starts = [page.offset for page in pages]
    if colour:
        shape, offset = shape[:-1], None
    if offset is not None:
        require_length(path, offset + math.prod(shape) * dtype.itemsize)

    def decode(chosen: list[int]) -> np.ndarray:
        with quiet_tiff(path) as tiff:
            # Seeking to a page avoids walking through all those before it.
            values = np.stack([_page_at(tiff, start).asarray() for start in chosen])
        return to_grey(values, path, as_picture) if colour else values

    def open_pages() -> Any:
        if offset is not None:
            return np.memmap(path, dtype, "r", offset, shape)
        if len(shape) > 2 and len(starts) in (shape[0], math.prod(shape[:-2])):
            own = np.reshape(starts, (shape[0], -1)).tolist()
            return Frames(shape, lambda i, key: decode(own[i]).reshape(shape[1:])[key])
        return decode(starts).reshape(shape)

    notes = levels.notes + ((COLOUR_NOTE,) if colour else ())
    return FileArray(
        path, "TIFF", shape, levels.dtype, open_pages, notes, pixel_size, levels.convert, slice_step
    )


@contextmanager
def quiet_tiff(path: Path) -> Iterator[Any]:
    """Open a TIFF without tifffile's log of its faults, which we report ourselves."""
    import tifffile

    log = logging.getLogger("tifffile")
    disabled, log.disabled = log.disabled, True
    try:
        with tifffile.TiffFile(path) as tiff:
            yield tiff
    finally:
        log.disabled = disabled


def _spacing(tiff: Any) -> tuple[float | None, float | None]:
    """Of pixels and of pages in mm, from OME's or ImageJ's metadata. Dots per inch do not count."""
    try:
        if tiff.is_ome:
            stated = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels")[0].attrib
            width, height, depth = (float(stated.get(f"PhysicalSize{x}", 0)) for x in "XYZ")
            unit = stated.get("PhysicalSizeXUnit", "um")
        else:
            stated = tiff.imagej_metadata or {}
            width, height = (1 / count for count in tiff.pages[0].resolution)
            depth, unit = float(stated.get("spacing", 0)), str(stated["unit"])
    except (LookupError, ValueError, ZeroDivisionError, ElementTree.ParseError):
        return None, None
    return square_pixel(width, height, unit), depth * (millimetres_in(unit) or 0) or None


def _page_at(tiff: Any, offset: int) -> Any:
    import tifffile

    tiff.filehandle.seek(offset)
    return tifffile.TiffPage(tiff, index=0)


def _require_whole(path: Path, tiff: Any, pages: list[Any]) -> None:
    """tifffile reads a cut-off stack as a shorter one. A whole one ends its chain of pages in 0."""
    if not pages:
        raise SvctError(f"{path} is cut off: it has no pages. Copy it again.")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    (following,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if following or promised * pages[0].size > tiff.series[0].size:
        raise SvctError(f"{path} is cut off: some of its pages are missing. Copy it again.")
    require_length(path, pages[-1].dataoffsets[-1] + pages[-1].databytecounts[-1])


def _require_decoder(path: Path, page: Any) -> None:
    from tifffile import TIFF

    if page.compression not in TIFF.DECOMPRESSORS or page.predictor not in TIFF.UNPREDICTORS:
        name = getattr(page.compression, "name", page.compression)
        raise SvctError(f"{path} is compressed with {name}, which needs `pip install imagecodecs`.")


@dataclass(frozen=True)
class Levels:
    """`convert` turns stored numbers into values of `dtype`. It is None if they are the values."""

    dtype: np.dtype
    convert: Callable[[np.ndarray], np.ndarray] | None = None
    notes: tuple[str, ...] = ()


def _find_levels(path: Path, tiff: Any, pages: list[Any], as_picture: bool) -> Levels:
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

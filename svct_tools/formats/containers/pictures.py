"""PNG and JPEG files, as grey arrays."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, reading

PNG_KEY = "svct"
PNG_WHITE = 2**16 - 1
COLOUR_NOTE = "colour converted to grey"

_GREY_MODES = {"1": "bool", "L": "uint8", "I;16": "uint16", "I": "int32"}
_LUMA = np.array([0.299, 0.587, 0.114])


def open_picture(path: Path, allow_colour: bool = False) -> FileArray:
    """A PNG that svct wrote with one value range gets its values back."""
    from PIL import Image

    with reading(path, "PNG or JPEG"):
        try:
            picture = Image.open(path, formats=("PNG", "JPEG"))
        except Image.DecompressionBombError as error:
            raise SvctError(f"{path} is far past the size limit. Bin or crop it first.") from error
        with picture:
            mode, shape = picture.mode, picture.size[::-1]
            ranges = json.loads(picture.info.get(PNG_KEY, "{}")).get("ranges", [])
    value_range = ranges[0] if len(ranges) == 1 and mode == "I;16" else None
    dtype = np.dtype("float32" if value_range else _GREY_MODES.get(mode, "uint8"))
    load = partial(_load, path, allow_colour, value_range)
    notes = () if mode in _GREY_MODES else (COLOUR_NOTE,)
    return FileArray(path, "PNG or JPEG", shape, dtype, load, notes)


def _load(path: Path, allow_colour: bool, value_range: list[float] | None) -> np.ndarray:
    from PIL import Image

    with Image.open(path, formats=("PNG", "JPEG")) as picture:
        if picture.mode not in _GREY_MODES:
            return to_grey(np.asarray(picture.convert("RGBA")), path, allow_colour)
        values = np.asarray(picture)
    if value_range is None:
        return values
    low, high = value_range
    return (low + values * ((high - low) / PNG_WHITE)).astype(np.float32)


def to_grey(values: np.ndarray, path: Path, allow_colour: bool) -> np.ndarray:
    """(..., grey + alpha, RGB or RGBA) -> (...), in the same data type."""
    if values.shape[-1] < 3 or (values[..., :3] == values[..., :1]).all():
        return values[..., 0]
    if not allow_colour:
        raise SvctError(
            f"{path} is in colour, like a plot, so its values cannot be recovered. "
            "Save the numbers themselves, as grey TIFF or .npy."
        )
    return (values[..., :3] @ _LUMA).round().astype(values.dtype)

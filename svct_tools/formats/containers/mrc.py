"""MRC stacks, as electron microscopes and IMOD write them."""

import math
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.formats.containers.arrays import FileArray, reading, require_length
from svct_tools.formats.containers.units import square_pixel

MRC_SUFFIXES = (".mrc", ".mrcs", ".st", ".ali", ".preali", ".rec", ".map")
_UNSET_VOXEL = 1.0
"""In Å. Programs write this where they know no size."""
_LOWEST_NOISE = -1024
"""Subtracting a camera's dark frame takes counts below zero, but not this far."""


def open_mrc(path: Path) -> FileArray:
    """(sections, rows, columns), or (rows, columns) if there is one section."""
    from mrcfile.utils import data_dtype_from_header

    with reading(path, "MRC"):
        header = _header(path)
        dtype = _true_dtype(data_dtype_from_header(header), header)
        shape: tuple[int, ...] = (int(header.nz), int(header.ny), int(header.nx))
        if min(shape) < 1 or header.nsymbt < 0:
            raise ValueError("its header gives no size")
    offset = header.nbytes + int(header.nsymbt)
    require_length(path, offset + math.prod(shape) * dtype.itemsize)
    shape = shape[1:] if shape[0] == 1 else shape
    mapped = partial(np.memmap, path, dtype, "r", offset, shape)
    array = FileArray(path, "MRC", shape, dtype, mapped, pixel_size=_pixel_size(header))
    if _is_shifted(array, header):
        return replace(array, dtype=np.dtype(np.int32), convert=lambda x: x.astype("i4") + 2**15)
    return array


def _is_shifted(array: FileArray, header: Any) -> bool:
    """Whether counts were stored less 32,768 to fit signed numbers, as FEI's microscopes do."""
    if array.dtype.newbyteorder("=") != np.int16:
        return False
    is_fei = b"FEI" in (bytes(header.exttyp) + header.label.tobytes()).upper()
    # Programs that rewrite such a stack may drop its label.
    typical = np.median(array[array.shape[0] // 2])
    return bool(typical < _LOWEST_NOISE or (is_fei and header.dmin < _LOWEST_NOISE))


def _header(path: Path) -> Any:
    from mrcfile.mrcmemmap import MrcMemmap

    # Microscopes still write the header from before 2000, with no stamps, which mrcfile warns of.
    with warnings.catch_warnings(action="ignore"), MrcMemmap(path, permissive=True) as file:
        return file.header


def _true_dtype(dtype: np.dtype, header: Any) -> np.dtype:
    """Older programs keep unsigned numbers in the signed modes, as their stated range shows."""
    if dtype.kind == "i" and header.dmin >= 0 and header.dmax > np.iinfo(dtype).max:
        return np.dtype(dtype.str.replace("i", "u"))
    return dtype


def _pixel_size(header: Any) -> float | None:
    if min(header.mx, header.my) < 1:
        return None
    width, height = float(header.cella.x / header.mx), float(header.cella.y / header.my)
    size = square_pixel(width, height, "angstrom")
    return None if np.isclose(width, _UNSET_VOXEL) else size

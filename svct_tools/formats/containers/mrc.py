"""MRC stacks, as electron microscopes and IMOD write them."""

import math
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.formats.containers.arrays import FileArray, reading, require_length

MRC_SUFFIXES = (".mrc", ".mrcs", ".st", ".ali", ".preali", ".rec", ".map")
_MM_PER_ANGSTROM = 1e-7
_UNSET_VOXEL = 1.0
"""In Å. Programs write this where they know no size."""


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
    return FileArray(path, "MRC", shape, dtype, mapped, pixel_size=_pixel_size(header))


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
    # Either side may lie along the detector, so only a square pixel has one width.
    known = 0 < width < math.inf and np.isclose(width, height, rtol=1e-3)
    return width * _MM_PER_ANGSTROM if known and not np.isclose(width, _UNSET_VOXEL) else None

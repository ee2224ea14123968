"""Whether frames suit a scan as its flats or darks, and in what shape."""

import math
from dataclasses import replace

import numpy as np

from svct_tools.formats.containers.arrays import FileArray
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.scans.names import (
    Reference,
    beside,
    full_reference,
    plain,
    short_reference,
)
from svct_tools.formats.scans.raw_scan import LazyArray

_TRANSMISSION = (0.02, 1.5)
"""The range of a view's brightest part over a flat's. Outside it, the view is not raw counts."""
_LEVELS = (0.1, 0.5, 0.9)
"""Quantiles for a frame's dim, typical and bright parts, clear of dead and hot pixels."""


def named_reference(contents: Contents, name: str, kind: Reference) -> FileArray | None:
    """The flats or the darks among the arrays beside `name`."""
    data = contents.arrays[name]
    for other in beside(contents, name, lambda leaf: full_reference(plain(leaf)) == kind):
        frames = contents.arrays[other]
        if 0 in frames.shape:
            return None
        frames.require_real()
        return as_frames(frames, data.shape)
    for other in beside(contents, name, lambda leaf: short_reference(plain(leaf)) == kind):
        frames = as_frames(contents.arrays[other], data.shape)
        # With the data's own shape, `ref` is a sinogram to compare it with.
        if frames.dtype.kind in "iuf" and frames.shape != data.shape and suits(frames, data, kind):
            return replace(frames, corrections=(*frames.corrections, "short-reference-names"))
    return None


def as_frames(frames: FileArray, shape: tuple[int, ...]) -> FileArray:
    """One frame of a single sinogram is a vector, whether it was saved as a row or a column."""
    size = math.prod(frames.shape)
    if len(shape) == 2 and size == max(frames.shape, default=1):
        return replace(frames, shape=(size,), open=lambda: frames[...].ravel())
    return frames


def fits(frames: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    """Whether this is the shape of one frame or several, with the views on some axis."""
    return 0 not in frames and any(
        without(shape, axis) == (without(frames, axis) if len(frames) == len(shape) else frames)
        for axis in range(len(shape))
    )


def without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return shape[:axis] + shape[axis + 1 :]


def suits(frames: LazyArray, data: LazyArray, kind: Reference) -> bool:
    """For frames that were only found nearby: whether `data` could be counts taken with them."""
    if not fits(frames.shape, data.shape):
        return False
    (dim, typical, bright), (_, _, brightest) = _levels(frames), _levels(data)
    if kind == "darks":
        return bool(0 <= typical < brightest)
    return bool(dim > 0 and _TRANSMISSION[0] < brightest / bright < _TRANSMISSION[1])


def _levels(array: LazyArray) -> np.ndarray:
    values = array[array.shape[0] // 2] if len(array.shape) == 3 else array[...]
    return np.quantile(np.nan_to_num(values.astype(np.float64)), _LEVELS)

"""Whether frames suit a scan as its flats or darks, and in what shape."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from svct_tools.formats.containers.arrays import FileArray
from svct_tools.formats.scans.names import Reference
from svct_tools.formats.scans.raw_scan import LazyArray, RawScan

_TRANSMISSION = (0.02, 1.5)
"""The range of a view's brightest part over a flat's. Outside it, the view is not raw counts."""
_LEVELS = (0.1, 0.5, 0.9)
"""Quantiles for a frame's dim, typical and bright parts, clear of dead and hot pixels."""


def with_frames(raw: RawScan, kind: Reference, frames: FileArray, files: Sequence[Path]) -> RawScan:
    """Make `frames` the scan's flats or darks. If they do not fit, preparing it will say so."""
    frames = shaped(frames, raw.data.shape) or frames
    raw = replace(raw, flats=frames) if kind == "flats" else replace(raw, darks=frames)
    return replace(raw, files=(*raw.files, *files)).noting(*frames.notes)


def shaped(frames: FileArray, shape: tuple[int, ...]) -> FileArray | None:
    """The frames in a shape that fits data of `shape`, or None if there is no such shape."""
    # A frame of one row may be saved as a row, a column or a list.
    sides = tuple(length for length in frames.shape if length > 1)
    if len(shape) >= 3 and _fits(frames.shape, shape):
        return frames
    for form in (sides, (*sides[:-1], 1, *sides[-1:])):
        if _fits(form, shape):
            return _as_array(frames, frames[...].reshape(form))
    # Frames come one after another, even where the scan has its views on another axis.
    if _fits(frames.shape[1:], shape):
        total = sum(frames[i].astype(np.float64) for i in range(frames.shape[0]))
        return _as_array(frames, np.asarray(total) / frames.shape[0])
    return None


def suits(frames: FileArray, data: LazyArray, kind: Reference) -> bool:
    """For frames that were only found nearby: whether `data` could be counts taken with them."""
    if frames.dtype.kind not in "iuf" or 0 in frames.shape or not shaped(frames, data.shape):
        return False
    (dim, typical, bright), (_, _, brightest) = _levels(frames), _levels(data)
    if kind == "darks":
        return bool(0 <= typical < brightest)
    return bool(dim > 0 and _TRANSMISSION[0] < brightest / bright < _TRANSMISSION[1])


def _fits(frames: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    """Whether this is the shape of one frame or several, with the views on some axis."""
    for axis in range(len(shape)):
        frame = frames[:axis] + frames[axis + 1 :] if len(frames) == len(shape) else frames
        if frame == shape[:axis] + shape[axis + 1 :]:
            return True
    return False


def _as_array(frames: FileArray, values: np.ndarray) -> FileArray:
    return replace(frames, shape=values.shape, open=lambda: values, convert=None)


def _levels(array: LazyArray) -> np.ndarray:
    values = array[array.shape[0] // 2] if len(array.shape) >= 3 else array[...]
    return np.quantile(np.nan_to_num(values.astype(np.float64)), _LEVELS)

"""Detectors that measure nothing, and values to stand in for them."""

import numpy as np
from scipy import ndimage

from svct_tools.scan.stripes import isolated_stripes

_MIN_VIEWS = 3
_LIVELY_SHARE = 0.75
_LIVELY_CHANGES = 8
"""A live detector has a new value in most views, or this many, since integer counts repeat."""
_WILD_OFFSET = 0.25
"""Of the range of the line integrals. A detector so far off is faulty, not just miscalibrated."""


def stuck_detectors(readings: np.ndarray) -> np.ndarray:
    """A mask of the detectors that never change, between neighbours that always do.

    Asking that of the neighbours spares noiseless air and a centred round object.
    """
    stuck = np.zeros(readings.shape[1], dtype=bool)
    if len(readings) < _MIN_VIEWS:
        return stuck
    changes = (np.diff(np.sort(readings, axis=0), axis=0) > 0).sum(axis=0)
    lively = changes >= min(_LIVELY_SHARE * (len(readings) - 1), _LIVELY_CHANGES)
    for (run,) in ndimage.find_objects(ndimage.label(changes == 0)[0]):
        inside = run.start > 0 and run.stop < stuck.size
        stuck[run] = inside and lively[run.start - 1] and lively[run.stop]
    return stuck


def wild_detectors(sinogram: np.ndarray) -> np.ndarray:
    """A mask of the detectors that are off by over a quarter of the object's line integrals."""
    if len(sinogram) < _MIN_VIEWS:
        return np.zeros(sinogram.shape[1], dtype=bool)
    offsets = isolated_stripes(sinogram)
    return np.abs(offsets) > _WILD_OFFSET * np.ptp(sinogram - offsets)


def fill(sinogram: np.ndarray, dead: np.ndarray) -> np.ndarray:
    """Interpolate the dead entries along the detector, and wholly dead views along the views."""
    filled = sinogram.copy()
    lost = np.asarray(dead.all(axis=1))
    for view in np.flatnonzero(dead.any(axis=1) & ~lost):
        _interpolate(filled[view], dead[view])
    if lost.any():
        for column in filled.T:
            _interpolate(column, lost)
    return filled


def _interpolate(line: np.ndarray, missing: np.ndarray) -> None:
    line[missing] = np.interp(np.flatnonzero(missing), np.flatnonzero(~missing), line[~missing])

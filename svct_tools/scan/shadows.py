"""The part of the grid that the views' shadows allow an object to be in."""

import math
from collections.abc import Iterable

import numpy as np

from svct_tools.physics.frame import Frame
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.measures import shadow_ends

_MOST_VIEWS, _POINTS = 64, 128
_DISSENT = 0.15
"""The share of views that have to see air, so that one which misses a faint part loses nothing."""
_MARGIN, _LEAST_MARGIN = 0.03, 6
"""Of the object's width, and in pixels, on each side."""
_STRIDE = 16
_WORTHWHILE = 0.9
"""Of the grid's width."""
_NOISE_FACTOR = 2
"""Stripes and haze must not pass for a shadow. What is fainter is left to the surroundings."""


def find_frame(sinograms: Iterable[np.ndarray], geometry: Geometry, noise: float) -> Frame | None:
    """A square that holds the object in every slice, or None if that is about the whole grid."""
    chosen = slice(None, None, -(-geometry.views // _MOST_VIEWS))
    first, last = np.array(np.nan), np.array(np.nan)
    for sinogram in sinograms:
        left, right = shadow_ends(sinogram[chosen], _NOISE_FACTOR * noise)
        first, last = np.fmin(first, left), np.fmax(last, right)
    allowed = _allowed(first, last, np.array(geometry.angles)[chosen], geometry)
    if not allowed.any():
        return None
    step = geometry.size / _POINTS
    lows, highs = (step * end(np.argwhere(allowed), 0) for end in (np.min, np.max))
    width = (highs - lows).max() + 2 * step
    size = _STRIDE * math.ceil((width + 2 * max(_LEAST_MARGIN, _MARGIN * width)) / _STRIDE)
    if size > _WORTHWHILE * geometry.size:
        return None
    top, left = ((lows + highs + step - size) / 2).round().clip(0, geometry.size - size).astype(int)
    return Frame(int(top), int(left), size)


def _allowed(
    first: np.ndarray, last: np.ndarray, angles: np.ndarray, geometry: Geometry
) -> np.ndarray:
    """A mask over a coarse grid. A shadow that reaches an end of the detector may go on."""
    first = np.where(first > 0, first, -np.inf)
    last = np.where(last < geometry.detectors - 1, last, np.inf)
    offsets = (np.arange(_POINTS) + 0.5 - _POINTS / 2) * geometry.size / _POINTS
    place, _ = geometry.landing(offsets, offsets[:, None], angles[:, None, None])
    outside = (place < first[:, None, None]) | (place > last[:, None, None])
    return outside.mean(axis=0) <= _DISSENT

"""The region of interest: a square around the object's support, as the views' shadows bound it."""

import math

import numpy as np

from svct_tools.data.sinograms import Sinograms
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.region import Region
from svct_tools.scan.measures import shadow_ends

MAX_VIEWS = 64
POINTS = 128  # across the coarse grid on which the support is found
# A point is outside if this fraction of the views see air there. One view may miss a faint part.
DISSENT = 0.15
# On each side: a fraction of the object's width, and a number of pixels.
MARGIN, MIN_MARGIN = 0.03, 6
STRIDE = 16
# Of the grid's width. A wider region saves less than sampling its background costs.
MAX_WIDTH = 0.8
# Stripes must not pass for a shadow. What is fainter than they are belongs to the background.
NOISE_FACTOR = 2


def region_of_interest(sinograms: Sinograms) -> Region | None:
    """A square that holds the object in every slice, or None if that is about the whole grid."""
    if sinograms.acquisition.values != "integrals" or sinograms.prepared.field:
        return None
    geometry = sinograms.acquisition.geometry
    views = range(0, geometry.views, -(-geometry.views // MAX_VIEWS))
    first, last = np.array(np.nan), np.array(np.nan)
    for row in range(len(sinograms.array)):
        sinogram = sinograms.read([row])[0, views]
        left, right = shadow_ends(sinogram, NOISE_FACTOR * (sinograms.sigma_y or 0))
        first, last = np.fmin(first, left), np.fmax(last, right)
    support = _support(first, last, geometry.select(views))
    if not support.any():
        return None
    step = geometry.size / POINTS
    lows, highs = (step * end(np.argwhere(support), 0) for end in (np.min, np.max))
    width = (highs - lows).max() + 2 * step
    size = STRIDE * math.ceil((width + 2 * max(MIN_MARGIN, MARGIN * width)) / STRIDE)
    if size > MAX_WIDTH * geometry.size:
        return None
    top, left = ((lows + highs + step - size) / 2).round().clip(0, geometry.size - size).astype(int)
    return Region(int(top), int(left), size)


def _support(first: np.ndarray, last: np.ndarray, geometry: Geometry) -> np.ndarray:
    """A mask over the coarse grid. A shadow that reaches an end of the detector may go on."""
    first = np.where(first > 0, first, -np.inf)
    last = np.where(last < geometry.detectors - 1, last, np.inf)
    offsets = (np.arange(POINTS) + 0.5 - POINTS / 2) * geometry.size / POINTS
    column, _ = geometry.coordinates(offsets, offsets[:, None])
    outside = (column < first[:, None, None]) | (column > last[:, None, None])
    return outside.mean(axis=0) <= DISSENT

"""Offsets that a detector pixel adds to every view, which would become rings in the image."""

import numpy as np
from scipy import ndimage

from svct_tools.scan.measures import NOISE_FLOOR, SIGMA_PER_MEDIAN, peak, spread

_MIN_VIEWS = 5
_WIDEST = 3
_MEDIAN_ERROR = 1.25
"""The standard error of a median, over that of a mean."""
_SLOPE_WIDTH = 7
"""A median over this many steps follows the object's slope, and passes over a stripe's two."""
_STEP_SIGMAS = 5
"""Among thousands of pixels, noise alone rarely makes a larger step."""
_END_STEP = 0.25
"""Of the peak. A smaller step at an end of the detector may be the object."""
_STEP_MISMATCH = 0.35
"""Of a stripe's height: how far its steps may differ, and the steps beside them stray from zero."""

_LUCK_OF_DETECTORS = 20
_LUCK_OF_VIEWS = 5
"""Chance raises a variance by up to these shares, over √pixels and over the views."""
_FINEST_ORDER = 4
"""Differences of this order leave little but the finest scale."""
_DETAIL_SMOOTHING = 2.0
"""In pixels. Wider offsets cannot be told from a round object."""
_ERROR_WIDTH = 15
"""An error from few views may be too small by luck, so it is raised to that of these neighbours."""
_EDGE_SIGMAS = 4
_EDGE_REACH = 4
"""An offset this many deviations out is an edge, which the smoothing spreads by these pixels."""


def find_stripes(sinogram: np.ndarray, axis: float | None) -> np.ndarray:
    """Each pixel's offset, and exactly zero where there is no evidence for one."""
    if len(sinogram) < _MIN_VIEWS:
        return np.zeros(sinogram.shape[1])
    strong = isolated_stripes(sinogram, axis)
    return strong + _faint_stripes(sinogram - strong)


def isolated_stripes(sinogram: np.ndarray, axis: float | None) -> np.ndarray:
    """Offsets of up to three pixels in a row: a step, and an equal step back, in most views.

    The rim of a centred round object is steep on one side only, so it does not qualify. A thin
    object on the `axis` of rotation would, and is spared. Until that is known, the centroid serves.
    """
    detectors = sinogram.shape[1]
    if axis is None:
        weights = (sinogram.mean(axis=0) - np.median(sinogram)).clip(min=0) ** 2
        axis = weights @ np.arange(detectors) / (weights.sum() or 1)
    margin = _WIDEST + 1
    padded = np.pad(sinogram, ((0, 0), (margin, margin)), mode="reflect")
    steps, error = _median_over_views(np.diff(padded, axis=1))
    steps -= ndimage.median_filter(steps, _SLOPE_WIDTH)
    largest = peak(sinogram)
    error = np.maximum(error, max(spread(steps), NOISE_FLOOR * largest))
    clear = np.abs(steps) > _STEP_SIGMAS * error
    offsets = np.zeros(padded.shape[1])
    for rise in np.flatnonzero(clear[1 : -_WIDEST - 1]) + 1:
        for fall in range(rise + 1, rise + _WIDEST + 1):
            height = (steps[rise] - steps[fall]) / 2
            others = [steps[rise - 1], *steps[rise + 1 : fall], steps[fall + 1]]
            mismatch = np.abs([steps[rise] + steps[fall], *others]).max()
            wire = abs((rise + 1 + fall) / 2 - margin - axis) <= _WIDEST / 2 and height > 0
            # At an end the step back is only the padding's, so the step has to be huge.
            at_end = rise < margin or fall >= margin + detectors - 1
            doubtful = wire or (at_end and abs(height) < _END_STEP * largest)
            if clear[fall] and mismatch < _STEP_MISMATCH * abs(height) and not doubtful:
                offsets[rise + 1 : fall + 1] = height
    return offsets[margin:-margin]


def _faint_stripes(sinogram: np.ndarray) -> np.ndarray:
    """The Wiener estimate τ²/(τ² + e²) · m of offsets that every pixel has a little of.

    m is the median over views of the fine detail and e its standard error, which is large
    where the object has detail of its own. τ² is the variance of m that e does not explain.
    """
    views, detectors = sinogram.shape
    luck = _LUCK_OF_DETECTORS / np.sqrt(detectors) + _LUCK_OF_VIEWS / views
    # Stripes reach the finest scale, where an object that hardly moves has little of its own.
    finest, error = _median_over_views(np.diff(sinogram, _FINEST_ORDER))
    if not finest.size or spread(finest) ** 2 <= (1 + luck) * np.median(error) ** 2:
        return np.zeros(detectors)
    smooth = ndimage.gaussian_filter1d(sinogram, _DETAIL_SMOOTHING, mode="nearest")
    detail = sinogram - smooth
    # A second pass makes it blind to curvature.
    detail -= ndimage.gaussian_filter1d(detail, _DETAIL_SMOOTHING, mode="nearest")
    offsets, error = _median_over_views(detail)
    error = np.maximum(error, ndimage.median_filter(error, _ERROR_WIDTH))
    typical = np.median(error)
    chance = luck * typical**2
    edge = np.zeros(detectors, dtype=bool)
    for _ in range(2):  # The second pass measures τ² away from the edges that the first found.
        variance = spread(offsets[~edge]) ** 2 - typical**2
        if variance <= max(chance, (NOISE_FLOOR * peak(sinogram)) ** 2):
            return np.zeros(detectors)
        # What is far larger than the other stripes is the edge of something round and centred.
        large = offsets**2 > _EDGE_SIGMAS**2 * (variance + error**2)
        edge = ndimage.binary_dilation(large, iterations=_EDGE_REACH)
    return np.where(edge, 0.0, offsets * variance / (variance + error**2))


def _median_over_views(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    median = np.median(values, axis=0)
    scatter = SIGMA_PER_MEDIAN * np.median(np.abs(values - median), axis=0)
    return median, _MEDIAN_ERROR * scatter / np.sqrt(len(values))

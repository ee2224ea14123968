"""A first guess at the detector coordinate of the axis of rotation, for the fit to start from."""

import numpy as np
from scipy import fft, ndimage

from svct_tools.scan.agreement import Views
from svct_tools.scan.measures import centroids, cut_ends, has_mass

_WIDEST_GAP = np.deg2rad(6.5)
"""Views that miss being opposite by more are no mirror images."""
_GAP_RATIO, _GAP_SLACK = 1.5, 1e-3
"""Pairs about as good as the best are used too. The slack, in radians, is for rounded angles."""
_MANY_PAIRS, _MAX_PAIRS = 8, 64
_MIN_OVERLAP, _MIN_OVERLAP_OF_MANY = 0.2, 0.04
"""Of the detector. Less could match by chance."""
_VARIANCE_FLOOR = 1e-6
"""Of the largest variance. An overlap of air alone then costs 1, not 0/0."""
_WORST_MATCH = 0.2
"""Unrelated views cost 1, and mirror images 0."""


def guess_axis(views: Views, angles: np.ndarray) -> float | None:
    """None if the views do not show it."""
    sinogram, angles = views.sinogram, angles[views.usable]
    if views.wide or not has_mass(sinogram):
        return _from_opposite_views(sinogram, angles)
    axis, *_ = centroid_orbit(sinogram, angles)
    return axis if 0 <= axis <= sinogram.shape[1] - 1 else None


def centroid_orbit(sinogram: np.ndarray, angles: np.ndarray) -> tuple[float, np.ndarray, float]:
    """Fit centroid(θ) = axis + a cos θ + b sin θ.

    Returns the axis, what is left of each centroid, and twice the most that errors of that size
    can move the axis.
    """
    orbit = np.column_stack([np.ones_like(angles), np.cos(angles), np.sin(angles)])
    middle, solve = (sinogram.shape[1] - 1) / 2, np.linalg.pinv(orbit, rcond=1e-3)
    places = centroids(sinogram) - middle
    left, freedom = places - orbit @ (solve @ places), len(angles) - 3
    errors = np.linalg.norm(left) * np.sqrt(len(angles) / freedom) if freedom > 1 else np.inf
    return float(middle + solve[0] @ places), left, float(2 * np.linalg.norm(solve[0]) * errors)


def _from_opposite_views(sinogram: np.ndarray, angles: np.ndarray) -> float | None:
    """Match y(θ + π, s) to y(θ, 2·axis − s) where they overlap, which survives truncation."""
    some = np.argsort(angles)[
        np.linspace(0, len(angles) - 1, min(len(angles), _MAX_PAIRS), dtype=int)
    ]
    miss = np.abs((angles[some, None] - angles) % (2 * np.pi) - np.pi)
    partner, gaps = miss.argmin(axis=1), miss.min(axis=1)
    if gaps.min() > _WIDEST_GAP:
        return None
    chosen = np.flatnonzero(gaps <= _GAP_RATIO * gaps.min() + _GAP_SLACK)
    smooth = ndimage.gaussian_filter1d(sinogram, 1, mode="nearest")
    first, second, detectors = smooth[some[chosen]], smooth[partner[chosen]], sinogram.shape[1]

    def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Entry k is for an axis at k/2."""
        product = (fft.rfft(a, 2 * detectors) * fft.rfft(b, 2 * detectors)).sum(axis=0)
        return fft.irfft(product)[:-1]

    ones = np.ones_like(first)
    squares = overlap(first**2, ones) + overlap(ones, second**2)
    sums = overlap(first, ones) + overlap(ones, second)
    # The cost is relative to the overlap's own variance, or air would match air perfectly.
    variance = squares - sums**2 / (2 * overlap(ones, ones))
    if (floor := _VARIANCE_FLOOR * variance.max()) <= 0:
        return None
    cost = (squares - 2 * overlap(first, second) + floor) / (variance + floor)
    many = len(chosen) >= _MANY_PAIRS and cut_ends(sinogram).any()
    margin = max(int(detectors * (_MIN_OVERLAP_OF_MANY if many else _MIN_OVERLAP)), 2)
    best = margin + int(np.argmin(cost[margin:-margin]))
    before, lowest, after = cost[best - 1 : best + 2]
    if lowest > _WORST_MATCH or min(before, after) <= lowest:
        return None
    return float(best + (before - after) / (2 * (before - 2 * lowest + after))) / 2

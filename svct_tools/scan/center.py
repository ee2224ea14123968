"""The detector coordinate of the axis of rotation."""

import numpy as np
from scipy import ndimage, signal

from svct_tools.scan.findings import Notes
from svct_tools.scan.measures import (
    RANK_TOLERANCE,
    TIP,
    centroids,
    end_blocks,
    has_mass,
    is_truncated,
    peak,
    white_noise,
)

_WIDEST_GAP = np.deg2rad(6.5)
"""Views that miss being opposite by more are no mirror images."""
_MOST_PAIRS = 64
_UNKNOWN = (0.0, np.inf)
_GOOD_TOLERANCE = 1.5
"""Centroids that place the axis within this many detectors need no second opinion."""
_GOOD_TOLERANCE_IF_TRUNCATED = 0.5
"""Stricter, since truncation biases centroids."""
_WARNING_TOLERANCE = 2
_WARNING_FRACTION = 0.01
"""A tolerance past both, in detectors and of half the detector, shows in the image."""

_CENTROID_TOLERANCE = 0.1
"""The least that is claimed, in detectors, since sampling alone moves a centroid."""
_JITTER_SIGMAS = 3.5
_SYSTEMATIC_SIGMAS = 2
"""A tolerance is a bound, so it takes several standard errors of each kind."""
_UNSEEN_WIDTH = 0.03
"""A truncated object is taken to go on at its end's height for this fraction of the detector."""

_HAZE = 0.02
_HAZE_SIGMAS = 1.5
"""Air may rise to this fraction of the peak, plus this much noise, once it is smoothed."""
_OUTLINE_SMOOTHING = 5
_OUTLINE_WIDENING = 9
"""Filter widths in detectors. The second keeps the object's faint rim."""

_MATCH_SMOOTHING = 1.0
"""In detectors. It makes the cost smooth enough for a parabola to find its minimum."""
_VARIANCE_FLOOR = 1e-6
"""Of the largest variance. An overlap of air alone then costs 1, not 0/0."""
_MARGIN_DIVISOR = 5
"""An overlap below a fifth of the detector could match by chance."""
_WORST_MATCH = 0.2
"""Unrelated views cost 1, and mirror images 0."""
_MATCH_TOLERANCE = 0.25
"""The least that is claimed, in detectors: half a step of the search."""
_MOTION_DIVISOR = 8
"""Detail a quarter of the detector from the axis moves the match by half its own shift."""
_GAP_RATIO = 1.5
_GAP_SLACK = 1e-3
"""Pairs about as good as the best are used too. The slack, in radians, is for rounded angles."""


def find_center(sinogram: np.ndarray, angles: np.ndarray, notes: Notes) -> float:
    """The axis, or the middle of the detector if that is within the estimate's tolerance."""
    middle = (sinogram.shape[1] - 1) / 2
    center, tolerance = _from_centroids(sinogram, angles)
    if tolerance > (_GOOD_TOLERANCE_IF_TRUNCATED if is_truncated(sinogram) else _GOOD_TOLERANCE):
        opposite = _from_opposite_views(sinogram, angles)
        center, tolerance = min((center, tolerance), opposite, key=lambda found: found[1])
    if np.isinf(tolerance) or not 0 <= center <= 2 * middle:
        notes.warn("These views cannot place the axis, so the middle is assumed. Check --center.")
        return middle
    if tolerance > max(_WARNING_TOLERANCE, _WARNING_FRACTION * middle):
        notes.warn(
            f"These views place the axis only to {center:.1f} ± {tolerance:.1f}. Check --center."
        )
    return middle if abs(center - middle) <= tolerance else round(center, 2)


def _from_centroids(sinogram: np.ndarray, angles: np.ndarray) -> tuple[float, float]:
    """Fit centroid(θ) = axis + a cos θ + b sin θ. Returns the axis and its tolerance."""
    views, detectors = sinogram.shape
    orbit = np.column_stack([np.ones(views), np.cos(angles), np.sin(angles)])
    solve = np.linalg.pinv(orbit, rcond=RANK_TOLERANCE)
    truncated = is_truncated(sinogram)
    if not truncated:
        sinogram = _without_air(sinogram)
    if abs(solve[0].sum() - 1) > RANK_TOLERANCE or not has_mass(sinogram):
        return _UNKNOWN
    centroid = centroids(sinogram)
    mass = np.abs(sinogram.sum(axis=1))
    gain = float(np.linalg.norm(solve[0]))

    lever = np.linalg.norm(np.arange(detectors) - centroid.mean())
    jitter = white_noise(sinogram) * lever / mass.mean()
    residual = centroid - orbit @ (solve @ centroid)
    # Scatter that noise does not explain is systematic, and does not average out over views.
    systematic = np.sqrt(max((residual**2).sum() / max(views - 3, 1) - jitter**2, 0))
    scatter = _JITTER_SIGMAS * jitter + _SYSTEMATIC_SIGMAS * systematic * np.sqrt(views)
    tolerance = _CENTROID_TOLERANCE + gain * scatter

    # A disc that is cut off at a height e has about e³ · detectors / (6 peak²) beyond the cut.
    ends = np.abs(end_blocks(sinogram, TIP).mean(axis=2))
    lost = ends**3 * detectors / (6 * peak(sinogram) ** 2)
    lost += _UNSEEN_WIDTH * detectors * ends * truncated
    tolerance += np.abs(solve[0]) @ (lost.max(axis=1) * detectors / 2 / mass)
    return float(solve[0] @ centroid), float(tolerance)


def _without_air(sinogram: np.ndarray) -> np.ndarray:
    """Zero what lies beyond the object: faint haze far from the axis would drag the centroids."""
    sinogram = sinogram - np.median(end_blocks(sinogram, TIP))
    threshold = _HAZE * peak(sinogram) + _HAZE_SIGMAS * white_noise(sinogram)
    solid = np.abs(ndimage.uniform_filter1d(sinogram, _OUTLINE_SMOOTHING)) > threshold
    solid = ndimage.maximum_filter1d(solid, _OUTLINE_WIDENING)
    within = (solid.cumsum(axis=1) > 0) & (solid[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
    return np.where(within, sinogram, 0.0)


def _from_opposite_views(sinogram: np.ndarray, angles: np.ndarray) -> tuple[float, float]:
    """Match y(θ + π, s) to y(θ, 2·axis − s) where they overlap, which survives truncation."""
    detectors = sinogram.shape[1]
    smooth = ndimage.gaussian_filter1d(sinogram, _MATCH_SMOOTHING, mode="nearest")
    pairs = _opposite_pairs(smooth, angles)
    if pairs is None:
        return _UNKNOWN
    first, second, gap = pairs

    def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return signal.fftconvolve(a, b, axes=1).sum(axis=0)  # Entry k is for an axis at k/2.

    ones = np.ones_like(first)
    count = overlap(ones, ones)
    squares = overlap(first**2, ones) + overlap(ones, second**2)
    sums = overlap(first, ones) + overlap(ones, second)
    # Over the overlap's own variance, or air would match air perfectly.
    variance = squares - sums**2 / (2 * count)
    floor = _VARIANCE_FLOOR * variance.max()
    if floor <= 0:
        return _UNKNOWN
    cost = (squares - 2 * overlap(first, second) + floor) / (variance + floor)
    margin = max(detectors // _MARGIN_DIVISOR, 2)
    best = margin + int(np.argmin(cost[margin:-margin]))
    before, lowest, after = cost[best - 1 : best + 2]
    if lowest > _WORST_MATCH or min(before, after) <= lowest:
        return _UNKNOWN
    center = (best + (before - after) / (2 * (before - 2 * lowest + after))) / 2
    # Between views that are not quite opposite, the object has moved.
    return float(center), _MATCH_TOLERANCE + gap * detectors / _MOTION_DIVISOR


def _opposite_pairs(
    sinogram: np.ndarray, angles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """The views that face each other best, and the angle by which they fail to."""
    miss = np.abs((angles[:, None] - angles) % (2 * np.pi) - np.pi)
    partner, gaps = miss.argmin(axis=1), miss.min(axis=1)
    if gaps.min() > _WIDEST_GAP:
        return None
    chosen = np.flatnonzero(gaps <= _GAP_RATIO * gaps.min() + _GAP_SLACK)
    chosen = chosen[:: -(-len(chosen) // _MOST_PAIRS)]
    return sinogram[chosen], sinogram[partner[chosen]], float(gaps[chosen].mean())

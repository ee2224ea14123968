"""The detector coordinate of the axis of rotation."""

import numpy as np
from scipy import fft, ndimage

from svct_tools.physics.geometry import arcs
from svct_tools.scan.findings import Notes
from svct_tools.scan.measures import (
    RANK_TOLERANCE,
    TIP,
    centroids,
    cut_ends,
    end_blocks,
    has_mass,
    is_truncated,
    peak,
    white_noise,
    without_air,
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

_MATCH_SMOOTHING = 1.0
"""In detectors. It makes the cost smooth enough for a parabola to find its minimum."""
_VARIANCE_FLOOR = 1e-6
"""Of the largest variance. An overlap of air alone then costs 1, not 0/0."""
_MARGIN_DIVISOR = 5
"""An overlap below a fifth of the detector could match by chance."""
_OFFSET_MARGIN_DIVISOR, _FEWEST_FOR_OFFSET = 25, 8
"""With many pairs of views, far less overlap is enough."""
_OFFSET_SHARE = 0.3
"""Of the detector. An axis further from its ends is found as any other is."""
_WORST_MATCH = 0.2
"""Unrelated views cost 1, and mirror images 0."""
_MATCH_TOLERANCE = 0.25
"""The least that is claimed, in detectors: half a step of the search."""
_MOTION_DIVISOR = 8
"""Detail a quarter of the detector from the axis moves the match by half its own shift."""
_GAP_RATIO = 1.5
_GAP_SLACK = 1e-3
"""Pairs about as good as the best are used too. The slack, in radians, is for rounded angles."""


def estimate_center(sinogram: np.ndarray, angles: np.ndarray) -> tuple[float, float]:
    """The axis of a parallel beam, and its tolerance."""
    center, tolerance = _from_centroids(sinogram, angles)
    if tolerance > (_GOOD_TOLERANCE_IF_TRUNCATED if is_truncated(sinogram) else _GOOD_TOLERANCE):
        opposite = _from_opposite_views(sinogram, angles)
        center, tolerance = min((center, tolerance), opposite, key=lambda found: found[1])
    return center, tolerance


def offset_center(sinogram: np.ndarray, angles: np.ndarray) -> float | None:
    """The axis of a full turn, if it lies near an end of the detector that the object passes."""
    cut, detectors = cut_ends(sinogram), sinogram.shape[1]
    if not cut.any() or arcs(angles.tolist(), 2 * np.pi)[1] or len(angles) < _FEWEST_FOR_OFFSET:
        return None
    center, tolerance = _from_opposite_views(sinogram, angles, _OFFSET_MARGIN_DIVISOR)
    near_end = min(center, detectors - 1 - center) < _OFFSET_SHARE * detectors
    placed = tolerance < np.inf and near_end and cut[int(center > detectors / 2)]
    return round(center, 2) if placed else None


def settle_center(center: float, tolerance: float, detectors: int, notes: Notes) -> float:
    """The estimate, or the middle of the detector if that is within its tolerance."""
    middle = (detectors - 1) / 2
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
        sinogram = without_air(sinogram)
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


def _from_opposite_views(
    sinogram: np.ndarray, angles: np.ndarray, margin_divisor: int = _MARGIN_DIVISOR
) -> tuple[float, float]:
    """Match y(θ + π, s) to y(θ, 2·axis − s) where they overlap, which survives truncation."""
    detectors = sinogram.shape[1]
    smooth = ndimage.gaussian_filter1d(sinogram, _MATCH_SMOOTHING, mode="nearest")
    pairs = _opposite_pairs(smooth, angles)
    if pairs is None:
        return _UNKNOWN
    first, second, gap = pairs

    def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Entry k is for an axis at k/2."""
        product = (fft.rfft(a, 2 * detectors) * fft.rfft(b, 2 * detectors)).sum(axis=0)
        return fft.irfft(product)[:-1]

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
    margin = max(detectors // margin_divisor, 2)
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

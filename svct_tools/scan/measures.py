"""Robust measures of a sinogram, shared by the estimates. The detector is the last axis."""

from math import comb

import numpy as np
from scipy import fft, ndimage

NOISE_FLOOR = 1e-3
"""The smallest noise level that is believed, as a fraction of the peak."""

DIFFERENCE_ORDER = 6
"""High enough that the smooth parts of an object cancel."""
SIGMA_PER_MEDIAN = 1.4826
"""A normal variable's standard deviation, over its median magnitude."""
TIP = 0.005
"""The fraction of the detector that counts as its very end."""
EXTREMES = (0.02, 0.98)
"""The quantiles beyond which measurements may be those of a hot or dead pixel."""

_SLIGHT_OVERHANG = 0.04
"""An end below this fraction of the peak may be haze rather than the object."""
_END_SIGMAS = 3.5
"""Noise alone rarely takes an end further, in any of the views."""
_MASS_SIGMAS = 5
"""A centroid divides by the view's sum, which noise must not bring near zero."""
_CLEAR_OVERHANG = 0.1
_SHADOW_SMOOTHING = 5
_SHADOW_SIGMAS, _SHADOW_SHARE = 2, 0.01
"""A few pixels' mean is in shadow above this much of a measurement's noise, and of the peak."""


def spread(values: np.ndarray) -> float:
    """The standard deviation of zero-mean normal values, from their median magnitude."""
    known = values[np.isfinite(values)]
    return SIGMA_PER_MEDIAN * float(np.median(np.abs(known))) if known.size else 0.0


def peak(sinogram: np.ndarray) -> float:
    """The largest magnitude in a typical view."""
    return float(np.median(np.abs(sinogram).max(axis=-1)))


def roughness(sinogram: np.ndarray) -> np.ndarray:
    """High-order differences along the detector, scaled to keep the variance of white noise."""
    order = DIFFERENCE_ORDER
    kernel = np.array([(-1) ** k * comb(order, k) for k in range(order + 1)], dtype=float)
    return ndimage.correlate1d(sinogram, kernel / np.linalg.norm(kernel), mode="mirror")


def white_noise(sinogram: np.ndarray) -> float:
    """The level of pixel-to-pixel noise. An object's edges are too few to move the median."""
    return max(spread(roughness(sinogram)), NOISE_FLOOR * peak(sinogram))


def end_blocks(sinogram: np.ndarray, fraction: float, depth: int = 0) -> np.ndarray:
    """The `depth`-th block of pixels from either end: (views, 2 sides, block width)."""
    width = max(2, round(fraction * sinogram.shape[1]))
    block = slice(depth * width, (depth + 1) * width)
    return np.stack([sinogram[:, block], sinogram[:, ::-1][:, block]], axis=1)


def is_truncated(sinogram: np.ndarray) -> bool:
    """Whether the object passes an end of the detector in some view."""
    tips = end_blocks(sinogram, TIP) * np.sign(sinogram.sum())
    ends = tips.mean(axis=2)
    slight = _SLIGHT_OVERHANG * peak(sinogram)
    # NoiseModel, white or not, takes the ends as far below zero as above it.
    noise = max(_END_SIGMAS * white_noise(sinogram), min(-ends.min(), slight))
    return bool(np.minimum(np.abs(ends), np.abs(tips[..., 0])).max() > slight + noise)


def shadow_ends(sinogram: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last pixel in each view's shadow, or NaN where it has none."""
    smooth = np.abs(ndimage.uniform_filter1d(sinogram, _SHADOW_SMOOTHING))
    dark = smooth > max(_SHADOW_SIGMAS * noise, _SHADOW_SHARE * peak(sinogram))
    first, last = dark.argmax(axis=1), dark.shape[1] - 1 - dark[:, ::-1].argmax(axis=1)
    return np.where(dark.any(axis=1), first, np.nan), np.where(dark.any(axis=1), last, np.nan)


def cut_ends(sinogram: np.ndarray) -> np.ndarray:
    """The object's height at each end of the detector, if it passes that end in most views."""
    ends = np.median(end_blocks(sinogram, TIP).mean(axis=2), axis=0) * np.sign(sinogram.sum())
    return np.where(ends > _CLEAR_OVERHANG * peak(sinogram) + white_noise(sinogram), ends, 0.0)


def centroids(sinogram: np.ndarray) -> np.ndarray:
    """Each view's centre of mass, in detector coordinates."""
    return sinogram @ np.arange(sinogram.shape[1]) / sinogram.sum(axis=1)


def has_mass(sinogram: np.ndarray) -> bool:
    """Whether every view's sum stands clear of zero, so that centroids mean something."""
    mass = sinogram.sum(axis=1)
    noise = white_noise(sinogram) * np.sqrt(sinogram.shape[1])
    return bool((mass * np.sign(mass.sum())).min() > _MASS_SIGMAS * noise)


def is_negative(sinogram: np.ndarray) -> bool:
    """Noise and phase contrast take the minimum below zero, but not to twice the maximum."""
    return bool(sinogram.min() < -2 * sinogram.max() and sinogram.sum() < 0)


def shifted(sinogram: np.ndarray, shifts: np.ndarray | float) -> np.ndarray:
    """Each view read `shifts` further along. A Fourier shift leaves white noise as it is."""
    detectors = sinogram.shape[1]
    margin = int(np.abs(shifts).max()) + 1
    left, right = np.median(end_blocks(sinogram, TIP), axis=2).T[..., None].repeat(margin, 2)
    padded = np.hstack([left, sinogram, right])
    mirrored = np.hstack([padded, padded[:, ::-1]])
    phases = np.exp(2j * np.pi * np.outer(shifts, fft.rfftfreq(mirrored.shape[1])))
    return fft.irfft(fft.rfft(mirrored) * phases)[:, margin : margin + detectors]

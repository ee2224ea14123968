"""The noise level: everything in the data that no image can explain."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.measures import (
    DIFFERENCE_ORDER,
    NOISE_FLOOR,
    harmonic_residual,
    is_truncated,
    peak,
    roughness,
    spread,
)
from svct_tools.scan.misfit import Views
from svct_tools.scan.slices import Slice

_HIGHEST_ORDER = 40
_AIR_LAG = 4
"""In detectors: far enough apart that blur no longer ties their noise together."""
_FEWEST_SAMPLES = 50

_SHADE_QUANTILES = (0.01, 0.99)
"""The range of shades that the model is fitted to, without stray readings."""
_NEIGHBOURHOOD = DIFFERENCE_ORDER + 3
"""The detectors that a difference spans, and one more on either side."""
_CHANCE_SIGMAS = 5
"""Two noise levels differ only past this many of 1/√samples, as neighbouring samples overlap."""
_NOISELESS_DIVISOR = 4
"""Air this far below the floor is simulated or masked, and says nothing of growth."""
_LEAST_GROWTH = 0.15
"""The log ratio of dark to light noise that an object's own texture can cause."""

_STRUCTURE_SMOOTHING = 1.2
_STRUCTURE_WIDTH = 5
"""In detectors: the first removes the scale of roughness, and the second pools what is left."""
_CALM_SHARE = 0.7
"""The rest of the entries may lie on edges."""
_OUTLIER_SIGMAS = 3.5
"""Cutting normal noise here hardly lowers its variance."""
_AIR_LEVEL = 0.03
"""Of the peak. Below it, a stretch of the detector is taken for air."""

_DETECTORS_PER_ORDER = 4
"""With fewer, the sampled polynomials are no longer orthonormal."""
_VIEWS_PER_FREEDOM = 8
"""An order that leaves a smaller share of the views free gives too noisy a variance."""
_EXCESS_SIGMAS = 4
"""White noise alone rarely gives a larger excess."""
_UNTESTED = 1.4
"""The variance of errors with the sampler's smooth spectrum, over that of the orders tested."""


@dataclass(frozen=True)
class Noise:
    """σ² = (white · exp(growth · shade))² + correlated², with `Slice.shade` held to `shades`.

    `smooth` is the part of `correlated` that varies slowly across the whole detector.
    """

    white: float
    growth: float = 0.0
    shades: tuple[float, float] = (0.0, 0.0)
    correlated: float = 0.0
    smooth: float = 0.0
    recorded: bool = False
    """Whether the levels of an export, if it has any, stand in for this model."""

    def sigma(self, shade: np.ndarray) -> np.ndarray:
        white = self.white * np.exp(self.growth * np.clip(shade, *self.shades))
        return np.hypot(white, self.correlated)


def find_noise(
    probes: list[Slice], geometry: Geometry, planar: Collection[Slice] | None = None
) -> Noise:
    """One model for the stack, from a few slices. Contradictions count in `planar`, if given."""
    noise = find_white_noise(probes)
    local = np.mean([_excess_in_air(probe) for probe in probes])
    measure = _fan_inconsistency if geometry.source else _inconsistency
    tested = probes if planar is None else planar
    smooth = np.mean([measure(probe, geometry, noise) for probe in tested] or 0.0)
    return replace(noise, correlated=float(np.sqrt(local + smooth)), smooth=float(np.sqrt(smooth)))


def find_white_noise(probes: list[Slice], *, shaded: bool = True) -> Noise:
    """Pixel-to-pixel noise, which grows with the shade if the data shows that it does."""
    floor = NOISE_FLOOR * max(peak(probe.sinogram) for probe in probes)
    rough = np.vstack([roughness(np.where(p.dead, np.nan, p.sinogram)) for p in probes])
    if not np.isfinite(rough).any():
        rough = np.vstack([roughness(probe.sinogram) for probe in probes])
    shade = np.vstack([probe.shade for probe in probes])
    known = np.isfinite(rough)
    structure = np.vstack([_structure(probe.sinogram) for probe in probes])
    uniform = Noise(max(_level(rough[known], structure[known]), floor))

    # Whole neighbourhoods are light or dark, which leaves the object's outline out of both.
    low, high = np.quantile(shade, _SHADE_QUANTILES)
    width = _NEIGHBOURHOOD
    light = known & (ndimage.maximum_filter1d(shade, width) < low + (high - low) / 2)
    dark = known & (ndimage.minimum_filter1d(shade, width) > low + (high - low) / 2)
    if not shaded or min(light.sum(), dark.sum()) < _FEWEST_SAMPLES:
        return uniform
    quiet, loud = (_level(rough[part], structure[part]) for part in (light, dark))
    chance = _CHANCE_SIGMAS * np.sqrt(1 / light.sum() + 1 / dark.sum())
    if quiet < floor / _NOISELESS_DIVISOR or loud < quiet * np.exp(_LEAST_GROWTH + chance):
        return uniform
    growth = np.log(loud / quiet) / (np.median(shade[dark]) - np.median(shade[light]))
    white = quiet * np.exp(-growth * np.median(shade[light]))
    low = max(low, np.log(floor / white) / growth)
    return Noise(float(white), float(growth), (float(low), float(max(low, high))))


def _structure(sinogram: np.ndarray) -> np.ndarray:
    """The local strength of detail a few pixels wide: too coarse to share noise with roughness."""
    curvature = np.diff(sinogram, 2, prepend=sinogram[:, :1], append=sinogram[:, -1:])
    coarse = ndimage.gaussian_filter1d(curvature, _STRUCTURE_SMOOTHING)
    return ndimage.uniform_filter1d(coarse**2, _STRUCTURE_WIDTH)


def _level(rough: np.ndarray, structure: np.ndarray) -> float:
    """The root mean square of the roughness where the object is calmest, less any outliers."""
    calm = rough[structure <= np.quantile(structure, _CALM_SHARE)]
    return float(np.sqrt(np.mean(calm[np.abs(calm) <= _OUTLIER_SIGMAS * spread(calm)] ** 2)))


def _excess_in_air(probe: Slice) -> float:
    """The variance in air that differences between neighbouring detectors miss."""
    sinogram = np.where(probe.dead, np.nan, probe.sinogram)
    kernel = np.zeros(2 * _AIR_LAG + 1)
    kernel[::_AIR_LAG] = np.array([1, -2, 1]) / np.sqrt(6)
    wide = ndimage.correlate1d(sinogram, kernel, mode="constant", cval=np.nan)
    level = np.abs(ndimage.uniform_filter1d(probe.sinogram, kernel.size))
    air = ndimage.maximum_filter1d(level, 2 * kernel.size) < _AIR_LEVEL * peak(probe.sinogram)
    air &= np.isfinite(wide)
    if air.sum() < _FEWEST_SAMPLES:
        return 0.0
    total, white = spread(wide[air]), spread(roughness(sinogram)[air])
    return total**2 - white**2 if total > white * (1 + _CHANCE_SIGMAS / np.sqrt(air.sum())) else 0.0


def _fan_inconsistency(probe: Slice, geometry: Geometry, noise: Noise) -> float:
    """As below, from the general test, which sees fewer orders."""
    views = Views(probe.sinogram[probe.usable])
    angles = tuple(np.array(geometry.angles)[probe.usable].tolist())
    misfit = views.misfit(replace(geometry, angles=angles))
    white = float(np.sqrt(np.mean(noise.sigma(probe.shade) ** 2)))
    if views.truncated or misfit.level <= white * misfit.chance(_EXCESS_SIGMAS):
        return 0.0
    return _UNTESTED * misfit.smooth_error(white) ** 2


def _inconsistency(probe: Slice, geometry: Geometry, noise: Noise) -> float:
    """The variance, per entry, of the smooth errors that make views contradict each other.

    Each view is expanded in orthonormal polynomials of the distance from the axis. What the
    Helgason-Ludwig conditions forbid in the coefficients, beyond white noise, is summed.
    """
    sinogram, angles = probe.sinogram[probe.usable], np.array(geometry.angles)[probe.usable]
    if is_truncated(sinogram):
        return 0.0
    detectors = sinogram.shape[1]
    distance = np.arange(detectors) - geometry.center
    reach = np.abs(distance).max() + 0.5
    orders = min(_HIGHEST_ORDER, detectors // _DETECTORS_PER_ORDER)
    basis = np.polynomial.legendre.legvander(distance / reach, orders)
    basis *= np.sqrt((2 * np.arange(orders + 1) + 1) / (2 * reach))
    expected = np.mean(noise.sigma(probe.shade) ** 2, axis=0) @ basis**2
    excess, variance = [], 0.0
    for order, coefficients in enumerate((sinogram @ basis).T):
        residual, freedom = harmonic_residual(coefficients, angles, order)
        if freedom >= max(2, len(angles) // _VIEWS_PER_FREEDOM):
            excess.append((residual**2).sum() / freedom - expected[order])
            variance += 2 * expected[order] ** 2 / freedom
    if sum(excess) <= _EXCESS_SIGMAS * np.sqrt(variance):
        return 0.0
    # Few views test only the first n orders. A spectrum that falls as 1/order² adds n times its
    # last value.
    untested = len(excess) * max(np.median(excess[len(excess) // 2 :]), 0)
    return (sum(excess) + untested) / detectors

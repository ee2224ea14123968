"""The noise level: everything in the data that no image can explain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.vectors import length
from svct_tools.scan.agreement import Views
from svct_tools.scan.corrections.row import CleanRow
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.measures import DIFFERENCE_ORDER, NOISE_FLOOR, peak, roughness, spread

_HIGHEST_ORDER, _FAN_COMPONENTS = 40, 18
_RANK_TOLERANCE = 1e-6
"""Relative singular values below this come from repeated angles, not from information."""
_AIR_LAG = 4
"""In pixels: far enough apart that blur no longer ties their noise together."""
_MIN_SAMPLES = 50

_SHADE_QUANTILES = (0.01, 0.99)
"""The range of shades that the model is fitted to, without stray measurements."""
_NEIGHBOURHOOD = DIFFERENCE_ORDER + 3
"""The pixels that a difference spans, and one more on either side."""
_CHANCE_SIGMAS = 5
"""Two noise levels differ only past this many of 1/√samples, as neighbouring samples overlap."""
_NOISELESS_DIVISOR = 4
"""Air this far below the floor is simulated or masked, and says nothing of growth."""
_MIN_GROWTH = 0.15
"""The log ratio of dark to light noise that an object's own texture can cause."""

_STRUCTURE_SMOOTHING = 1.2
_STRUCTURE_WIDTH = 5
"""In pixels: the first removes the scale of roughness, and the second pools what is left."""
_CALM_SHARE = 0.7
"""The rest of the measurements may lie on edges."""
_OUTLIER_SIGMAS = 3.5
"""Cutting normal noise here hardly lowers its variance."""
_AIR_LEVEL = 0.03
"""Of the peak. Below it, a stretch of the detector is taken for air."""

_PIXELS_PER_ORDER = 4
"""With fewer, the sampled polynomials are no longer orthonormal."""
_VIEWS_PER_FREEDOM = 8
"""An order that leaves a smaller share of the views free gives too noisy a variance."""
_EXCESS_SIGMAS = 4
"""White noise alone rarely gives a larger excess."""
_UNTESTED = 1.4
"""The variance of errors with the sampler's smooth spectrum, over that of the orders tested."""
_AIR_ERROR = 0.1
"""A relative error is at least that of a measurement at this share of the peak."""


@dataclass(frozen=True)
class NoiseModel:
    """σ² = (white · exp(growth · shade))² + correlated², with `CleanRow.shade` held to `shades`.

    `smooth` is the part of `correlated` that varies slowly across the whole detector.
    """

    white: float
    growth: float = 0.0
    shades: tuple[float, float] = (0.0, 0.0)
    correlated: float = 0.0
    smooth: float = 0.0
    relative: float = 0.0
    """A further error, as a share of the measurement. Cameras that are not linear have one."""
    typical: float = 0.0
    """The root mean square of σ over the live measurements."""

    def sigma(self, row: CleanRow) -> np.ndarray:
        white = self.white * np.exp(self.growth * np.clip(row.shade, *self.shades))
        nearby = ndimage.maximum_filter1d(np.abs(row.sinogram), 3) if self.relative else 0
        return np.hypot(white, np.hypot(self.correlated, self.relative * nearby))


def find_noise(
    probes: Sequence[CleanRow],
    planar: Sequence[CleanRow],
    geometry: Geometry,
    stated: float | None,
    white_only: bool,
    gains: ArrayLike = 1.0,
    relative: float = 0.0,
) -> tuple[NoiseModel, Found]:
    """One model for all slices. Contradictions between views count only in the `planar` ones.

    `gains` are the views', and `relative` is an error that was found in another way.
    """
    if stated:
        finding = Finding("sigma_y", stated, f"Noise: {stated:.3g}", "--sigma-y", given=True)
        return NoiseModel(stated, typical=stated), [finding]
    noise = _white_noise(probes, shaded=not white_only)
    if not white_only:
        local = np.mean([_excess_in_air(probe) for probe in probes])
        local += (_AIR_ERROR * relative * max(peak(probe.sinogram) for probe in probes)) ** 2
        noise = replace(noise, relative=relative)
        each = np.reshape(gains, (-1, 1))
        ideal = [_contradiction(row, geometry, noise, each) for row in planar]
        smooth = np.mean(ideal or 0.0) * np.mean(each**2)
        noise = replace(noise, correlated=np.sqrt(local + smooth), smooth=float(np.sqrt(smooth)))
    sigma = np.concatenate([noise.sigma(probe)[~probe.dead] for probe in probes])
    noise = replace(noise, typical=float(np.sqrt(np.mean(sigma**2))))
    text = f"Noise: {noise.typical:.3g}"
    if noise.growth or noise.relative:
        text += f", from {sigma.min():.2g} in air to {sigma.max():.2g} behind the object"
    if noise.correlated:
        text += f", including {noise.correlated:.2g} that is correlated"
    return noise, [] if stated == 0 else [Finding("sigma_y", noise.typical, text, "--sigma-y")]


def _white_noise(probes: Sequence[CleanRow], shaded: bool) -> NoiseModel:
    """Pixel-to-pixel noise, which grows with the shade if the data shows that it does."""
    floor = NOISE_FLOOR * max(peak(probe.sinogram) for probe in probes)
    rough = np.vstack([roughness(np.where(p.dead, np.nan, p.sinogram)) for p in probes])
    if not np.isfinite(rough).any():
        rough = np.vstack([roughness(probe.sinogram) for probe in probes])
    shade = np.vstack([probe.shade for probe in probes])
    known = np.isfinite(rough)
    structure = np.vstack([_structure(probe.sinogram) for probe in probes])
    uniform = NoiseModel(max(_level(rough[known], structure[known]), floor))

    # Whole neighbourhoods are light or dark, which leaves the object's outline out of both.
    low, high = np.quantile(shade, _SHADE_QUANTILES)
    width = _NEIGHBOURHOOD
    light = known & (ndimage.maximum_filter1d(shade, width) < low + (high - low) / 2)
    dark = known & (ndimage.minimum_filter1d(shade, width) > low + (high - low) / 2)
    if not shaded or min(light.sum(), dark.sum()) < _MIN_SAMPLES:
        return uniform
    quiet, loud = (_level(rough[part], structure[part]) for part in (light, dark))
    chance = _CHANCE_SIGMAS * np.sqrt(1 / light.sum() + 1 / dark.sum())
    if quiet < floor / _NOISELESS_DIVISOR or loud < quiet * np.exp(_MIN_GROWTH + chance):
        return uniform
    growth = np.log(loud / quiet) / (np.median(shade[dark]) - np.median(shade[light]))
    white = quiet * np.exp(-growth * np.median(shade[light]))
    low = max(low, np.log(floor / white) / growth)
    return NoiseModel(float(white), float(growth), (float(low), float(max(low, high))))


def _structure(sinogram: np.ndarray) -> np.ndarray:
    """The local strength of detail a few pixels wide: too coarse to share noise with roughness."""
    curvature = np.diff(sinogram, 2, prepend=sinogram[:, :1], append=sinogram[:, -1:])
    coarse = ndimage.gaussian_filter1d(curvature, _STRUCTURE_SMOOTHING)
    return ndimage.uniform_filter1d(coarse**2, _STRUCTURE_WIDTH)


def _level(rough: np.ndarray, structure: np.ndarray) -> float:
    """The root mean square of the roughness where the object is calmest, less any outliers."""
    calm = rough[structure <= np.quantile(structure, _CALM_SHARE)]
    return float(np.sqrt(np.mean(calm[np.abs(calm) <= _OUTLIER_SIGMAS * spread(calm)] ** 2)))


def _excess_in_air(probe: CleanRow) -> float:
    """The variance in air that differences between neighbouring pixels miss."""
    sinogram = np.where(probe.dead, np.nan, probe.sinogram)
    kernel = np.zeros(2 * _AIR_LAG + 1)
    kernel[::_AIR_LAG] = np.array([1, -2, 1]) / np.sqrt(6)
    wide = ndimage.correlate1d(sinogram, kernel, mode="constant", cval=np.nan)
    level = np.abs(ndimage.uniform_filter1d(probe.sinogram, kernel.size))
    air = ndimage.maximum_filter1d(level, 2 * kernel.size) < _AIR_LEVEL * peak(probe.sinogram)
    air &= np.isfinite(wide)
    if air.sum() < _MIN_SAMPLES:
        return 0.0
    total, white = spread(wide[air]), spread(roughness(sinogram)[air])
    return total**2 - white**2 if total > white * (1 + _CHANCE_SIGMAS / np.sqrt(air.sum())) else 0.0


def _contradiction(
    row: CleanRow, geometry: Geometry, noise: NoiseModel, gains: np.ndarray
) -> float:
    """The variance of the smooth errors that make views contradict each other."""
    views, sigma = Views(row.sinogram / gains, np.flatnonzero(row.usable)), noise.sigma(row) / gains
    if views.truncated:
        return 0.0
    if not geometry.source:
        return _forbidden_moments(
            views.sinogram, geometry.select(views.usable), sigma[views.usable]
        )
    misfit = replace(views, components=_FAN_COMPONENTS).misfit(geometry)
    white = float(np.sqrt(np.mean(sigma**2)))
    is_clear = misfit.level > white * misfit.chance(_EXCESS_SIGMAS)
    return _UNTESTED * misfit.beyond(white) ** 2 if is_clear else 0.0


def _forbidden_moments(sinogram: np.ndarray, geometry: Geometry, sigma: np.ndarray) -> float:
    """That variance in a parallel beam, where far more orders can be tested.

    Each view is expanded in orthonormal polynomials of the distance from the axis. By the
    Helgason-Ludwig conditions, order n holds only the harmonics n, n − 2, ... of the angle.
    """
    angles, detectors, cameras = np.array(geometry.angles), geometry.detectors, geometry.unturned
    step = length(cameras.column_step)[:, None]
    distance = (geometry.columns - cameras.hit(0.0, 0.0).column[:, None]) * step
    reach = np.abs(distance).max() + 0.5
    orders = min(_HIGHEST_ORDER, detectors // _PIXELS_PER_ORDER)
    basis = np.polynomial.legendre.legvander(distance / reach, orders)
    basis *= np.sqrt((2 * np.arange(orders + 1) + 1) / (2 * reach * step.mean())) * step[..., None]
    expected = (sigma[:, None] ** 2 @ basis**2).mean(axis=(0, 1))
    excess, variance = [], 0.0
    for order, coefficients in enumerate((sinogram[:, None] @ basis)[:, 0].T):
        phases = np.outer(angles, np.arange(order, -1, -2))
        waves = np.hstack([np.cos(phases), np.sin(phases)])
        fit, _, rank, _ = np.linalg.lstsq(waves, coefficients, rcond=_RANK_TOLERANCE)
        residual, freedom = coefficients - waves @ fit, len(angles) - rank
        if freedom >= max(2, len(angles) // _VIEWS_PER_FREEDOM):
            excess.append((residual**2).sum() / freedom - expected[order])
            variance += 2 * expected[order] ** 2 / freedom
    if sum(excess) <= _EXCESS_SIGMAS * np.sqrt(variance):
        return 0.0
    # Few views test only the first n orders. A spectrum that falls as 1/order² adds n times its
    # last value.
    untested = len(excess) * max(np.median(excess[len(excess) // 2 :]), 0)
    return (sum(excess) + untested) / detectors

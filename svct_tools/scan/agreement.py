"""How far the views contradict each other in a given geometry.

Each view is reduced to a few smooth components, and the object to a coarse grid of point masses.
What no choice of masses explains is the misfit. For a whole object in a parallel beam that is what
the Helgason-Ludwig conditions forbid, but it holds for a fan and for a truncated object too.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import linalg, ndimage

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.measures import (
    NOISE_FLOOR,
    TIP,
    cut_ends,
    end_blocks,
    is_truncated,
    peak,
    shadow_ends,
    white_noise,
)

_COMPONENTS = 12
_PIXELS_A_COMPONENT = 4
"""With fewer, the sampled components are no longer orthonormal."""
_POINTS_A_COMPONENT = 1.4
_ENOUGH_VIEWS, _ENOUGH_OVER_POINTS = 48, 1.3
"""A test takes so many views, or more if their components would not outnumber the points."""
_AIR = 1.1
"""The radius of the grid of masses, over that of the shadows."""
_DEEP_CUT = 0.5
"""Of the peak. A disc that is cut off lower in a view loses under 3% of its mass there."""
_VIEWS_IF_WIDE = 24
"""Fewer views agree with almost any wide object, so a shallow cut is better left as misfit."""
_UNSEEN = 1.5
"""The radius that a wide object may have, over the detector's reach."""
_NEAREST = 0.8
"""Of the source's distance. No object lies further out."""
_RIDGE = 1e-7
"""Of the mean energy of a point's views. Masses that show less than this explain nothing."""
_TABLE = 512
_OVERLAP_SMOOTHING = 1.5
"""In pixels. It lowers the noise, and the error of interpolating between views."""
_HARMLESS, _HARMLESS_IF_TRUNCATED = 0.0025, 0.01
"""Of the peak. Real scans are off by so much, and the test by more when it cannot see all."""


@dataclass(frozen=True)
class Misfit:
    """`level` is that of the white noise which would leave as much, with `freedom` degrees."""

    level: float
    freedom: float
    share: float
    """The part of white noise's variance that lies in the tested components."""

    def beyond(self, noise: float) -> float:
        """The root mean square, in a measurement, of what this white noise does not explain."""
        return float(np.sqrt(max(self.level**2 - noise**2, 0) * self.share))

    def chance(self, sigmas: float) -> float:
        """The factor by which noise alone may move the level."""
        return float(np.exp(sigmas / np.sqrt(2 * max(self.freedom, 0.1))))


@dataclass(frozen=True, eq=False)
class Views:
    """Line integrals (views, pixels), of which those with the indices `usable` are tested.

    `offset` marks a full turn with the axis near an end of the detector, which the object passes.
    """

    whole: np.ndarray
    usable: np.ndarray
    offset: bool = False
    components: int = _COMPONENTS

    @cached_property
    def sinogram(self) -> np.ndarray:
        return self.whole[self.usable]

    @cached_property
    def truncated(self) -> bool:
        return is_truncated(self.sinogram)

    @cached_property
    def wide(self) -> bool:
        """Whether the detector misses so much of the object that the test has to allow for it."""
        deepest = np.abs(end_blocks(self.sinogram, TIP).mean(axis=2)).max()
        bearable = 0 if len(self.usable) >= _VIEWS_IF_WIDE else _DEEP_CUT / 2 * self.peak
        is_deep = deepest > _DEEP_CUT * self.peak or cut_ends(self.sinogram).max() > bearable
        return self.truncated and bool(is_deep)

    @cached_property
    def noise(self) -> float:
        return white_noise(self.sinogram)

    @cached_property
    def peak(self) -> float:
        return peak(self.sinogram)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The first and last pixel that is ever in shadow."""
        first, last = shadow_ends(self.sinogram, self.noise)
        if self.wide or np.isnan(first).all():
            return 0, self.sinogram.shape[1] - 1
        return np.nanmin(first), np.nanmax(last)

    @cached_property
    def variation(self) -> float:
        """How much the views differ from each other, at the scale that is tested."""
        smooth = ndimage.uniform_filter1d(self.sinogram, 1 + self.whole.shape[1] // _COMPONENTS)
        return float(np.hypot(np.sqrt(smooth.var(axis=0).mean()), NOISE_FLOOR * self.peak))

    def model(self, geometry: Geometry, like: "Model | None" = None) -> "Model":
        """One that is `like` another has a residual of the same shape, so that the two compare."""
        return (Overlap if self.offset else PointMasses)(self, geometry, like)

    def misfit(self, geometry: Geometry, fitted: int = 0) -> Misfit:
        return self.model(geometry).misfit(self.whole, fitted)

    def contradict(self, misfit: Misfit) -> bool:
        """Whether the misfit is beyond the noise, and large enough to show in an image."""
        harmless = _HARMLESS_IF_TRUNCATED if self.truncated else _HARMLESS
        beyond_noise = misfit.level > self.noise * max(1.25, misfit.chance(4))
        return beyond_noise and misfit.beyond(self.noise) > harmless * self.peak


class Model:
    """What the views of one object may be. `counts` fix the shape of its residual."""

    counts: tuple[int, ...]
    freedom: float
    share: float
    floor: float

    def residual(self, sinogram: np.ndarray) -> np.ndarray:
        """The part of these views that no object explains."""
        raise NotImplementedError

    def misfit(self, sinogram: np.ndarray, fitted: int = 0) -> Misfit:
        """`fitted` numbers have been chosen to make it small."""
        freedom = max(self.freedom - fitted, 0)
        variance = (self.residual(sinogram) ** 2).sum() / freedom if freedom > 1 else 0
        return Misfit(float(np.sqrt(variance + self.floor**2)), freedom, self.share)


class PointMasses(Model):
    """The least-squares fit of point masses to the `chosen` views: `every` one, or enough."""

    def __init__(
        self, views: Views, geometry: Geometry, like: Model | None = None, every: bool = False
    ) -> None:
        reach = max(abs(end - geometry.center) for end in views.extent) + 1
        zoom = geometry.magnification
        if views.wide:
            low, high = -0.5, geometry.detectors - 0.5
            radius = min(_UNSEEN * reach / zoom, _NEAREST * (geometry.source or np.inf))
        else:
            low, high = geometry.center - _AIR * reach, geometry.center + _AIR * reach
            radius = _AIR * reach / np.hypot(zoom, _AIR * reach * geometry.curvature)
        self.counts = like.counts if like else _counts(high - low, radius * zoom, views.components)
        modes, points, enough = self.counts
        self.floor, self.share = NOISE_FLOOR * views.peak, modes / (high - low)
        by_angle = views.usable[np.argsort(np.abs(geometry.angles)[views.usable], kind="stable")]
        some = np.linspace(0, len(by_angle) - 1, len(by_angle) if every else enough)
        self.chosen = np.sort(by_angle[np.unique(some.round().astype(int))])
        table = _components(modes, views.wide) / np.sqrt(high - low)

        def components(pixel: np.ndarray) -> np.ndarray:
            place = ((pixel - low) / (high - low)).clip(0, 1) * (_TABLE - 1)
            left = place.astype(int).clip(max=_TABLE - 2)
            values = np.diff(table, axis=0).take(left, axis=0)
            values *= (place - left)[..., None]
            return np.add(values, table.take(left, axis=0), out=values)

        pixels = np.arange(geometry.detectors)
        self.basis = components(pixels) * ((low < pixels) & (pixels < high))[:, None]
        place, zooms = geometry.select(self.chosen).coordinates(*sunflower(radius, points))
        slant = (place - geometry.center) * geometry.curvature
        gain = zooms * (np.cos(slant) if geometry.curved else np.hypot(1, slant))
        self._matrix = (components(place.T) * gain.T[..., None]).reshape(points, -1)
        gram = self._matrix @ self._matrix.T
        self._ridge = _RIDGE * gram.trace() / points
        self._factor = linalg.cho_factor(gram + self._ridge * np.eye(points), check_finite=False)

    @cached_property
    def freedom(self) -> float:  # type: ignore[override]
        points, coefficients = self._matrix.shape
        whitening = linalg.lapack.dtrtri(np.triu(self._factor[0]))[0]
        return float(coefficients - points + self._ridge * (whitening**2).sum())

    def residual(self, sinogram: np.ndarray) -> np.ndarray:
        """(chosen views, components)."""
        coefficients = sinogram[self.chosen] @ self.basis
        masses = linalg.cho_solve(self._factor, self._matrix @ coefficients.ravel(), False, False)
        return coefficients - (masses @ self._matrix).reshape(coefficients.shape)


class Overlap(Model):
    """The lines that an offset detector sees twice, y(θ, γ) = y(θ + π − 2γ, −γ).

    They may span only a few pixels, which is finer than point masses can see.
    """

    def __init__(self, views: Views, geometry: Geometry, like: Model | None = None) -> None:
        reach = min(geometry.center, geometry.detectors - 1 - geometry.center)
        self.counts = like.counts if like else (max(int(reach - _OVERLAP_SMOOTHING), 1),)
        self.floor, self.share = NOISE_FLOOR * views.peak, 1 / (_OVERLAP_SMOOTHING * np.pi**0.5 * 2)
        self.freedom = self.counts[0] * len(views.usable) * self.share
        self._usable, self._geometry = views.usable, geometry

    def residual(self, sinogram: np.ndarray) -> np.ndarray:
        smooth = ndimage.gaussian_filter1d(
            sinogram[self._usable], _OVERLAP_SMOOTHING, mode="nearest"
        )
        geometry, offsets = self._geometry, np.arange(1, self.counts[0] + 1)
        pixels, angles = np.arange(geometry.detectors), np.array(geometry.angles)[self._usable]
        right, left = (
            np.transpose([np.interp(places, pixels, view) for view in smooth])
            for places in (geometry.center + offsets, geometry.center - offsets)
        )
        fan = np.interp(geometry.center + offsets, pixels, geometry.fan_angles())
        opposite = [
            np.interp(angles + np.pi - 2 * gamma, angles, line, period=2 * np.pi)
            for gamma, line in zip(fan, left, strict=True)
        ]
        return (right - opposite) / np.sqrt(2)


def _counts(width: float, radius: float, components: int) -> tuple[int, int, int]:
    """The numbers of components, points and views."""
    modes = int(np.clip(width // _PIXELS_A_COMPONENT, 2, components))
    points = round(np.pi * (radius / width * _POINTS_A_COMPONENT * (modes + 1)) ** 2)
    return modes, max(points, 2), max(_ENOUGH_VIEWS, round(_ENOUGH_OVER_POINTS * points / modes))


@cache
def _components(count: int, wide: bool) -> np.ndarray:
    """A table of functions, orthonormal on [0, 1]. For a wide object they fade at the ends."""
    place = np.linspace(0, 1, _TABLE)
    if wide:
        waves = np.sin(np.pi * np.outer(place, np.arange(1, count + 1)))
        functions = waves * np.sin(np.pi * place)[:, None]
    else:
        functions = np.polynomial.legendre.legvander(2 * place - 1, count - 1)
    return np.linalg.qr(functions).Q * np.sqrt(_TABLE)


def sunflower(radius: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points that fill a disc evenly, and change smoothly with its radius."""
    index = np.arange(count)
    points = radius * np.sqrt(index / (count - 1)) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * index)
    return points.real, points.imag

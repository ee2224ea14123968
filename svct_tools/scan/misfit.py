"""How far the views contradict each other in a given geometry: the test behind every suspect.

Each view is reduced to a few smooth components, and the object to a coarse grid of point masses.
What no choice of masses explains is the misfit. For a whole object in a parallel beam that is what
the Helgason-Ludwig conditions forbid, but it holds for a fan and for a truncated object too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.measures import NOISE_FLOOR, is_truncated, peak, shadow_ends, white_noise

_COMPONENTS, _TRUNCATED_COMPONENTS = 18, 12
_DETECTORS_A_COMPONENT = 4
"""With fewer, the sampled components are no longer orthonormal."""
_POINTS_A_COMPONENT = 1.4
_ENOUGH_VIEWS, _ENOUGH_OVER_POINTS = 48, 1.3
"""A test takes so many views, or more if their components would not outnumber the points."""
_AIR = 1.1
"""The field's radius, over that of the shadows."""
_UNSEEN = 1.5
"""The radius that a truncated object may have, over the detector's reach."""
_NEAREST = 0.8
"""Of the source's distance. No object lies further out."""
_RIDGE = 1e-7
"""Of the mean energy of a point's views. Masses that show less than this explain nothing."""
_TABLE = 512


@dataclass(frozen=True)
class Views:
    """A sinogram, with what the test needs to know of it whatever the geometry."""

    sinogram: np.ndarray

    @cached_property
    def truncated(self) -> bool:
        return is_truncated(self.sinogram)

    @cached_property
    def noise(self) -> float:
        return white_noise(self.sinogram)

    @cached_property
    def peak(self) -> float:
        return peak(self.sinogram)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The first and last detector that is ever in shadow."""
        first, last = shadow_ends(self.sinogram, self.noise)
        if self.truncated or np.isnan(first).all():
            return 0, self.sinogram.shape[1] - 1
        return np.nanmin(first), np.nanmax(last)

    def misfit(self, geometry: Geometry, fitted: int = 0) -> "Misfit":
        """From some of the views, so that a search can afford dozens."""
        model = Model(self, geometry)
        return model.misfit(self.sinogram[model.chosen], fitted)


@dataclass(frozen=True)
class Misfit:
    """`level` is that of the white noise which would leave as much, with `freedom` degrees."""

    level: float
    freedom: float
    share: float
    """Of white noise's variance, what lies in the components that are tested."""

    def smooth_error(self, noise: float) -> float:
        """The root mean square, in a reading, of what is there beyond this white noise."""
        return float(np.sqrt(max(self.level**2 - noise**2, 0) * self.share))

    def chance(self, sigmas: float) -> float:
        """The factor by which noise alone may move the level."""
        return float(np.exp(sigmas / np.sqrt(2 * max(self.freedom, 0.1))))


class Model:
    """The least-squares fit of point masses to the `chosen` views: all, or enough of them.

    One that is `like` another has as many views, components and points, so the two compare.
    """

    def __init__(
        self, views: Views, geometry: Geometry, like: "Model | None" = None, whole: bool = False
    ) -> None:
        self._floor = NOISE_FLOOR * views.peak
        reach = max(abs(end - geometry.center) for end in views.extent) + 1
        if views.truncated:
            low, high, radius = -0.5, geometry.detectors - 0.5, _UNSEEN * reach
            radius = min(radius, _NEAREST * (geometry.source or np.inf))
        else:
            low, high = geometry.center - _AIR * reach, geometry.center + _AIR * reach
            radius = _AIR * reach / np.hypot(1, _AIR * reach * geometry.curvature)
        self.counts: tuple[int, int, int] = (
            like.counts if like else _counts(high - low, radius, views.truncated)
        )
        modes, points, enough = self.counts
        some = np.linspace(0, geometry.views - 1, geometry.views if whole else enough)
        self.chosen = np.unique(some.round().astype(int))
        table = _components(modes, high - low, views.truncated)

        def components(detector: np.ndarray) -> np.ndarray:
            place = ((detector - low) / (high - low)).clip(0, 1) * (_TABLE - 1)
            left = place.astype(int).clip(max=_TABLE - 2)
            return table[left] + (place - left)[..., None] * np.diff(table, axis=0)[left]

        detectors = np.arange(geometry.detectors)
        self.basis = components(detectors) * ((low < detectors) & (detectors < high))[:, None]
        self._share = modes / (high - low)
        x, y = _points(radius, points)
        angles = np.array(geometry.angles)[self.chosen, None]
        place, zoom = geometry.landing(x, y, angles)
        gain = zoom * np.hypot(1, (place - geometry.center) * geometry.curvature)
        seen = components(place) * gain[..., None]
        self._matrix = seen.transpose(1, 0, 2).reshape(len(x), -1)
        gram = self._matrix @ self._matrix.T
        self._ridge = _RIDGE * gram.trace() / points
        self._factor = linalg.cho_factor(gram + self._ridge * np.eye(points), check_finite=False)

    @cached_property
    def _freedom(self) -> float:
        points, coefficients = self._matrix.shape
        whitening = linalg.lapack.dtrtri(np.triu(self._factor[0]))[0]
        return float(coefficients - points + self._ridge * (whitening**2).sum())

    def residual(self, sinogram: np.ndarray) -> np.ndarray:
        """(views, components)."""
        coefficients = sinogram @ self.basis
        masses = linalg.cho_solve(self._factor, self._matrix @ coefficients.ravel(), False, False)
        return coefficients - (masses @ self._matrix).reshape(coefficients.shape)

    def misfit(self, sinogram: np.ndarray, fitted: int = 0) -> Misfit:
        """`fitted` numbers have been chosen to make it small."""
        freedom = max(self._freedom - fitted, 0)
        variance = (self.residual(sinogram) ** 2).sum() / freedom if freedom > 1 else 0
        return Misfit(float(np.sqrt(variance + self._floor**2)), freedom, self._share)


def _counts(width: float, radius: float, truncated: bool) -> tuple[int, int, int]:
    """Of components, points and views."""
    most = _TRUNCATED_COMPONENTS if truncated else _COMPONENTS
    modes = int(np.clip(width // _DETECTORS_A_COMPONENT, 2, most))
    points = round(np.pi * (radius / width * _POINTS_A_COMPONENT * (modes + 1)) ** 2)
    return modes, max(points, 2), max(_ENOUGH_VIEWS, round(_ENOUGH_OVER_POINTS * points / modes))


def _components(count: int, width: float, truncated: bool) -> np.ndarray:
    """A table of orthonormal functions. For a truncated object they fade out at both ends."""
    place = np.linspace(0, 1, _TABLE)
    if truncated:
        waves = np.sin(np.pi * np.outer(place, np.arange(1, count + 1)))
        functions = waves * np.sin(np.pi * place)[:, None]
    else:
        functions = np.polynomial.legendre.legvander(2 * place - 1, count - 1)
    return np.linalg.qr(functions).Q * np.sqrt(_TABLE / width)


def _points(radius: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A sunflower, which fills a disc evenly and changes smoothly with its radius."""
    index = np.arange(count)
    points = radius * np.sqrt(index / (count - 1)) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * index)
    return points.real, points.imag

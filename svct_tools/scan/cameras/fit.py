"""Each camera's offset, magnification and gain, from many sinograms that they all took.

Each view is reduced to its first few moments. Those of any one object lie in a subspace (the
Helgason-Ludwig conditions), which point masses span and which depends on the cameras. The fit turns
that subspace towards the data. It assumes nothing of the flow's shape or statistics, so it cannot
mistake those for the cameras.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg, ndimage, optimize

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.agreement import sunflower
from svct_tools.scan.measures import peak, roughness, white_noise

UNKNOWNS = ("axis", "center", "magnification", "gain")
"""The axis is what all centres have in common. The last two are fitted as logarithms."""
_WIDEST = (0.1, 0.05, 0.1, 0.5)
"""The most by which each is expected to be off. The first two are shares of the detector."""
_SPREADS = np.geomspace(0.01, 1, 12)
_EVIDENCE, _MORE_EVIDENCE = 3.0, 1.0
"""The log odds by which the data must prefer cameras that differ at all, and in each way."""
_MAX_ORDERS, _POINTS, _ROUNDS = 8, 60, 4
_RIDGE, _FAN_RIDGE = 1e-9, 1e-3
"""Masses that show less explain nothing. In a fan, huge ones of both signs would explain all."""
_STEADY_ERROR = 1e-3
"""Of the peak: a smooth error that all frames share, which no number of them averages away."""
_SMOOTHING, _SIGMAS, _FAINT, _MARGIN = 3, 4, 0.004, 2


@dataclass(frozen=True)
class Fitted:
    """Each is (views,). `shifts` are in pixels from where the given geometry puts the axis.

    `errors` has the standard error of each kind that was free, without what no data can show.
    `misfit` is what no object explains, over the noise, with `freedom` degrees.
    """

    shifts: np.ndarray
    magnifications: np.ndarray
    gains: np.ndarray
    errors: dict[str, float]
    misfit: float
    freedom: float


def fit_cameras(
    sinograms: np.ndarray, geometry: Geometry, free: Collection[str], derivative: bool = False
) -> Fitted:
    """`sinograms` is (frames or slices, views, detectors), with the whole object in each view.

    With `derivative`, they are deflections.
    """
    moments, views = _Moments(sinograms, geometry, derivative), geometry.views
    kinds = np.repeat(range(len(UNKNOWNS)), [1, views, views, views])
    widest = np.array(_WIDEST) * [geometry.detectors, geometry.detectors, 1, 1]
    widest *= np.isin(UNKNOWNS, list(free))
    values, _ = _solve(moments, widest[kinds], np.zeros(len(kinds)))
    for _ in range(_ROUNDS):
        moments.reweigh(values)
        values, slopes = _solve(moments, widest[kinds], values)
    information = slopes.T @ slopes
    pull = slopes.T @ (slopes @ values - moments.residual(values))
    errors = _errors(information, widest[kinds], geometry)
    misfit = moments.misfit(values)
    values, _ = _solve(moments, _supported(information, pull, widest, kinds)[kinds], values)
    return Fitted(*_unpacked(values), {n: errors[n] for n in errors if n in free}, *misfit)


def _unpacked(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shifts, zooms, gains = values[1:].reshape(3, -1)
    return values[0] + shifts, np.exp(zooms), np.exp(gains)


class _Moments:
    """The sinograms' moments within each view's shadow, in units of that view's noise."""

    def __init__(self, sinograms: np.ndarray, geometry: Geometry, derivative: bool) -> None:
        self.geometry, self.derivative, self.count = geometry, derivative, len(sinograms)
        cameras = sinograms.swapaxes(0, 1)
        self.noise = np.array([white_noise(camera) for camera in cameras])
        first, last = np.transpose([*map(_shadow, cameras, self.noise)])
        self.middle, self.half = (first + last) / 2, (last - first + 1) / 2
        self.orders = int(min(geometry.views + derivative, _MAX_ORDERS, self.half.min()))
        places = self._scaled(np.arange(geometry.detectors))
        plain = legendre.legvander(places, self.orders - 1) * (np.abs(places) < 1)[..., None]
        basis, triangle = np.linalg.qr(plain)
        self.polynomials = np.linalg.inv(triangle) / self.noise[:, None, None]
        moments = (cameras @ basis / self.noise[:, None, None]).swapaxes(0, 1)
        moments = moments.reshape(self.count, -1)
        self.mean = moments.mean(axis=0)
        self.changes = np.asarray(np.linalg.qr(moments - self.mean, mode="r"))
        # Pixels sample a sharp edge unevenly, and a steady edge alike in every frame.
        rough = np.mean((roughness(sinograms.mean(axis=0)) / self.noise[:, None]) ** 2)
        smooth = (_STEADY_ERROR * peak(sinograms) / self.noise.mean()) ** 2 * self.half.mean()
        self.steady = (smooth + max(rough - 1 / self.count, 0)) ** 0.5
        self._weigh(self.count**-1 + self.steady**2, 1.0)

        # The masses fill a disc about the point that the middles of the shadows meet in.
        origin, zoom = geometry.coordinates(0.0, 0.0)
        steps = geometry.coordinates([1.0, 0.0], [0.0, 1.0])[0] - origin[:, None]
        x, y = np.linalg.lstsq(steps, self.middle - origin, rcond=0.1)[0]
        across, down = sunflower(radius := (self.half / zoom).max(), _POINTS)
        self.ridge = _RIDGE + _FAN_RIDGE * (radius * geometry.curvature) ** 2
        self.places, zoom = geometry.coordinates(x + across, y + down)
        slant = (self.places - geometry.center) * geometry.curvature
        self.weights = zoom * (np.cos(slant) if geometry.curved else np.hypot(1, slant))

    def _scaled(self, places: np.ndarray) -> np.ndarray:
        return (places - self.middle[:, None]) / self.half[:, None]

    def _left(self, values: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The part of each row of moments that no object explains with these cameras."""
        shifts, zooms, gains = (part[:, None] for part in _unpacked(values))
        center = self.geometry.center
        places = self._scaled(center + shifts + zooms * (self.places - center))
        seen = legendre.legvander(places, self.orders - 1)
        if self.derivative:
            seen = seen[..., :-1] @ legendre.legder(np.eye(self.orders)) / self.half[:, None, None]
        seen = (seen @ self.polynomials) * (gains * zooms * self.weights)[..., None]
        basis, strengths, _ = linalg.svd(seen.swapaxes(1, 2).reshape(-1, _POINTS), False)
        shares = strengths**2 / (strengths**2 + self.ridge * np.mean(strengths**2))
        return moments - (moments @ basis * shares) @ basis.T

    def residual(self, values: np.ndarray) -> np.ndarray:
        return self._left(values, self.patterns).ravel()

    def _weigh(self, steady: float, changing: float) -> None:
        """The mean and the principal changes, each over its error, for these variances of noise.

        Noise has principal components too, which would pass for information. So each counts as
        the theory of spiked covariances says (Paul, 2007), and those of noise not at all.
        """
        _, strengths, directions = linalg.svd(self.changes, False)
        ratio = len(self.mean) / self.count
        excess = strengths**2 / (self.count * changing) - 1 - ratio
        clear = excess > 2 * ratio**0.5
        power = (excess[clear] + np.sqrt(excess[clear] ** 2 - 4 * ratio)) / 2
        weights = np.sqrt(self.count * (power**2 - ratio) / (1 + power))
        self.patterns = np.vstack([self.mean / steady**0.5, weights[:, None] * directions[clear]])

    def _freedom(self, values: np.ndarray) -> float:
        return max(float((self._left(values, np.eye(len(self.mean))) ** 2).sum()), 1.0)

    def reweigh(self, values: np.ndarray) -> None:
        """Count as noise all that these cameras leave unexplained."""
        freedom = self._freedom(values)
        steady, changing = ((self._left(values, m) ** 2).sum() for m in (self.mean, self.changes))
        changing = max(changing / freedom / max(self.count - 1, 1), 1.0)
        expected = changing / self.count + self.steady**2
        # The cameras themselves have taken up about two conditions of the mean for each view.
        spare = max(freedom - 2 * (self.geometry.views - 1), 1)
        self._weigh(max(steady / spare, expected), changing)

    def misfit(self, values: np.ndarray) -> tuple[float, float]:
        left = self._left(values, np.vstack([self.mean * self.count**0.5, self.changes]))
        freedom = max(self.count * self._freedom(values) - 2 * (self.geometry.views - 1), 1)
        return float((left**2).sum() / freedom) ** 0.5, freedom


def _shadow(camera: np.ndarray, noise: float) -> tuple[int, int]:
    """The first and last pixel that the object ever reaches. Air would only add its noise."""
    smooth, chance = ndimage.uniform_filter1d(camera, _SMOOTHING), _SIGMAS / len(camera) ** 0.5
    noise, steady = noise / _SMOOTHING**0.5, np.abs(smooth.mean(axis=0))
    dark = steady > max(chance * noise, _FAINT * steady.max())
    dark |= smooth.std(axis=0) > noise * (1 + chance)
    pixels = np.flatnonzero(dark) if dark.any() else np.arange(len(dark))
    return max(pixels[0] - _MARGIN, 0), min(pixels[-1] + _MARGIN, len(dark) - 1)


def _solve(
    moments: _Moments, spreads: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The most probable values under a normal prior of these spreads, and the residual's slopes."""
    free = spreads > 0
    scaling = np.diag(spreads)[:, free]
    if not free.any():
        return 0 * start, np.zeros((len(moments.residual(start)), len(start)))

    def residual(units: np.ndarray) -> np.ndarray:
        return np.append(moments.residual(scaling @ units), units)

    first = start[free] / spreads[free]
    solved = optimize.least_squares(residual, first, method="lm", ftol=1e-6, x_scale=1.0)
    return scaling @ solved.x, solved.jac[: -free.sum()] @ np.linalg.pinv(scaling)


def _supported(
    information: np.ndarray, pull: np.ndarray, widest: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """The spread of each kind that makes the data most likely, or zero without clear evidence."""

    def evidence(spreads: np.ndarray) -> float:
        each = spreads[kinds]
        factor = linalg.cholesky(np.eye(len(each)) + each[:, None] * information * each, lower=True)
        explained = linalg.solve_triangular(factor, each * pull, lower=True)
        odds = explained @ explained / 2 - np.log(factor.diagonal()).sum()
        return float(odds - _EVIDENCE * spreads.any() - _MORE_EVIDENCE * np.count_nonzero(spreads))

    spreads = widest.copy()
    # Of two kinds that would do, the earlier is dropped. So a gain is preferred to a magnification.
    for kind in [*map(UNKNOWNS.index, ("center", "axis", "magnification", "gain"))] * 2:
        tried = np.tile(spreads, (len(_SPREADS) + 1, 1))
        tried[:, kind] = widest[kind] * np.append(0, _SPREADS)
        spreads = max(tried, key=evidence)
    return max(spreads, 0 * spreads, key=evidence)


def _errors(information: np.ndarray, spreads: np.ndarray, geometry: Geometry) -> dict[str, float]:
    """The root mean square error of each kind, apart from a common shift, zoom and gain."""
    views, angles = geometry.views, np.array(geometry.angles)
    precision = np.eye(len(spreads)) + spreads[:, None] * information * spreads
    covariance = spreads[:, None] * np.linalg.inv(precision) * spreads
    unseen = np.column_stack([np.cos(angles), np.sin(angles)]), *np.ones((2, views, 1))
    errors = {}
    for index, (name, common) in enumerate(zip(UNKNOWNS[1:], unseen, strict=True)):
        own = np.eye(views, len(spreads), 1 + index * views)
        own[:, 0] = name == "center"
        own -= common @ np.linalg.pinv(common) @ own
        errors[name] = float(np.trace(own @ covariance @ own.T) / views) ** 0.5
    return errors

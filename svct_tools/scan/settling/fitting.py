"""The geometry in which the views contradict each other least."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import optimize

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.agreement import Misfit, Views

_UNKNOWNS = ("axis", "fan", "span")
_STEPS = np.array([0.005, 0.04, 0.04])
"""Of the shadows' half width, for derivatives: shorter ones see the model's ripples. Each unknown
is scaled so that it moves the shadows by about as many pixels."""
_ENOUGH, _MAX_STEPS = 0.01, 10
_NEAREST_SOURCE = 0.75
"""Of the detector's width: just outside the image's corners."""
_CHANCE_RISE, _SYSTEMATIC_RISE = 10, 0.7
"""The squared misfit may rise by this many variances, and by this share of what is beyond noise,
and mean nothing."""


@dataclass(frozen=True)
class Fit:
    geometry: Geometry
    misfit: Misfit
    axis_tolerance: float = np.inf


def reversed_direction(geometry: Geometry) -> Geometry:
    return replace(geometry, angles=tuple(-angle for angle in geometry.angles))


def stretched(geometry: Geometry, factor: float) -> Geometry:
    first = geometry.angles[0]
    return replace(geometry, angles=tuple(first + factor * (a - first) for a in geometry.angles))


def span_of(geometry: Geometry) -> float:
    """The angle from the first view to one step past the last."""
    return float(np.ptp(geometry.angles)) * geometry.views / max(geometry.views - 1, 1)


def fit(views: Views, start: Geometry, unknowns: Collection[str]) -> Fit:
    """Least squares from `start`. A fan that bends the other way is the other direction."""
    if not unknowns:
        return Fit(start, views.misfit(start))
    free = np.isin(_UNKNOWNS, list(unknowns))
    reach = np.ptp(views.extent) / 2 + 1
    max_bend = reach**2 / (_NEAREST_SOURCE * start.detectors)
    usual = np.array([start.center, min(start.curvature * reach**2, max_bend), 0])
    low = np.array([max(start.center - reach / 2, 0), -max_bend, -reach])
    high = np.array([min(start.center + reach / 2, start.detectors - 1), max_bend, reach])

    def geometry_at(values: np.ndarray) -> Geometry:
        axis, bend, span = np.where(free, np.eye(3)[:, free] @ values, usual).tolist()
        source = (reach**2 / abs(bend) if bend else None) if free[1] else start.source
        found = replace(start, center=axis, source=source, curved=start.curved and bool(source))
        found = stretched(found, float(np.exp(span / reach))) if span else found
        return reversed_direction(found) if bend < 0 else found

    first = views.model(start)

    @lru_cache(maxsize=1)
    def left_by(geometry: Geometry) -> np.ndarray:
        model = first if geometry == start else views.model(geometry, like=first)
        return model.residual(views.whole).ravel() / views.peak

    def residual(values: np.ndarray) -> np.ndarray:
        return left_by(geometry_at(values))

    def slopes(values: np.ndarray) -> np.ndarray:
        steps = reach * _STEPS[free]
        inwards = np.where(values + steps < high[free], steps, -steps)
        return optimize.approx_fprime(values, residual, inwards).reshape(-1, len(values))

    solved = optimize.least_squares(
        residual,
        usual[free].clip(low[free], high[free]),
        slopes,
        (low[free], high[free]),
        "dogbox",
        ftol=_ENOUGH,
        gtol=None,
        x_scale=reach,
        max_nfev=_MAX_STEPS,
    )
    geometry = geometry_at(solved.x)
    misfit = views.misfit(geometry, fitted=int(free.sum()))
    systematic = max(misfit.level**2 - views.noise**2, 0) * misfit.freedom
    squares = (_CHANCE_RISE * misfit.level**2 + _SYSTEMATIC_RISE * systematic) / views.peak**2
    variance = squares * np.linalg.pinv(solved.jac.T @ solved.jac)[0, 0]
    known = free[0] and misfit.freedom > 1 and variance > 0
    return Fit(geometry, misfit, float(np.sqrt(variance)) if known else np.inf)

"""Views that are shifted against each other, as in a raw tilt series."""

from dataclasses import replace

import numpy as np

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.agreement import PointMasses, Views
from svct_tools.scan.measures import has_mass, shifted
from svct_tools.scan.settling.axis import centroid_orbit
from svct_tools.scan.settling.fitting import Fit

_ROUNDS, _STILL = 20, 0.02
_FAINT = 0.02
"""Of the peak. Haze far from the axis would drag the centroids."""
_MIN_OVERLAP, _PROFILE_ROUNDS, _PROFILE_GAIN = 0.6, 4, 1.6


def fit_drift(views: Views, geometry: Geometry, axis_stated: bool) -> tuple[Fit, np.ndarray]:
    """Each view's shift across the axis: from its centroid, then by steps that lower the misfit.

    A shift of the object, or of the axis, moves the views too. The shifts have no part like that.
    """
    shifts, center = np.zeros(geometry.views), geometry.center
    solid = views.sinogram * (np.abs(views.sinogram) > _FAINT * views.peak + views.noise)
    if not views.wide and has_mass(solid):
        angles = np.array(geometry.angles)[views.usable]
        center, shifts[views.usable], _ = centroid_orbit(solid, angles)
    moved = shifted(views.whole, shifts)
    centred = replace(geometry, center=float(np.clip(center, 0, geometry.detectors - 1)))
    model = PointMasses(replace(views, whole=moved), centred, every=True)
    for _ in range(_ROUNDS):
        slope = np.gradient(moved[views.usable], axis=1) @ model.basis
        step = (model.residual(moved) * slope).sum(1) / ((slope**2).sum(1) + views.noise**2)
        shifts[views.usable] -= step
        moved = shifted(views.whole, shifts)
        if np.abs(step).max() < _STILL:
            break
    misfit = model.misfit(moved, fitted=len(views.usable))
    mean = float(np.clip(centred.center + shifts.mean(), 0, geometry.detectors - 1))
    center = geometry.center if axis_stated else mean
    return Fit(replace(geometry, center=center), misfit, 0.0), shifts + centred.center - center


def drift_along_axis(masses: np.ndarray) -> np.ndarray:
    """Each view's shift in rows, from its sum in each row, (views, rows), or zeros.

    The mass in a slice is the same from every side, so these profiles can be matched.
    """
    places, shifts = np.arange(masses.shape[1]), np.zeros(len(masses))

    def moved(by: np.ndarray) -> np.ma.MaskedArray:
        pairs = zip(masses, by, strict=True)
        lines = [np.interp(places + shift, places, line, np.nan, np.nan) for line, shift in pairs]
        return np.ma.masked_invalid(lines)

    most = round((1 - _MIN_OVERLAP) * len(places))
    tried, usual = np.arange(-most, most + 0.25, 0.25), masses[len(masses) // 2]
    for _ in range(_PROFILE_ROUNDS):
        guesses = np.interp(places - tried[:, None], places, usual, np.nan, np.nan)
        guesses = np.ma.masked_invalid(guesses)
        shifts = np.array([tried[(guesses - line).var(axis=1).argmin()] for line in masses])
        shifts -= np.median(shifts)
        usual = moved(shifts).mean(0).filled(np.nan)
    before, after = (moved(by).std(0).mean() for by in (0 * shifts, shifts))
    return shifts * (before > _PROFILE_GAIN * after)

"""Views that are shifted against each other, as in a raw tilt series."""

from dataclasses import replace

import numpy as np

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.alignment import Alignment, shifted
from svct_tools.scan.findings import Notes
from svct_tools.scan.fitting import stretched
from svct_tools.scan.geometry import Settled, Stated
from svct_tools.scan.measures import centroids, has_mass, without_air
from svct_tools.scan.misfit import Misfit, Model, Views
from svct_tools.scan.stack import Stack
from svct_tools.scan.suspects import SETTLED, SUGGESTED, beats, contradict, either_sense

_FEWEST_VIEWS = 6
_ROUNDS, _STILL = 20, 0.02
_LEAST_DRIFT, _LEAST_NAMED = 0.25, 0.75
"""In detectors, as a root mean square: to be corrected if the data settles it, and to be named."""
_CLEARLY_BETTER = 1.25
"""Another sense or span has to lower the misfit by this factor."""
_RESTLESS_MASS = 0.05
"""Views whose sums differ by this share may be of different rows."""
_FEWEST_ROWS, _MOST_ROWS = 16, 384
"""Views are matched along the axis over this many rows, about the chosen ones."""
_LEAST_OVERLAP = 0.6
_PROFILE_ROUNDS = 4


def find_drift(stack: Stack, settled: Settled, stated: Stated, notes: Notes) -> Alignment | None:
    """The shifts, if they explain what no geometry does, or if the user asks for them."""
    views, asked = stack.total, stack.reader.options.align
    if asked is False or settled.geometry.views < _FEWEST_VIEWS:
        return None
    if not asked and not contradict(views, settled.misfit):
        return None
    geometry, shifts, misfit = _in_the_best_geometry(views, settled, stated)
    along, masses = np.zeros(len(stack.reader.views)), views.sinogram.sum(axis=1)
    restless = masses.std() > _RESTLESS_MASS * abs(masses.mean())
    if asked or restless or beats(misfit, settled.least, SUGGESTED):
        along = _shifts_along_the_axis(stack)
    if along.any():
        stack = replace(stack, alignment=Alignment(along=along))
        shifts, misfit = find_shifts(stack.total, geometry)
    drift = np.hypot(shifts.std(), along.std())
    explains = drift > _LEAST_DRIFT and beats(misfit, settled.least, SUGGESTED)
    if not asked and not (explains and beats(misfit, settled.misfit, SETTLED)):
        if explains and drift > _LEAST_NAMED:
            gain = settled.misfit.level / misfit.level
            notes.warn(f"The views agree {gain:.1f} times better once each is shifted (--align).")
        return None
    across = np.zeros(len(along))
    across[stack.usable] = shifts * (stack.reader.options.bin or 1)
    return Alignment(across, along)


def _in_the_best_geometry(
    views: Views, settled: Settled, stated: Stated
) -> tuple[Geometry, np.ndarray, Misfit]:
    """Shifts hide the sense and the span, so those that are not stated are tried again."""
    own = settled.geometry
    tried = [own]
    if stated.angles is None and np.ptp(stated.places):
        step = np.ptp(own.angles) / np.ptp(stated.places)
        tried += [stretched(own, turn / stated.total / step) for turn in (np.pi, 2 * np.pi)]
    if not stated.options.sense:
        tried = [each for geometry in tried for each in either_sense(geometry)]
    found = [(geometry, *find_shifts(views, geometry)) for geometry in tried]
    best = min(found, key=lambda each: each[2].level)
    return best if beats(best[2], found[0][2], _CLEARLY_BETTER) else found[0]


def find_shifts(views: Views, geometry: Geometry) -> tuple[np.ndarray, Misfit]:
    """From the centroids if they mean anything, and then by steps that lower the misfit.

    A shift of the object, or of the axis, moves the views too. The shifts have no part like that.
    """
    angles, shifts = np.array(geometry.angles), np.zeros(geometry.views)
    orbit = np.column_stack([np.ones_like(angles), np.cos(angles), np.sin(angles)])
    if not views.truncated and has_mass(solid := without_air(views.sinogram)):
        weights = np.linalg.lstsq(orbit, centroids(solid), rcond=None)[0]
        shifts = centroids(solid) - orbit @ weights
        geometry = replace(geometry, center=float(weights[0].clip(0, geometry.detectors - 1)))
    moved = shifted(views.sinogram, shifts)
    model = Model(Views(moved), geometry, whole=True)
    for _ in range(_ROUNDS):
        slope = np.gradient(moved, axis=1) @ model.basis
        step = (model.residual(moved) * slope).sum(1) / ((slope**2).sum(1) + views.noise**2)
        shifts -= step
        moved = shifted(views.sinogram, shifts)
        if np.abs(step).max() < _STILL:
            break
    return shifts - shifts.mean(), model.misfit(moved, fitted=geometry.views)


def _shifts_along_the_axis(stack: Stack) -> np.ndarray:
    """The mass in each row is the same from every side, so the views' profiles can be matched."""
    reader = stack.reader
    rows, nothing = reader.size["s"], np.zeros(len(reader.views))
    if rows < _FEWEST_ROWS or stack.total.truncated:
        return nothing
    first = int(np.clip(np.median(stack.probed) - _MOST_ROWS // 2, 0, max(rows - _MOST_ROWS, 0)))
    profiles = np.transpose([reader.masses(row) for row in range(first, rows)[:_MOST_ROWS]])
    places, shifts = np.arange(profiles.shape[1]), nothing

    def moved(by: np.ndarray) -> np.ma.MaskedArray:
        pairs = zip(profiles, by, strict=True)
        lines = [np.interp(places + shift, places, line, np.nan, np.nan) for line, shift in pairs]
        return np.ma.masked_invalid(lines)

    most = round((1 - _LEAST_OVERLAP) * len(places))
    tried = np.arange(-most, most + 0.25, 0.25)
    for round_ in range(_PROFILE_ROUNDS):
        usual = moved(shifts).mean(0).filled(np.nan) if round_ else profiles[len(profiles) // 2]
        guesses = np.interp(places - tried[:, None], places, usual, np.nan, np.nan)
        shifts = np.array([tried[np.nanargmin(_mismatch(line, guesses))] for line in profiles])
        shifts -= np.median(shifts)
    before, after = (moved(by).std(0).mean() for by in (nothing, shifts))
    return shifts if before > SUGGESTED * after else nothing


def _mismatch(line: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    return np.ma.masked_invalid(guesses - line).var(1).filled(np.inf)

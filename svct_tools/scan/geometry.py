"""Settle a scan's angles, axis and beam, and test them against its views."""

from dataclasses import dataclass, field, replace

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.redundancy import is_offset
from svct_tools.scan.beam import Beam
from svct_tools.scan.center import estimate_center, offset_center, settle_center
from svct_tools.scan.field import fills_the_grid
from svct_tools.scan.findings import Notes
from svct_tools.scan.fitting import Fit, Unknown, as_it_is, fit, reversed_sense, stretched
from svct_tools.scan.misfit import Misfit, Views
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.overlap import Overlap
from svct_tools.scan.suspects import (
    SETTLED,
    SUGGESTED,
    beats,
    confirms_span,
    contradict,
    find_suspect,
    span_of,
)
from svct_tools.scan.turn import find_turn, moments_confirm

_SENSE_SHOWS = 1.35
"""One sense has to fit this many times better than the other."""
_SHORT_ARC = np.deg2rad(150)
"""On less, small faults in the data can pass for another axis or sense, so more proof is needed."""
_NEAR_A_TURN = 0.02
"""A fitted span within this share of a half or a full turn is tried as that."""
_UNCONFIRMED = 0.01
"""Of the peak. With a larger misfit, guessed angles may well be the cause."""
_NO_FAN = np.deg2rad(1)
"""A fitted fan that is narrower is called parallel."""
_OFFSET = "offset-axis"
_GUESSED = "The angles are a guess that the data does not confirm{}. Give --angles."


@dataclass(frozen=True)
class Stated:
    """What is known beforehand. `places` are the views' indices among the `total` of the file."""

    angles: np.ndarray | None
    places: np.ndarray
    total: int
    beam: Beam
    options: ScanOptions
    tested: bool = True
    """False for an export, which was settled before, and for what cannot be line integrals."""
    others: tuple[Views, ...] = ()
    """A cone's tilted rows. They may show the sense where the level one is round."""

    @property
    def center(self) -> float | None:
        center = self.options.center
        return None if center is None else self.options.binned(center)


@dataclass
class Settled:
    """The geometry of the usable views, on a grid of one pixel, and how it was found."""

    geometry: Geometry
    misfit: Misfit
    least: Misfit
    """What the best geometry that was tried leaves, whether or not it was taken."""
    notes: Notes = field(default_factory=Notes)
    corrections: tuple[str, ...] = ()
    sense_shows: bool = False

    @property
    def reversed(self) -> bool:
        """The views are in ascending order of the angles that were stated or guessed."""
        return self.geometry.angles[-1] < self.geometry.angles[0]

    def of_all(self, before: np.ndarray, usable: np.ndarray) -> Geometry:
        """With all views, given any angles that the settled ones are a linear function of."""
        if usable.all():
            return self.geometry
        if not np.array_equal(self.geometry.angles, before[usable]):
            before = np.polyval(np.polyfit(before[usable], self.geometry.angles, 1), before)
        return replace(self.geometry, angles=tuple(before.tolist()))


def settle_geometry(views: Views, stated: Stated) -> Settled:
    notes, angles = Notes(), stated.angles
    if angles is None:
        angles = stated.places * _guessed_step(views, stated, notes)
    settled = _with_axis_and_sense(views, angles, stated, notes)
    if stated.tested and views.truncated and is_offset(settled.geometry):
        settled = _by_its_overlap(views, settled, stated)
    if stated.tested and contradict(views, settled.misfit):
        settled = _tested(views, settled, stated)
    doubted = any("--angles" in line for line in settled.notes.warnings)
    if stated.angles is None and not doubted and not _confirmed(views, settled):
        settled.notes.warn(_GUESSED.format(""))
    return settled


def _confirmed(views: Views, settled: Settled) -> bool:
    """Opposite views that match settle a full turn, and one view needs no angle."""
    if _OFFSET in settled.corrections or settled.geometry.views == 1:
        return True
    fits = settled.misfit.smooth_error(views.noise) <= _UNCONFIRMED * views.peak
    sinogram, geometry = views.sinogram, settled.geometry
    # With a part of the object unseen, the general test lets any shorter arc fit as well.
    otherwise = views.truncated and (
        fills_the_grid(sinogram, geometry) or moments_confirm(sinogram, np.array(geometry.angles))
    )
    return fits and (otherwise or confirms_span(views, geometry))


def _guessed_step(views: Views, stated: Stated, notes: Notes) -> float:
    full = 2 * np.pi / stated.total
    if offset_center(views.sinogram, stated.places * full) is not None:
        return full
    return find_turn(views.sinogram, stated.places, stated.total, notes)


def _with_axis_and_sense(views: Views, angles: np.ndarray, stated: Stated, notes: Notes) -> Settled:
    detectors, center, sense = views.sinogram.shape[1], stated.center, stated.options.sense
    if center is not None and not -0.5 <= center <= detectors - 0.5:
        last = detectors * (stated.options.bin or 1) - 1
        raise SvctError(
            f"--center {stated.options.center:g} is off the detector, which runs from 0 to {last}."
        )
    offset = offset_center(views.sinogram, angles) if center is None else None
    center = offset if center is None else center
    rough, tolerance = estimate_center(views.sinogram, angles) if center is None else (center, 0)
    start = rough if 0 <= rough <= detectors - 1 and tolerance < np.inf else None
    geometry = Geometry.of(1, angles, detectors, start, stated.beam.source)
    geometry = reversed_sense(geometry) if sense == "reverse" else geometry
    shows = False
    if geometry.source:
        found, shows = _fan(views, geometry, fixed_axis=center is not None, fixed_sense=bool(sense))
        if not (shows or sense) and (better := _sense_of(stated.others, found.geometry)):
            found, shows = replace(found, geometry=better), True
        geometry, rough, tolerance = found.geometry, found.geometry.center, found.axis_tolerance
        if center is None and span_of(geometry) < _SHORT_ARC and tolerance < np.inf:
            centred = as_it_is(views, replace(geometry, center=(detectors - 1) / 2))
            center = (
                None if beats(found.misfit, centred.misfit, SETTLED) else centred.geometry.center
            )
    if center is None:
        center = settle_center(rough, tolerance, detectors, notes)
    geometry = replace(geometry, center=center)
    misfit = views.misfit(geometry)
    return Settled(geometry, misfit, misfit, notes, (_OFFSET,) * (offset is not None), shows)


def _fan(views: Views, geometry: Geometry, fixed_axis: bool, fixed_sense: bool) -> tuple[Fit, bool]:
    """The better sense of rotation with its axis, and whether the data shows it."""

    def placed(start: Geometry) -> Fit:
        return as_it_is(views, start) if fixed_axis else fit(views, start, ["axis"])

    forward = placed(geometry)
    if fixed_sense:
        return forward, False
    backward = placed(reversed_sense(geometry))
    factor = _sense_margin(geometry)
    if beats(backward.misfit, forward.misfit, factor):
        return backward, True
    return forward, beats(forward.misfit, backward.misfit, factor)


def _sense_of(rows: tuple[Views, ...], geometry: Geometry) -> Geometry | None:
    """The one that some of these rows show, if none shows the other."""
    senses, shown = (geometry, reversed_sense(geometry)), set()
    for row in rows:
        misfits = [row.misfit(sense) for sense in senses]
        shown |= {i for i in (0, 1) if beats(misfits[i], misfits[1 - i], _sense_margin(geometry))}
    return senses[shown.pop()] if len(shown) == 1 else None


def _sense_margin(geometry: Geometry) -> float:
    return SETTLED if span_of(geometry) < _SHORT_ARC else _SENSE_SHOWS


def _by_its_overlap(views: Views, settled: Settled, stated: Stated) -> Settled:
    """The sense of a fan, or a fan that was not stated, where the axis is to one side."""
    geometry, overlap = settled.geometry, Overlap(views.sinogram, settled.geometry)
    if geometry.source and not stated.options.sense:
        own, other = (overlap.mismatch(sign * geometry.curvature) for sign in (1, -1))
        if max(own, other) > _SENSE_SHOWS * min(own, other):
            geometry = reversed_sense(geometry) if other < own else geometry
            settled = replace(settled, sense_shows=True)
    better, gain = Overlap(views.sinogram, geometry).best_fan()
    if gain > SETTLED and not (stated.beam.stated or stated.options.sense):
        geometry = better
        settled = replace(settled, corrections=(*settled.corrections, "fitted"), sense_shows=True)
    elif gain > SUGGESTED:
        settled.notes.warn(_advice(better, geometry, ("fan",), gain, stated))
    if geometry is settled.geometry:
        return settled
    misfit = views.misfit(geometry)
    return replace(settled, geometry=geometry, misfit=misfit, least=misfit)


def _tested(views: Views, settled: Settled, stated: Stated) -> Settled:
    """Make the change that the data settles, unless it goes against what was stated."""
    suspect = find_suspect(views, settled.geometry)
    found, causes = suspect.found, suspect.causes
    settled.least = min(found.misfit, settled.misfit, key=lambda misfit: misfit.level)
    if not beats(found.misfit, settled.misfit, SUGGESTED):
        return settled
    moved = abs(found.geometry.center - settled.geometry.center) > 1 or not causes
    overruled = (
        ("fan" in causes and (stated.beam.stated or stated.options.sense))
        or (stated.options.sense and _turned(found.geometry, settled.geometry))
        or ("span" in causes and stated.angles is not None)
        or (moved and stated.center is not None)
    )
    if overruled or not beats(found.misfit, settled.misfit, SETTLED):
        if moved or causes:
            gain = settled.misfit.level / found.misfit.level
            named = (*causes, "axis") if moved else causes
            settled.notes.warn(_advice(found.geometry, settled.geometry, named, gain, stated))
        return settled
    notes, geometry = Notes(), found.geometry
    if "span" in causes:
        geometry = _whole_turn(views, found, stated) or geometry
        if geometry is found.geometry:
            notes.warn(_GUESSED.format(": they are spread over the arc that fits best"))
    center = stated.center
    if center is None:
        center = settle_center(geometry.center, found.axis_tolerance, geometry.detectors, notes)
    geometry = replace(geometry, center=center)
    misfit = views.misfit(geometry)
    return Settled(geometry, misfit, misfit, notes, ("fitted",), geometry.source is not None)


def _whole_turn(views: Views, found: Fit, stated: Stated) -> Geometry | None:
    """The fit as a half or a full turn, with or without its end, if that is as good."""
    step = np.ptp(found.geometry.angles) / np.ptp(stated.places)
    for turn in (np.pi, 2 * np.pi):
        for steps in (stated.total, stated.total - 1):
            if abs((factor := turn / steps / step) - 1) < _NEAR_A_TURN:
                tried = as_it_is(views, stretched(found.geometry, factor))
                if not beats(found.misfit, tried.misfit, _SENSE_SHOWS):
                    return tried.geometry
    return None


def _turned(one: Geometry, other: Geometry) -> bool:
    return bool(np.dot(np.diff(one.angles), np.diff(other.angles)) < 0)


def _advice(
    better: Geometry, before: Geometry, causes: tuple[Unknown, ...], gain: float, stated: Stated
) -> str:
    bin, changes = stated.options.bin or 1, []
    parallel = "fan" in causes and before.source and np.ptp(better.fan_angles()) < _NO_FAN
    if parallel:
        changes.append("as a parallel beam (--source-to-axis inf)")
    elif "fan" in causes and better.source:
        source = better.source * bin
        changes.append(f"as a fan beam from {source:.4g} detector widths (--source-to-axis)")
    if _turned(better, before) and not parallel:
        changes.append("in the other sense of rotation (--sense)")
    if "span" in causes:
        changes.append(f"over about {np.rad2deg(span_of(better)):.0f}° (--angles)")
    if "axis" in causes:
        changes.append(f"with the axis at {stated.options.unbinned(better.center):.1f} (--center)")
    return f"The views agree {gain:.1f} times better {' and '.join(changes)}."

"""The ways in which a scan can be read, each scored by how well its views then agree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.redundancy import is_offset
from svct_tools.scan.agreement import Views
from svct_tools.scan.angles import Angles
from svct_tools.scan.beam import Beam
from svct_tools.scan.judge import UNLIKELY, UNUSUAL, USUAL, winners
from svct_tools.scan.measures import cut_ends, shifted
from svct_tools.scan.options import ScanOptions, Values
from svct_tools.scan.settling.axis import guess_axis
from svct_tools.scan.settling.drift import fit_drift
from svct_tools.scan.settling.fitting import Fit, fit, reversed_direction, span_of, stretched

SHORT_ARC = np.deg2rad(150)
"""On less, small faults in the data can pass for another axis or direction of rotation."""
_DOUBTS = {"direction": UNUSUAL, "axis": 2.0, "fan": 2.0, "curve": 1.5, "span": 2.3, "drift": 2.5}
"""Of a reading that differs in this way from what is stated or usual."""
_SIGMAS, _SYSTEMATIC_MARGIN = 2, 1.3
"""A clear lead is beyond chance. If more than noise is left, it is also beyond this factor."""
_VALUES_MARGIN = 1.15
"""Other values have the same noise, but weigh it otherwise."""
_PRESUMED = 2
"""Degrees of freedom at the level of the noise, so that an untestable reading is not the best."""
_HOPELESS = 3
"""A reading that is this many times worse than the best is not worth a fit of its axis."""
_SPANS = np.deg2rad([60, 90, 120, 150, 180, 220, 270, 315, 360])
_NEAR_AN_END = 0.3
"""Of the detector. An axis so near an end leaves an overlap too narrow for the general test."""
_MIN_VIEWS_FOR_DRIFT = 6
_SAME_IMAGE = 0.03
"""Readings give about the same image if their sinograms differ by less than this share."""


@dataclass(frozen=True, eq=False)
class Reading:
    """What the values are, and their geometry.

    `start` is the geometry before any fit, and `stated` names what the user or the file has fixed.
    """

    values: Values
    values_doubt: float
    views: Views
    angles: Angles
    start: Geometry
    fit: Fit
    stated: frozenset[str]
    shifts: np.ndarray | None = None

    @cached_property
    def changes(self) -> set[str]:
        """The ways in which the fitted geometry differs from the one at the start."""
        start, found = self.start, self.fit.geometry
        changed = {
            "direction": np.dot(np.diff(start.angles), np.diff(found.angles)) < 0,
            "axis": "axis" in self.stated and found.center != start.center,
            "fan": found.source != start.source,
            "curve": found.curved != start.curved,
            "span": not np.isclose(span_of(found), span_of(start)),
            "drift": self.shifts is not None,
        }
        return {name for name, differs in changed.items() if differs}

    @property
    def doubt(self) -> float:
        """That of the geometry."""
        doubts = [_DOUBTS[name] for name in self.changes]
        if "direction" in self.changes and span_of(self.start) < SHORT_ARC:
            doubts.append(UNLIKELY)
        of_changes = max(doubts, default=USUAL) * UNUSUAL ** len(doubts[1:])
        return self.angles.doubt * of_changes

    @property
    def disagreement(self) -> float:
        """Relative to how much the views vary, so that values of different kinds compare."""
        level, freedom = self.fit.misfit.level, self.fit.misfit.freedom
        variance = np.average([level**2, self.views.noise**2], weights=[freedom, _PRESUMED])
        return float(np.sqrt(variance) / self.views.variation)

    def chance(self, sigmas: float) -> float:
        return replace(self.fit.misfit, freedom=self.fit.misfit.freedom + _PRESUMED).chance(sigmas)

    @property
    def allowed(self) -> bool:
        return not self.changes & self.stated

    @property
    def contradicts(self) -> bool:
        return self.views.contradict(self.fit.misfit)

    def refitted(self, geometry: Geometry, *unknowns: str) -> "Reading":
        """With these unknowns fitted, and the axis too unless it is stated."""
        return replace(self, fit=fit(self.views, geometry, {"axis"} - self.stated | {*unknowns}))


def margin(best: Reading, other: Reading) -> float:
    """The factor by which one reading has to beat another, to be clearly better."""
    alike = best.values == other.values
    chance = max(each.chance(_SIGMAS if alike else 1) for each in (best, other))
    return max(chance, _SYSTEMATIC_MARGIN if best.contradicts else 1 if alike else _VALUES_MARGIN)


def best_of(readings: Sequence[Reading]) -> list[Reading]:
    """The winners. The first is the most usual one that fits about as well as any of them.

    Each kind of values competes in its own best geometry, so that only its own doubt counts.
    """
    tied, leaders = {}, {}
    for values in dict.fromkeys(reading.values for reading in readings):
        scored = {
            each: (each.disagreement, each.doubt) for each in readings if each.values == values
        }
        found = winners(scored, margin)
        best = min(found, key=lambda each: each.disagreement)
        tied[values] = sorted(
            found, key=lambda each: each.disagreement > best.disagreement * best.chance(1)
        )
        # Any views agree more easily if much of the object is unseen.
        leaders[best] = (
            best.disagreement,
            best.values_doubt * (UNLIKELY if best.views.wide else USUAL),
        )
    return [each for leader in winners(leaders, margin) for each in tied[leader.values]]


def best_allowed(readings: Sequence[Reading], align: bool | None) -> list[Reading]:
    """The winners among those that go against nothing that is stated."""
    allowed, rival = [each for each in readings if each.allowed], best_of(readings)[0]
    if align and (asked := [each for each in allowed if "drift" in each.changes]):
        return best_of(asked)
    # Another repair must not cover up what a wrong statement causes.
    excused = {"direction", *rival.changes}
    return best_of([each for each in allowed if rival.allowed or each.changes <= excused])


def score_readings(
    sinograms: Mapping[Values, tuple[Views, float]],
    angles: Sequence[Angles],
    beam: Beam,
    options: ScanOptions,
    repair: bool,
) -> list[Reading]:
    """Each kind of values, with its doubt, at each list of angles.

    With `repair`, more of the geometry is fitted if the views contradict the best of those.
    """
    readings = [
        reading
        for values, (views, doubt) in sinograms.items()
        for each in angles
        for reading in _plain(values, views, doubt, each, beam, options)
    ]
    # Opposite views that match near an end of the detector leave no doubt of a full turn.
    readings = [each for each in readings if each.views.offset] or readings
    hopeless = _HOPELESS * best_of(readings)[0].disagreement
    for index, reading in enumerate(readings):
        if reading.disagreement < hopeless or reading.views.wide:
            readings[index] = reading.refitted(reading.fit.geometry)
    tied = best_of(readings)
    if options.align or (repair and tied[0].contradicts):
        for values in dict.fromkeys(each.values for each in tied):
            readings += _repaired([each for each in readings if each.values == values], options)
    return readings


def _plain(
    values: Values, views: Views, doubt: float, angles: Angles, beam: Beam, options: ScanOptions
) -> Iterator[Reading]:
    """With a first guess at the axis. A parallel beam fits both directions of rotation alike."""
    detectors, center = views.whole.shape[1], options.center
    radians = -angles.radians if options.sense == "reverse" else angles.radians
    axis = guess_axis(views, radians) if center is None else options.binned(center)
    start = Geometry.of(1, radians, detectors, axis, beam.source, curved=beam.curved)
    gaps = np.array([start.center, detectors - 1 - start.center])
    if is_offset(start) and cut_ends(views.sinogram)[gaps < _NEAR_AN_END * detectors].any():
        views = replace(views, offset=True)
    known = {"axis": center is not None, "direction": options.sense, "fan": beam.stated}
    known |= {"curve": options.curved is not None, "span": not angles.guessed}
    stated = frozenset(name for name in known if known[name])
    for geometry in _either_direction(start):
        yield Reading(values, doubt, views, angles, start, fit(views, geometry, ()), stated)


def _either_direction(geometry: Geometry) -> list[Geometry]:
    return [geometry, reversed_direction(geometry)] if geometry.source else [geometry]


def _repaired(plain: list[Reading], options: ScanOptions) -> Iterator[Reading]:
    """With more of the geometry fitted: a stated axis, a fan, its curve, the span, or drift."""
    best, *others = sorted(plain, key=lambda each: each.disagreement * each.doubt)
    geometry = best.fit.geometry
    if "axis" in best.stated:
        yield best.refitted(geometry, "axis")
    if geometry.source:
        yield best.refitted(replace(geometry, curved=not geometry.curved))
    second = [each for each in others if each.angles is not best.angles and each.angles.guessed]
    fans = [each.refitted(each.fit.geometry, "fan") for each in (best, *second[:1])]
    yield from fans
    if best.views.offset:
        return
    if all(fan.contradicts for fan in fans):
        yield (spanned := best.refitted(_best_span(best), "span"))
        if spanned.contradicts:
            yield spanned.refitted(spanned.fit.geometry, "span", "fan")
    if options.align is not False and len(best.views.usable) >= _MIN_VIEWS_FOR_DRIFT:
        for reading in plain:
            found, shifts = fit_drift(reading.views, reading.fit.geometry, "axis" in reading.stated)
            yield replace(reading, fit=found, shifts=shifts)


def _best_span(reading: Reading) -> Geometry:
    """The axis and the direction were fitted to a span that may be wrong, so each gets its own."""
    tried = [geometry := reading.fit.geometry]
    for span in _SPANS if span_of(geometry) else ():
        other = stretched(geometry, span / span_of(geometry))
        axis = (
            None if "axis" in reading.stated else guess_axis(reading.views, np.array(other.angles))
        )
        tried += _either_direction(other if axis is None else replace(other, center=axis))
    return min(tried, key=lambda other: reading.views.misfit(other).level)


def same_image(one: Reading, other: Reading) -> bool:
    """Whether two readings give about the same image, apart from a turn or a mirroring."""
    if one.values != other.values:
        return False
    shifts = 0 if one.shifts is None else one.shifts
    views = replace(one.views, whole=shifted(one.views.whole, shifts))
    first, second = (np.array(each.fit.geometry.angles)[views.usable] for each in (one, other))
    first, second = first - first.mean(), second - second.mean()
    second *= np.sign(first @ second) or 1
    order, width = np.argsort(second), 1 + views.whole.shape[1] // 32
    smooth = ndimage.uniform_filter1d(views.sinogram, width)
    moved = np.transpose([np.interp(first, second[order], line[order]) for line in smooth.T])
    difference = np.mean((moved - smooth) ** 2) - 2 * views.noise**2 / width
    return bool(difference < _SAME_IMAGE**2 * np.mean(smooth**2))

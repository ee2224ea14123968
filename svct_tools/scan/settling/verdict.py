"""What follows from the test: a refusal, or the geometry with its findings."""

from dataclasses import replace

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.beam import Beam
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.judge import UNLIKELY, UNUSUAL, USUAL
from svct_tools.scan.measures import has_mass
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.settling.axis import centroid_orbit
from svct_tools.scan.settling.fitting import reversed_direction, span_of
from svct_tools.scan.settling.readings import SHORT_ARC, Reading, best_of, margin, same_image
from svct_tools.scan.stack import Stack

MAX_UNEXPLAINED, _MAX_IF_GUESSED = 0.03, 0.01
"""Of the peak. A larger misfit is no noise, but a fault of the model."""
_VAGUE_AXIS, _VAGUE_SHARE = 2, 0.01
"""A tolerance past both, in pixels and of half the detector, shows in the image."""
_MIN_TOLERANCE = 0.1
"""In pixels. Sampling alone moves an estimate of the axis so far."""
_MIN_VIEWS = 5
_OVERHANG = 0.02
"""Of the peak: the misfit that an object may cause by passing the detector's ends."""
_NO_FAN = np.deg2rad(1)


def require_winner(tied: list[Reading], name: str) -> None:
    """Stop if the data cannot tell these readings apart, and the image depends on the choice."""
    best = tied[0]
    if other := next((each for each in tied if each.values != best.values), None):
        raise SvctError(
            f"The views of {name} agree as well if it holds {best.values} as if it holds "
            f"{other.values}, and the images differ. Give --values {best.values} or {other.values}."
        )
    if other := next((each for each in tied[1:] if not same_image(best, each)), None):
        raise SvctError(
            f"The views of {name} agree as well with {best.angles.name} as with "
            f"{other.angles.name}, and the images differ. Give --angles."
        )
    if best.angles.guessed and 1 < len(best.views.usable) < _MIN_VIEWS:
        raise SvctError(
            f"{name} states no angles, and has too few views to show them. Give --angles."
        )
    if best.angles.guessed and unexplained(best) > MAX_UNEXPLAINED:
        raise SvctError(
            f"{name} states no angles, and at any evenly spaced ones its views contradict each "
            f"other by {unexplained(best):.0%} of their peak. Give --angles."
        )


def conclude(
    best: Reading, readings: list[Reading], stack: Stack, beam: Beam, options: ScanOptions
) -> tuple[Geometry, Found]:
    """`readings` are all that were tried, even those that go against what is stated."""
    geometry, found = with_axis(best, options)
    if geometry.source or options.sense:
        geometry, direction = _with_direction(best, geometry, stack, options)
        found += [*describe_beam(geometry, beam, options), direction]
    found = describe_angles(best, options) + found + describe_alignment(stack, options)
    rival = best_of(readings)[0]
    evened = [replace(r, values_doubt=USUAL) if r.values_doubt == UNUSUAL else r for r in readings]
    if best_of(evened)[-1].values != rival.values:
        found.append(
            "The values fall deeply and stay above zero, as counts do. But the views agree as well "
            "if they are a negative object on a constant. If they are, give --values integrals."
        )
    if not stack.planar:
        found.append(
            "No row that is level with the source shows the object. So the geometry is not tested, "
            "and the noise leaves out any contradiction between views."
        )
    elif rival.changes - best.changes and rival.disagreement < best.disagreement:
        found.append(_advice(best, rival, options))
    elif unexplained(best) > MAX_UNEXPLAINED:
        found.append(
            f"The views contradict each other by {unexplained(best):.0%} of their peak, and no "
            "other axis, beam or arc explains that. The object may have moved or changed, or the "
            "detector may not respond linearly. The error bars do not cover this."
        )
    return geometry, found


def unexplained(reading: Reading) -> float:
    views, misfit = reading.views, reading.fit.misfit
    share = misfit.beyond(views.noise) / views.peak if reading.contradicts else 0
    return share - _OVERHANG * views.truncated


def with_axis(best: Reading, options: ScanOptions) -> tuple[Geometry, Found]:
    """The fitted axis, or the middle of the detector if the views do not tell the two apart."""
    geometry, views, tolerance = best.fit.geometry, best.views, best.fit.axis_tolerance
    middle, center, doubts = (geometry.detectors - 1) / 2, geometry.center, Found()
    is_short = span_of(geometry) < SHORT_ARC
    if not views.truncated and has_mass(views.sinogram):
        angles = np.array(geometry.angles)[views.usable]
        tolerance = min(tolerance, centroid_orbit(views.sinogram, angles)[2])
    if options.center is None:
        if np.isinf(tolerance):
            doubts += ["The views cannot place the axis, so the middle is assumed. Check --center."]
        elif tolerance > max(_VAGUE_AXIS, _VAGUE_SHARE * middle) and not is_short:
            within = f"{options.unbinned(center):.1f} ± {tolerance * (options.bin or 1):.1f}"
            doubts += [f"The views place the axis only to {within}. Check --center."]
        if best.shifts is None and (views.wide or (is_short and geometry.source)):
            centred = views.misfit(replace(geometry, center=middle))
            tolerance = np.inf if centred.level < UNLIKELY * best.fit.misfit.level else tolerance
        center = middle if abs(center - middle) <= tolerance + _MIN_TOLERANCE else round(center, 2)
    place, off = options.unbinned(center), (center - middle) * (options.bin or 1)
    text = f"Axis of rotation: pixel {place:g}, {f'{off:+.2f} from ' if off else ''}the middle"
    finding = Finding("center", place, text, "--center", options.center is not None)
    return replace(geometry, center=center), [finding, *doubts]


def _with_direction(
    best: Reading, geometry: Geometry, stack: Stack, options: ScanOptions
) -> tuple[Geometry, Finding]:
    """Where the level row is round, the rows above and below may show the direction of rotation."""
    shows, turned = True, reversed_direction(geometry)
    if not options.sense and not best.changes & {"fan", "drift"}:
        other = best.refitted(turned)
        shows = other.disagreement > best.disagreement * margin(best, other)
    if not shows and stack.rows.source_row is not None:
        outer = replace(best, views=stack.views(*stack.probes.values()), stated=frozenset({"axis"}))
        own, other = outer.refitted(geometry), outer.refitted(turned)
        better, worse = sorted((own, other), key=lambda reading: reading.disagreement)
        if shows := worse.disagreement > better.disagreement * margin(better, worse):
            geometry = better.fit.geometry
    sense = "reverse" if np.diff(geometry.angles) @ np.diff(best.angles.radians) < 0 else "forward"
    text = f"Direction of rotation: {sense}{'' if shows else ', as the views do not show it'}"
    return geometry, Finding("sense", sense, text, "--sense", options.sense is not None)


def describe_angles(best: Reading, options: ScanOptions) -> Found:
    angles, fitted = best.angles, "span" in best.changes
    radians = np.abs(best.fit.geometry.angles) if fitted else angles.radians
    first, last = (float(np.rad2deg(end)) + 0 for end in (radians.min(), radians.max()))
    source = ", evenly spaced" if angles.guessed else "" if angles.given else f", in {angles.name}"
    text = f"Angles: {len(radians)} from {first:.4g}° to {last:.4g}°{source}"
    value = {"count": len(radians), "first_degrees": first, "last_degrees": last}
    found: Found = [Finding("angles", value, text, "--angles", angles.given)]
    if angles.unit:
        text = f"Angle unit: {angles.unit}"
        found.append(Finding("angle_unit", angles.unit, text, "--angle-unit", angles.unit_given))
        found += filter(None, [angles.warning])
    elif fitted or unexplained(best) > _MAX_IF_GUESSED:
        found.append(
            "No angles are stated, and neither a half nor a full turn fits the views well. They "
            "are spread over the arc that fits best, from 0°. If you know them, give --angles."
        )
    return found


def describe_beam(geometry: Geometry, beam: Beam, options: ScanOptions) -> Found:
    """Lengths are in the file's own pixels, as the options take them."""
    if not geometry.source:
        return []
    fan, source = np.rad2deg(np.ptp(geometry.fan_angles())), geometry.source * (options.bin or 1)
    text = f"Beam: a fan of {fan:.3g}°, from {source:.5g} pixel widths"
    found: Found = [Finding("source", source, text, "--source-to-axis", beam.stated)]
    if geometry.curved:
        text = "Detector: curved, with its pixels at equal angles"
        found.append(Finding("curved", True, text, "--curved", beam.curved))
    return found


def describe_alignment(stack: Stack, options: ScanOptions) -> Found:
    at, found = stack.alignment, Found()
    most = [float(np.abs(shifts).max()) for shifts in (at.across, at.along)]
    if any(most):
        text = "Drift: the views are shifted by up to {:.3g} pixels and {:.3g} rows".format(*most)
        found.append(Finding("shifts", most, text, "--no-align"))
    if at.slope:
        degrees = round(float(np.rad2deg(stack.tilt)), 3)
        text = f"Axis tilt: {degrees:g}°, about row {at.pivot:.4g}"
        found.append(Finding("lean", degrees, text, "--lean", options.lean is not None))
    if options.bin:
        text = f"Binning: {options.bin} pixels by {stack.rows.height} rows"
        found.append(Finding("bin", options.bin, text.replace(" by 1 rows", ""), "--bin", True))
    return found


def _advice(best: Reading, rival: Reading, options: ScanOptions) -> str:
    """What is stated is kept, and the warning says what would fit better."""
    better, changes = rival.fit.geometry, rival.changes - best.changes
    source = (better.source or 0) * (options.bin or 1)
    texts = {
        "fan": f"as a fan beam from {source:.4g} pixel widths (--source-to-axis)",
        "curve": "on a curved detector (--curved)" if better.curved else "on a flat detector",
        "direction": "in the other direction of rotation (--sense)",
        "span": f"over about {np.rad2deg(span_of(better)):.0f}° (--angles)",
        "axis": f"with the axis at {options.unbinned(better.center):.1f} (--center)",
        "drift": "once each is shifted (--align)",
    }
    if "fan" in changes and np.ptp(better.fan_angles()) < _NO_FAN:
        texts["fan"] = "as a parallel beam (--source-to-axis inf)"
        changes -= {"direction", "curve"}
    ways = " and ".join(text for name, text in texts.items() if name in changes)
    return f"The views agree {best.disagreement / rival.disagreement:.1f} times better {ways}."

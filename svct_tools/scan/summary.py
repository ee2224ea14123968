"""The lines and warnings that tell the user what was found in a scan."""

import numpy as np

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.alignment import Alignment
from svct_tools.scan.findings import Notes
from svct_tools.scan.geometry import Settled, Stated
from svct_tools.scan.measures import peak
from svct_tools.scan.misfit import Misfit, Views
from svct_tools.scan.noise import Noise
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.slices import Slice, SliceReader
from svct_tools.scan.stack import Stack
from svct_tools.scan.values import ends_are_level, looks_like_deflections

_VALUES = {"integrals": "line integrals", "transmission": "transmission, 1 in air"}
_MOST_LISTED = 8
_MOST_DEAD = 0.1
"""A larger share of dead readings points to misread values rather than to a bad detector."""
_MOST_CORRELATED, _MOST_UNEXPLAINED = 0.04, 0.03
"""Of the peak. More correlated noise, or a larger misfit, is no noise but a fault of the model."""


def note_angles(angles: np.ndarray, notes: Notes, *, given: bool) -> None:
    first, last = (float(np.rad2deg(end)) + 0 for end in (angles.min(), angles.max()))
    spacing = "" if given else ", evenly spaced"
    text = f"Angles: {len(angles)} from {first:.4g}° to {last:.4g}°{spacing}"
    value = {"count": len(angles), "first_degrees": first, "last_degrees": last}
    notes.add("angles", value, text, "--angles", given=given)


def note_values(reader: SliceReader, probes: list[Slice], notes: Notes) -> None:
    raw, sinograms = reader.raw, [probe.sinogram for probe in probes]
    if reader.values != "counts":
        text = _VALUES.get(reader.values, reader.values)
    elif raw.flats is not None:
        text = "counts, corrected by the flats" + ("" if raw.darks is None else " and darks")
    else:
        beam = np.mean([probe.beam[0] for probe in probes])
        text = f"counts with no flats; the detector's edges give an open beam of {beam:.4g}"
        if not all(map(ends_are_level, sinograms)):
            notes.warn(
                "The object may be wider than the detector, whose edges then miss the open beam. "
                "Divide by the open beam and give --values transmission."
            )
    given = reader.options.values is not None or raw.flats is not None
    notes.add("values", reader.values, f"Values: {text}", "--values", given=given)
    if reader.options.values is None and all(map(looks_like_deflections, sinograms)):
        notes.warn(
            "Every view sums to zero, as a derivative along the detector does. If it is one, "
            "give --values deflections."
        )


def note_corrections(probes: list[Slice], options: ScanOptions, notes: Notes) -> None:
    columns = [probe.dead.all(axis=0) for probe in probes]
    dead = np.flatnonzero(np.any(columns, axis=0)).tolist()
    others = sum(int(p.dead[:, ~column].sum()) for p, column in zip(probes, columns, strict=True))
    text = ", ".join(map(str, dead[:_MOST_LISTED])) or "none"
    if len(dead) > _MOST_LISTED:
        text += f" and {len(dead) - _MOST_LISTED} more"
    if others:
        text += f"; other unusable readings: {others}"
    notes.add("dead", dead, f"Dead detectors: {text}", "--dead", given=options.dead is not None)
    lost = np.mean([probe.dead for probe in probes])
    if lost > _MOST_DEAD:
        notes.warn(f"{lost:.0%} of the readings are left out as dead. Check --values and --dead.")

    stripes = float(np.abs([probe.stripes for probe in probes]).max())
    levels = np.concatenate([probe.background for probe in probes])
    nothing = "kept" if options.keep_stripes else "none found"
    text = f"removed, up to {stripes:.2g}" if stripes else nothing
    notes.add("stripes", stripes, f"Stripes: {text}", "--keep-stripes", given=options.keep_stripes)
    span = " to ".join(dict.fromkeys(f"{end:.2g}" for end in (levels.min(), levels.max())))
    text = "Offset in air: " + (f"removed, {span}" if levels.any() else nothing)
    notes.add(
        "background", float(levels.mean()), text, "--keep-stripes", given=options.keep_stripes
    )


def note_noise(noise: Noise, probes: list[Slice], notes: Notes, *, given: bool) -> float:
    """Report the noise, and return its root mean square."""
    sigma = np.concatenate([noise.sigma(probe.shade)[~probe.dead] for probe in probes])
    typical = noise.white if given else float(np.sqrt(np.mean(sigma**2)))
    text = f"Noise: {typical:.3g}"
    if noise.growth:
        text += f", from {sigma.min():.2g} in air to {sigma.max():.2g} behind the object"
    if noise.correlated:
        text += f", including {noise.correlated:.2g} that is correlated"
    notes.add("sigma_y", typical, text, "--sigma-y", given=given)
    return typical


def note_unexplained(
    noise: Noise, probes: list[Slice], views: Views, misfit: Misfit, notes: Notes
) -> None:
    correlated = noise.correlated / max(peak(probe.sinogram) for probe in probes)
    unexplained = misfit.smooth_error(views.noise) / views.peak
    if correlated > _MOST_CORRELATED or unexplained > _MOST_UNEXPLAINED:
        notes.warn(
            f"The views contradict each other by {max(correlated, unexplained):.0%} of their peak. "
            "The image is then wrong in ways that the error bars do not cover, whatever NMC and "
            "--check say. Check --angles, --center, --source-to-axis and --values."
        )


def note_geometry(geometry: Geometry, settled: Settled, stated: Stated, notes: Notes) -> None:
    """Lengths are given in the file's own detectors, as the options take them."""
    bin, options = stated.options.bin or 1, stated.options
    center, middle = options.unbinned(geometry.center), (geometry.detectors * bin - 1) / 2
    place = "the middle" if center == middle else f"{center - middle:+.2f} from the middle"
    text = f"Axis of rotation: detector {center:g}, {place}"
    notes.add("center", center, text, "--center", given=options.center is not None)
    if geometry.source:
        fan = np.rad2deg(np.ptp(geometry.fan_angles()))
        text = f"Beam: a fan of {fan:.3g}°, from {geometry.source * bin:.5g} detector widths"
        given = stated.beam.stated
        notes.add("source", geometry.source * bin, text, "--source-to-axis", given=given)
    if geometry.source or options.sense:
        sense = "reverse" if settled.reversed else "forward"
        unseen = "" if options.sense or settled.sense_shows else ", as the views do not show it"
        text = f"Sense of rotation: {sense}{unseen}"
        notes.add("sense", sense, text, "--sense", given=options.sense is not None)


def note_stack(stack: Stack, notes: Notes) -> None:
    options, alignment = stack.reader.options, stack.alignment or Alignment()
    if np.any(alignment.across) or np.any(alignment.along):
        most = [float(np.abs(shifts).max()) for shifts in (alignment.across, alignment.along)]
        text = "Views: shifted back by up to {:.3g} detectors and {:.3g} rows".format(*most)
        notes.add("shifts", most, text, "--no-align", given=False)
    if alignment.lean:
        lean = round(float(np.rad2deg(np.arctan(alignment.lean))), 3)
        text = f"Lean of the axis: {lean:g}°, set upright about row {alignment.pivot[0]:.4g}"
        notes.add("lean", lean, text, "--lean", given=options.lean is not None)
    if stack.hardening:
        text = f"Beam hardening: {','.join(f'{a:g}' for a in stack.hardening)}"
        given = options.hardening != "auto"
        notes.add("hardening", list(stack.hardening), text, "--hardening", given=given)
    if options.bin:
        text = f"Binning: {options.bin} detectors by {stack.rows_a_slice} rows"
        notes.add("bin", options.bin, text.replace(" by 1 rows", ""), "--bin", given=True)

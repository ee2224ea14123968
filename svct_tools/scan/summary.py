"""The lines and warnings that tell the user what was found in a scan."""

import numpy as np

from svct_tools.scan.findings import Notes
from svct_tools.scan.measures import is_truncated, peak
from svct_tools.scan.noise import Noise
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.slices import Slice, SliceReader
from svct_tools.scan.values import ends_are_level

_VALUES = {"integrals": "line integrals", "transmission": "transmission, 1 in air"}
_MOST_LISTED = 8
_MOSTLY_NEGATIVE = 2
"""Noise and phase contrast take the minimum below zero, but not to this multiple of the maximum."""
_MOST_DEAD = 0.1
"""A larger share of dead readings points to misread values rather than to a bad detector."""
_MOST_CORRELATED = 0.04
"""Of the peak. More correlated noise points to a wrong geometry."""


def note_angles(angles: np.ndarray, notes: Notes, *, given: bool) -> None:
    first, last = (float(np.rad2deg(end)) for end in (angles.min(), angles.max()))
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
    if any(map(is_truncated, sinograms)):
        notes.warn(
            "The object is wider than the detector in some views, so values near the rim of the "
            "image are unreliable."
        )
    if np.min(sinograms) < -_MOSTLY_NEGATIVE * np.max(sinograms):
        notes.warn(
            "The line integrals are mostly negative, but priors expect a positive object. "
            "Check --values, or change the data's sign."
        )


def note_corrections(probes: list[Slice], options: ScanOptions, notes: Notes) -> None:
    columns = [probe.dead.all(axis=0) for probe in probes]
    dead = np.flatnonzero(np.any(columns, axis=0)).tolist()
    others = sum(int(p.dead[:, ~column].sum()) for p, column in zip(probes, columns, strict=True))
    text = ", ".join(map(str, dead[:_MOST_LISTED])) or "none"
    if len(dead) > _MOST_LISTED:
        text += f" and {len(dead) - _MOST_LISTED} more"
    if others:
        text += f"; {others} other readings are unusable"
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
    if noise.correlated > _MOST_CORRELATED * max(peak(probe.sinogram) for probe in probes):
        notes.warn(
            "The views contradict each other, which is counted as noise. "
            "Check --angles, --center and --values."
        )
    return typical

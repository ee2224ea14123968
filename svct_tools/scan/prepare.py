"""From what a file holds to what a reconstruction needs."""

from dataclasses import replace

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.physics.geometry import Geometry
from svct_tools.scan import summary
from svct_tools.scan.angles import to_radians
from svct_tools.scan.beam import find_beam
from svct_tools.scan.cone import UNSTATED, UNTESTED, Rows, find_rows
from svct_tools.scan.drift import find_drift
from svct_tools.scan.exported import recorded_options
from svct_tools.scan.field import Field, find_field
from svct_tools.scan.findings import Notes
from svct_tools.scan.geometry import Settled, Stated, settle_geometry
from svct_tools.scan.layout import find_axes, read_plane, select, slices_of
from svct_tools.scan.lean import with_lean
from svct_tools.scan.noise import Noise, find_noise, find_white_noise
from svct_tools.scan.options import ScanOptions, Values
from svct_tools.scan.references import find_references
from svct_tools.scan.scale import find_scale
from svct_tools.scan.scan import Scan
from svct_tools.scan.slices import SliceReader
from svct_tools.scan.stack import Stack
from svct_tools.scan.values import (
    is_negative,
    looks_like_counts,
    looks_like_deflections,
    sits_on_a_constant,
)

_PROBES = 3
"""The number of slices that a stack's shared estimates come from."""
_SQUARE = 0.02


def prepare(raw: RawScan, options: ScanOptions) -> Scan:
    """Estimate whatever the file and the options leave open. Reads only a few slices."""
    given, options, notes = options, recorded_options(raw, options), Notes()
    record = raw.whole_record
    for option, value in (("--sigma-y", options.sigma_y), ("--scale", options.scale)):
        if value is not None and not 0 < value < np.inf:
            raise SvctError(f"{option} must be positive, not {value}. Leave it out to estimate it.")
    raw, options = find_references(raw, options, notes)
    beam = find_beam(raw, options)
    stack, slices, angles, rows = _open_stack(raw, options, beam.source, notes)
    views = stack.reader.views

    def settle(stack: Stack) -> tuple[Settled, Stated]:
        usable, total = stack.usable, stack.reader.size["v"]
        known = None if angles is None else angles[usable]
        tested = record is None and not looks_like_deflections(stack.total.sinogram)
        tilted = tuple(map(stack.views_of, stack.probes.values())) if rows else ()
        tested &= bool(stack.planar)
        stated = Stated(known, views[usable], total, beam, options, tested, tilted)
        return settle_geometry(stack.total, stated), stated

    settled, stated = settle(stack)
    may_drift = stated.tested or options.align
    if may_drift and (alignment := find_drift(stack, settled, stated, notes)):
        settled, stated = settle(stack := replace(stack, alignment=alignment))
    if alignment := with_lean(stack, settled.geometry, stated, notes):
        settled, stated = settle(stack := replace(stack, alignment=alignment))
    geometry = settled.of_all(views if angles is None else angles, stack.usable)
    notes.warnings += settled.notes.warnings
    notes.corrections.update(settled.corrections)
    if angles is None:
        summary.note_angles(np.abs(geometry.angles), notes, given=False)
    summary.note_geometry(geometry, settled, stated, notes)

    field = find_field(stack, geometry, notes)
    if record:
        size = (record.get("size") or stack.reader.size["d"]) // (options.bin or 1)
        field = Field(size, (record.get("field") or 0) // (options.bin or 1) or size)
    geometry = replace(geometry, size=field.size)
    if options.hardening == "auto":
        stack = replace(stack, hardening=_hardening(stack, settled.geometry, field))
    summary.note_stack(stack, notes)
    probes = list(stack.probes.values())
    noise = _noise(stack, given, geometry)
    sigma_y = summary.note_noise(noise, probes, notes, given=options.sigma_y is not None)
    if record is None and stack.planar:
        summary.note_unexplained(noise, probes, stack.total, settled.misfit, notes)
    elif record is None:
        notes.warn(UNTESTED)
    if not beam.stated and find_rows(raw, options, stack.reader.size, geometry.source, Notes()):
        notes.warn(UNSTATED)
    scale = _scale(stack, geometry, notes)
    if given.scale is None and record:
        # Whether a prior may round the scale depends on how it was first found.
        was_given = (record.get("findings") or {}).get("scale", {}).get("given", True)
        notes.findings[-1] = replace(notes.findings[-1], given=was_given)
    negative = is_negative(stack.total.sinogram)
    if negative:
        notes.add("sign", -1, "Sign: the object is negative, and stays so", "--values", given=False)
    notes.correct("negative", negative)
    notes.correct("aligned", stack.alignment is not None)
    notes.correct("widened", record is None and field.whole > geometry.detectors)
    for probe in probes:
        notes.corrections |= probe.corrections
    found = geometry, field.whole, slices, sigma_y, scale, negative, beam.spacing
    return Scan(*found, notes, stack, noise, rows)


def _open_stack(
    raw: RawScan, options: ScanOptions, source: float | None, notes: Notes
) -> tuple[Stack, np.ndarray, np.ndarray | None, Rows | None]:
    """Also the first row of each chosen slice, and the chosen views' angles if they are stated."""
    axes = find_axes(raw, options, notes)
    size = {"s": 1} | dict(zip(axes, raw.data.shape, strict=True))
    slices, rows_a_slice = slices_of(options, size)
    if cone := find_rows(raw, options, size, source, notes):
        slices, rows_a_slice = cone.slices, cone.bin
    if len(slices) > 1 and abs((aspect := raw.lengths.aspect) - 1) > _SQUARE:
        notes.warn(
            f"The rows of {raw.name} are {aspect:.3g} times as far apart as its columns, and svct "
            "takes them to be square. Lengths along the axis, and volumes, are off by that factor."
        )
    views = select(options.views, size["v"], "--views")
    readings = _probe_readings(raw, axes, slices, views)
    first = next(iter(readings.values()))

    angles = _stated_angles(raw, options, views, size["v"], notes)
    # Repeated angles are ordered by their data, so that the file's order never matters.
    order = np.lexsort([np.nansum(first, axis=1), views if angles is None else angles])
    if raw.whole_record and angles is not None:
        order = np.arange(len(views))  # as its store has them
    reader = SliceReader(raw, axes, views[order], _values(raw, options, readings, notes), options)
    hardening = options.hardening if isinstance(options.hardening, tuple) else ()
    level = cone.level if cone else None
    stack = Stack(reader, tuple(readings), rows_a_slice, hardening=hardening, level=level)
    stack.check_hardening()
    if not stack.probes:
        raise SvctError(
            f"Read as {reader.values}, {raw.name} shows no object in most views. "
            "Check --values and --dead, and any flats and darks."
        )
    summary.note_values(reader, stack.outlines, notes)
    rows = [row for index in stack.probes if (row := stack.row(index))]
    summary.note_corrections(rows, options, notes)
    return stack, slices, None if angles is None else angles[order], cone


def _probe_readings(
    raw: RawScan, axes: str, slices: np.ndarray, views: np.ndarray
) -> dict[int, np.ndarray]:
    """A few slices spread through the stack, by index, without the blank ones."""
    spaced = ((np.arange(_PROBES) + 0.5) * len(slices) / _PROBES).astype(int)
    planes = {int(i): read_plane(raw.data, axes, int(i))[views] for i in np.unique(slices[spaced])}
    which = raw.name if len(planes) == len(slices) else f"{raw.name} (slices {list(planes)})"
    remedy = "Choose other slices with --slices." if "s" in axes else "Check the file."
    planes = {i: plane for i, plane in planes.items() if np.isfinite(plane).any()}
    if not planes:
        raise SvctError(f"Every value of {which} is NaN or infinite. {remedy}")
    planes = {i: plane for i, plane in planes.items() if np.nanmin(plane) < np.nanmax(plane)}
    if not planes:
        raise SvctError(f"The values of {which} are constant, so they show no object. {remedy}")
    return planes


def _stated_angles(
    raw: RawScan, options: ScanOptions, views: np.ndarray, total: int, notes: Notes
) -> np.ndarray | None:
    """The angles of the chosen views in radians, if an option or the file gives them."""
    stated, unit = options.angles, options.angle_unit
    if stated is None:
        stated, unit = raw.angles, unit or raw.angle_unit
    if stated is None:
        return None
    angles, used, doubt = to_radians(stated, unit)
    angles = angles[views] if len(angles) == total else angles
    summary.note_angles(angles, notes, given=True)
    notes.add("angle_unit", used, f"Angle unit: {used}", "--angle-unit", given=unit is not None)
    notes.warn(doubt)
    return angles


def _values(
    raw: RawScan, options: ScanOptions, readings: dict[int, np.ndarray], notes: Notes
) -> Values:
    if options.values:
        return options.values
    if raw.flats is not None:
        return "counts"
    if not looks_like_counts(np.vstack(list(readings.values())), notes):
        return "integrals"
    notes.correct("on-a-constant", constant := all(map(sits_on_a_constant, readings.values())))
    return "integrals" if constant else "counts"


def _hardening(stack: Stack, geometry: Geometry, field: Field) -> tuple[float, ...]:
    from svct_tools.scan.hardening import find_hardening

    if not (rows := list(stack.planar.values())):
        raise SvctError("--hardening auto needs the object to be level with the cone's source.")
    return find_hardening(
        stack.views_of(rows[len(rows) // 2]).sinogram, replace(geometry, size=field.whole)
    )


def _noise(stack: Stack, given: ScanOptions, geometry: Geometry) -> Noise:
    reader, probes = stack.reader, list(stack.probes.values())
    if reader.options.sigma_y:
        exported = None if given.sigma_y else reader.raw.exported
        share = (exported and exported.record.get("smooth_share")) or 0.0
        level = reader.options.sigma_y
        return Noise(level, smooth=level * share**0.5, recorded=exported is not None)
    if reader.values == "deflections":
        return find_white_noise(probes, shaded=False)
    return find_noise(probes, geometry, stack.planar.values())


def _scale(stack: Stack, geometry: Geometry, notes: Notes) -> float:
    """For a binned pixel, though the user gives and reads it for one of the file's."""
    options, angles = stack.reader.options, np.array(geometry.angles)
    bin = (options.bin or 1) if stack.reader.values != "deflections" else 1
    scale = (options.scale or 0) * bin or max(
        find_scale(probe.sinogram[probe.usable], angles[probe.usable], geometry.center)
        for probe in stack.outlines
    )
    text = f"Scale: the prior's range is 0 to {scale / bin:.3g} per pixel"
    notes.add("scale", float(scale / bin), text, "--scale", given=options.scale is not None)
    return float(scale)

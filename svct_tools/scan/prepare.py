"""From what a file holds to what a reconstruction needs."""

from dataclasses import replace
from typing import get_args

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.scan.angles import to_radians
from svct_tools.scan.center import find_center
from svct_tools.scan.exported import recorded_options
from svct_tools.scan.findings import Notes
from svct_tools.scan.layout import find_axes, read_plane, select
from svct_tools.scan.measures import peak
from svct_tools.scan.noise import Noise, find_noise, find_white_noise
from svct_tools.scan.options import ScanOptions, Values
from svct_tools.scan.scale import find_scale
from svct_tools.scan.scan import Scan
from svct_tools.scan.slices import Slice, SliceReader
from svct_tools.scan.summary import note_angles, note_corrections, note_noise, note_values
from svct_tools.scan.turn import find_turn
from svct_tools.scan.values import looks_like_counts

_PROBES = 3
"""The number of slices that a stack's shared estimates come from."""


def prepare(raw: RawScan, options: ScanOptions) -> Scan:
    """Estimate whatever the file and the options leave open. Reads only a few slices."""
    given, options = options, recorded_options(raw, options)
    _check(options)
    notes = Notes()
    axes = find_axes(raw, options, notes)
    size = {"s": 1} | dict(zip(axes, raw.data.shape, strict=True))
    slices = select(options.slices, size["s"], "--slices")
    views = select(options.views, size["v"], "--views")
    readings = _probe_readings(raw, axes, slices, views)
    first = next(iter(readings.values()))

    angles = _stated_angles(raw, options, views, size["v"], notes)
    # Repeated angles are ordered by their data, so that the file's order never matters.
    order = np.lexsort([np.nansum(first, axis=1), views if angles is None else angles])
    if raw.exported and raw.exported.is_whole and angles is not None:
        order = np.arange(len(views))  # as its store has them
    views = views[order]
    reader = SliceReader(raw, axes, views, _values(raw, options, readings, notes), options)
    probes = [found for index in readings if (found := reader.read(index)) is not None]
    probes = [probe for probe in probes if peak(probe.sinogram) > 0]
    if not probes:
        raise SvctError(
            f"Read as {reader.values}, {raw.name} shows no object in most views. "
            "Check --values and --dead, and any flats and darks."
        )
    outlines = [reader.outline(probe) for probe in probes]
    note_values(reader, outlines, notes)
    note_corrections(probes, options, notes)

    # A sum of slices is the sinogram of their sum, with less noise.
    usable = np.all([probe.usable for probe in probes], axis=0)
    usable = usable if usable.any() else probes[0].usable
    total = np.sum([outline.sinogram[usable] for outline in outlines], axis=0)
    if angles is None:
        angles = views * find_turn(total, views[usable], size["v"], notes)
        note_angles(angles, notes, given=False)
    else:
        angles = angles[order]
    center = _center(total, angles[usable], options, notes)
    noise = _noise(reader, given, probes, angles, center)
    sigma_y = note_noise(noise, probes, notes, given=options.sigma_y is not None)
    scale = _scale(outlines, angles, center, options, notes)
    if given.scale is None and raw.exported and raw.exported.is_whole:
        # Whether a prior may round the scale depends on how it was first found.
        findings = raw.exported.record.get("findings") or {}
        was_given = findings.get("scale", {}).get("given", True)
        notes.findings[-1] = replace(notes.findings[-1], given=was_given)
    return Scan(
        angles=angles,
        views=views,
        slices=slices,
        detectors=int(size["d"]),
        center=center,
        sigma_y=sigma_y,
        scale=scale,
        findings=notes.findings,
        warnings=notes.warnings,
        _reader=reader,
        _noise=noise,
    )


def _check(options: ScanOptions) -> None:
    if options.pixel_size is not None and not 0 < options.pixel_size < np.inf:
        raise SvctError(f"--pixel-size must be above zero, not {options.pixel_size}.")
    for option, value in (("--sigma-y", options.sigma_y), ("--scale", options.scale)):
        if value is not None and not 0 < value < np.inf:
            raise SvctError(f"{option} must be positive, not {value}. Leave it out to estimate it.")
    if options.values not in (None, *get_args(Values)):
        raise SvctError(f"--values must be one of {', '.join(get_args(Values))}.")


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
    note_angles(angles, notes, given=True)
    notes.add("angle_unit", used, f"Angle unit: {used}", "--angle-unit", given=unit is not None)
    notes.warn(doubt)
    return angles


def _values(
    raw: RawScan, options: ScanOptions, readings: dict[int, np.ndarray], notes: Notes
) -> Values:
    if options.values:
        return options.values
    if raw.flats is not None or looks_like_counts(np.vstack(list(readings.values())), notes):
        return "counts"
    return "integrals"


def _center(total: np.ndarray, angles: np.ndarray, options: ScanOptions, notes: Notes) -> float:
    last = total.shape[1] - 1
    center = find_center(total, angles, notes) if options.center is None else float(options.center)
    if not 0 <= center <= last:
        raise SvctError(f"--center {center:g} is off the detector, which runs from 0 to {last}.")
    place = "the middle" if center == last / 2 else f"{center - last / 2:+.2f} from the middle"
    text = f"Axis of rotation: detector {center:g}, {place}"
    notes.add("center", center, text, "--center", given=options.center is not None)
    return center


def _noise(
    reader: SliceReader, given: ScanOptions, probes: list[Slice], angles: np.ndarray, center: float
) -> Noise:
    if reader.options.sigma_y:
        exported = None if given.sigma_y else reader.raw.exported
        share = (exported and exported.record.get("smooth_share")) or 0.0
        level = reader.options.sigma_y
        return Noise(level, smooth=level * share**0.5, recorded=exported is not None)
    if reader.values == "deflections":
        return find_white_noise(probes, shaded=False)
    return find_noise(probes, angles, center)


def _scale(
    probes: list[Slice], angles: np.ndarray, center: float, options: ScanOptions, notes: Notes
) -> float:
    scale = options.scale or max(
        find_scale(probe.sinogram[probe.usable], angles[probe.usable], center) for probe in probes
    )
    text = f"Scale: the prior's range is 0 to {scale:.3g} per pixel"
    notes.add("scale", float(scale), text, "--scale", given=options.scale is not None)
    return float(scale)

"""A user's scan -> a sinograms store, with its noise levels and what was found."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from svct_tools.console import Advance, say, warn
from svct_tools.errors import SvctError
from svct_tools.scan.options import ScanOptions
from svct_tools.seeds import stream_of
from svct_tools.store.fill import Work, fill
from svct_tools.store.found import STORE
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store, is_store

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.formats.scans.raw_scan import RawScan
    from svct_tools.scan.result import Scan

REVISION = 4
"""Raise it with any change that gives a scan other sinograms or findings."""

Report = Literal["full", "brief", "warnings", "none"]

# What `--like` takes over. The rest may change from scan to scan: noise, faults and drift.
_OWN_OPTIONS = ("angles", "angle_unit", "views", "slices", "frames", "sigma_y", "revision")
_SHARED_FINDINGS = ("axes", "values", "center", "sense", "lean", "curved", "hardening", "scale")


def prepare_scan(
    path: Path, options: ScanOptions, output: Output | None = None, report: Report = "full"
) -> Store:
    """The scan's sinograms store. A finished one is returned without any estimate."""
    output, (raw, options) = output or Output(), _open(path, options)
    output.spare(raw.files)
    name = re.sub(r"\..*", "", path.resolve().name)
    recipe = Recipe(
        "prepare", options.as_recipe() | {"revision": REVISION}, {"scan": raw.identity()}
    )
    claim = output.claim(output.place(name, recipe, ".zarr"), recipe, STORE)
    if claim.held and not (done := Store(claim.path)).missing():
        _report(path, done.attributes, report)
        return done
    import numpy as np

    from svct_tools.scan.steps import prepare

    scan = prepare(raw, options)
    attributes, unit = _attributes(scan, options), _unit_length(scan, options)
    _report(path, attributes, report)
    count = len(scan.rows)

    def compute(rows: Sequence[int], advance: Advance) -> "tuple[np.ndarray, np.ndarray]":
        each = [scan.read(row % count, row // count) for row in rows]
        sinograms, levels = np.stack(each, axis=1) / unit
        return sinograms, levels

    shape = (count, scan.circle.views, scan.circle.detectors)
    plan = Plan(name, "sinograms", shape, recipe, with_noise=True, frames=scan.frames)
    made = fill(plan, lambda: Work(compute, plan.chunk_rows, attributes), output)
    assert made is not None
    return Store(made)


def as_scans(names: list[str], options: ScanOptions) -> tuple[list[str], ScanOptions]:
    """Each name is a scan, unless --axes has time and no views. Then they are one rig's cameras."""
    axes = (_like(_prepared(options.like), options) if options.like else options).axes or ""
    if "t" not in axes or "v" in axes:
        return names, options
    return names[:1], replace(options, other_cameras=[*map(Path, names[1:])] or None)


def scan_files(path: Path, options: ScanOptions) -> tuple[Path, ...]:
    return _open(path, options)[0].files


def describe_scan(path: Path, options: ScanOptions) -> dict[str, Any]:
    """The findings and warnings that `prepare_scan` would store. Nothing is written."""
    from svct_tools.scan.steps import prepare

    return prepare(*_open(path, options)).report.as_attributes()


def open_raw(path: Path, options: ScanOptions) -> "RawScan":
    from svct_tools.formats.scans.series import open_series
    from svct_tools.formats.scans.sinograms import open_scan

    flats, darks = options.flats or [], options.darks or []
    if options.axes and "t" in options.axes:
        paths = [path, *(options.other_cameras or [])]
        return open_series(paths, options.axes, options.array, flats, darks)
    if options.frames is not None or options.frame_rate or flats[1:] or darks[1:]:
        raise SvctError(
            "--frames, --frame-rate and several --flats or --darks are for a series. "
            f"If {path} is one, give --axes with t for its time."
        )
    return open_scan(path, options.array, next(iter(flats), None), next(iter(darks), None))


def _open(path: Path, options: ScanOptions) -> "tuple[RawScan, ScanOptions]":
    from svct_tools.formats.containers.limits import check_size

    first = _prepared(options.like) if options.like else None
    options = _like(first, options) if first else options
    raw = open_raw(path, options)
    if len(raw.data.shape) in (2, 3) and not options.detector:
        check_size(raw.name, raw.data.shape, bin=options.bin or 1)
    listed = options.table and {"angle_deg", "vectors"} & {*options.table.columns}
    if first and raw.angles is None and options.angles is None and not listed:
        options = _with_angles_of(first, options)
    return raw, options


def _prepared(path: Path) -> Mapping[str, Any]:
    if not (is_store(path) and "rows" in (attributes := Store(path).attributes)):
        raise SvctError(f"--like takes a store that `svct prepare` made, and {path} is not one.")
    return attributes


def _like(first: Mapping[str, Any], options: ScanOptions) -> ScanOptions:
    """The options, with the set-up of a prepared scan wherever they leave it open."""
    found = {name: finding["value"] for name, finding in first["findings"].items()}
    shared = {n: value for n, value in first["recipe"]["options"].items() if n not in _OWN_OPTIONS}
    shared |= {name: found[name] for name in _SHARED_FINDINGS if name in found}
    if options.has_rig or {"lean", "shifts", "cameras"} & {*found}:
        shared.pop("center", None)  # It depends on the chosen rows, the drift or the camera.
    for name in {"cameras", "vectors"} & {*found}:
        from svct_tools.formats.scans.camera_table import ViewTable

        table, views = ViewTable(f"the table in {options.like}", found[name]), first["views"]
        if max(views) < len(views):  # A table of all views is in the order of the file.
            table = table.select([*map(views.index, sorted(views))], len(views))
        shared[name] = table
    if "source_to_axis" in shared:
        shared["source_to_axis"] = float(shared["source_to_axis"])
    elif "source" in found and not first["findings"]["source"]["given"]:
        shared["source_to_axis"] = found["source"] * (
            options.pixel_size or shared.get("pixel_size", 1)
        )
    return replace(options, **{n: v for n, v in shared.items() if getattr(options, n) is None})


def _with_angles_of(first: Mapping[str, Any], options: ScanOptions) -> ScanOptions:
    import numpy as np

    sign = -1 if first["findings"].get("sense", {}).get("value") == "reverse" else 1
    angles = sign * np.array(first["angles"])[np.argsort(first["views"])]
    return replace(options, angles=angles, angle_unit="radians")


def _report(path: Path, attributes: Mapping[str, Any], report: Report) -> None:
    findings = attributes["findings"]
    if report == "full":
        for finding in findings.values():
            say(finding["line"])
    elif report == "brief":
        names = {"center": "axis", "sigma_y": "noise", "scale": "scale"}
        found = (f"{names[n]} {findings[n]['value']:.5g}" for n in names if n in findings)
        kind = findings["values"]["value"]
        say(f"{path}: {len(attributes['views'])} views of {kind}, {', '.join(found)}")
    for warning in attributes["warnings"] if report != "none" else ():
        warn(f"{path}: {warning}" if report == "brief" else warning)


def _unit_length(scan: "Scan", options: ScanOptions) -> float:
    """What the measurements are divided by, to have their lengths in pixels of the result."""
    return scan.acquisition.unit_length(scan.spacing if options.in_mm else options.bin)


def _attributes(scan: "Scan", options: ScanOptions) -> dict[str, Any]:
    unit, frames, rows = _unit_length(scan, options), scan.stack.frames, scan.stack.rows
    sigma_y = 0.0 if options.sigma_y == 0 else scan.noise.typical / unit
    attributes = replace(scan.acquisition, sigma_y=sigma_y).as_attributes()
    attributes |= scan.report.as_attributes()
    attributes |= {
        "scale": abs(scan.scale) / unit,
        "pixel_size": scan.spacing if options.in_mm else None,
        "views": frames.views.tolist(),
        "rows": rows.slices.tolist(),
        "stream": stream_of(frames.sample()),
    }
    positions = (scan.rows * rows.pitch).tolist()
    unusual = {
        "spacing": scan.spacing,
        "positions": positions != list(range(len(positions))) and positions,
        "bin": options.bin,
        "units": options.units,
        "field": scan.field > scan.circle.size and scan.field,
        "sign": scan.scale < 0 and -1,
        "frame_rate": options.frame_rate,
        "likeness": scan.frames and _likeness(scan, positions),
    }
    return attributes | {name: value for name, value in unusual.items() if value}


def _likeness(scan: "Scan", positions: list[float]) -> dict[str, float | None]:
    """How alike the slices of a series are. It is kept, so that `--frames` does not change it."""
    import numpy as np

    from svct_tools.sampling.anisotropy import find_likeness

    instants, blank = scan.stack.instants, np.zeros((scan.circle.views, scan.circle.detectors))

    @cache
    def read(row: int) -> np.ndarray:
        rows = [each.slice(int(scan.rows[row])) for each in instants[:: len(instants) // 3 or 1]]
        return np.vstack([own.sinogram if own else blank for own in rows])

    found = find_likeness(read, np.array(positions, float), scan.acquisition)
    return dict(zip(("anisotropy", "constant"), found, strict=True))

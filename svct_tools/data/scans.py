"""A user's scan -> a sinograms store, with a store of its noise levels beside it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from svct_tools.console import Advance, say, warn
from svct_tools.scan.options import ScanOptions
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan, store_at
from svct_tools.store.recipe import Recipe, fingerprint
from svct_tools.store.store import Store, leads_to

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.formats.scans.raw_scan import RawScan
    from svct_tools.scan.scan import Scan

REVISION = 1
"""Raise it with any change that gives a scan other sinograms or findings."""

Report = Literal["full", "brief", "warnings", "none"]


def prepare_scan(
    path: Path, options: ScanOptions, output: Output | None = None, report: Report = "full"
) -> Store:
    """The scan's sinograms store. A finished one is returned without any estimate."""
    output, raw = output or Output(), _open(path, options)
    output.spare(raw.files)
    name, recipe = re.sub(r"\..*", "", path.resolve().name), _recipe(raw, options)
    if done := _finished(output.place(name, recipe, ".zarr"), recipe):
        _report(path, done.attributes, report)
        return done
    noiseless = options.sigma_y == 0
    scan = read_scan(path, replace(options, sigma_y=None) if noiseless else options)
    attributes = _attributes(scan, options)
    _report(path, attributes, report)
    return _write(scan, name, recipe, attributes, output)


def scan_files(path: Path, options: ScanOptions) -> tuple[Path, ...]:
    return _open(path, options).files


def describe_scan(path: Path, options: ScanOptions) -> dict[str, Any]:
    """The findings and warnings that `prepare_scan` would store. Nothing is written."""
    attributes = _attributes(read_scan(path, options), options)
    return {name: attributes[name] for name in ("findings", "warnings")}


def _open(path: Path, options: ScanOptions) -> "RawScan":
    from svct_tools.formats.scans.sinograms import open_scan

    return open_scan(path, options.array, options.flats, options.darks)


def _recipe(raw: "RawScan", options: ScanOptions) -> Recipe:
    from svct_tools.scan.exported import recorded_sources

    inputs = {"file": fingerprint(raw.files)} | recorded_sources(raw)
    return Recipe("prepare", options.as_recipe() | {"revision": REVISION}, inputs)


def _finished(place: Path, recipe: Recipe) -> Store | None:
    store = store_at(place, recipe.id)
    if store is None or store.missing() or store.edits():
        return None
    for link in store.links.values():
        if not any(leads_to(link, at) and not Store(at).missing() for at in link.places):
            return None
    return store


def _report(path: Path, attributes: Mapping[str, Any], report: Report) -> None:
    findings = attributes["findings"]
    if report == "full":
        for finding in findings.values():
            say(finding["line"])
    elif report == "brief":
        names = {"center": "axis", "sigma_y": "noise", "scale": "scale"}
        found = (f"{names[n]} {findings[n]['value']:.4g}" for n in names if n in findings)
        say(f"{path}: {len(attributes['views'])} views, {', '.join(found)}")
    for warning in attributes["warnings"] if report != "none" else ():
        warn(f"{path}: {warning}" if report == "brief" else warning)


def _attributes(scan: "Scan", options: ScanOptions) -> dict[str, Any]:
    pixel, noiseless = scan.unit_length, scan.noiseless or options.sigma_y == 0
    findings = {f.name: {"value": f.value, "given": f.given, "line": f.line} for f in scan.findings}
    if noiseless:
        del findings["sigma_y"]
    sigma_y = 0.0 if noiseless else scan.sigma_y / pixel
    attributes = replace(scan.acquisition, sigma_y=sigma_y, cone=scan.cone).as_attributes()
    attributes |= {"scale": scan.scale / pixel, "pixel_size": scan.pixel_size, "findings": findings}
    attributes |= {"views": scan.views.tolist(), "rows": scan.slices.tolist()}
    unusual = {
        "spacing": scan.spacing,
        "positions": places_of_slices(scan, options),
        "bin": options.bin if options.bin != 1 else None,
        "field": scan.whole if scan.whole > scan.geometry.size else None,
        "sign": -1 if scan.negative else None,
    }
    attributes["warnings"] = scan.warnings
    return attributes | {name: value for name, value in unusual.items() if value}


def _write(
    scan: "Scan", name: str, recipe: Recipe, attributes: Mapping[str, Any], output: Output
) -> Store:
    """Store the measurements with their lengths in pixels."""
    import numpy as np

    pixel, cone = scan.unit_length, scan.cone
    read = lru_cache(maxsize=1)((lambda i: scan.read_row(cone.rows[i])) if cone else scan.read)
    shape = (len(cone.rows) if cone else scan.count, len(scan.angles), scan.detectors)

    def store(plan: Plan, part: int, attributes: Mapping[str, Any], output: Output) -> Store:
        def compute(rows: Sequence[int], advance: Advance) -> "np.ndarray":
            return np.stack([read(row)[part] for row in rows]) / pixel

        made = fill(plan, lambda: Work(compute, plan.chunk_rows, attributes), output)
        assert made is not None
        return Store(made)

    links = {}
    if scan.has_levels:
        of_noise = replace(recipe, inputs={"sinograms": recipe.id})
        links["noise"] = store(
            Plan(f"{name}-noise", "noise", shape, of_noise), 1, {}, Output()
        ).link
    return store(Plan(name, "sinograms", shape, recipe, links), 0, attributes, output)


def read_scan(path: Path, options: ScanOptions) -> "Scan":
    from svct_tools.formats.containers.limits import check_size
    from svct_tools.scan.prepare import prepare

    raw = _open(path, options)
    if options.axes and sorted(options.axes) == sorted("vds"[: len(raw.data.shape)]):
        check_size(raw.name, raw.data.shape, options.axes)
    scan = prepare(raw, options)
    check_size(raw.name, (scan.count, len(scan.angles), scan.detectors), "svd")
    scan.warnings[:0] = raw.notes
    if raw.unknown_lists and options.angles is None:
        scan.warnings.append(
            f"{', '.join(raw.unknown_lists[:4])} was not used. If that holds the angles, "
            "save it under the name `angles`, or give --angles."
        )
    return scan


def report_scan(scan: "Scan") -> None:
    for finding in scan.findings:
        say(finding.line)
    for warning in scan.warnings:
        warn(warning)


def places_of_slices(scan: "Scan", options: ScanOptions) -> list[float] | None:
    """Along the axis, in pixels of the result. None stands for 0, 1, 2, ..."""
    import numpy as np

    positions = np.array(scan.cone.rows) if scan.cone else scan.places / (options.bin or 1)
    return None if np.array_equal(positions, np.arange(len(positions))) else positions.tolist()


def store_scan(scan: "Scan", path: Path, options: ScanOptions) -> Store:
    return prepare_scan(path, options, report="none")

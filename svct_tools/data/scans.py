"""A user's sinogram file -> a sinograms store, with a store of its noise levels beside it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from svct_tools.console import Advance, say, warn
from svct_tools.formats.containers.limits import check_size
from svct_tools.formats.scans.sinograms import open_scan
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.prepare import prepare
from svct_tools.scan.scan import Scan
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store


def read_scan(path: Path, options: ScanOptions) -> Scan:
    raw = open_scan(path, options.array, options.flats, options.darks)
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


def report_scan(scan: Scan) -> None:
    for finding in scan.findings:
        say(finding.line)
    for warning in scan.warnings:
        warn(warning)


def places_of_slices(scan: Scan, options: ScanOptions) -> list[float] | None:
    """Along the axis, in pixels of the result. None stands for 0, 1, 2, ..."""
    positions = np.array(scan.cone.rows) if scan.cone else scan.places / (options.bin or 1)
    return None if np.array_equal(positions, np.arange(len(positions))) else positions.tolist()


def store_scan(scan: Scan, path: Path, options: ScanOptions) -> Store:
    """Store the readings under $SVCT_WORK, with their lengths in pixels."""
    pixel, cone = scan.unit_length, scan.cone
    read = lru_cache(maxsize=1)((lambda i: scan.read_row(cone.rows[i])) if cone else scan.read)
    sources = scan.sources
    shape = (len(cone.rows) if cone else scan.count, len(scan.angles), scan.detectors)

    def store(kind: str, part: int, links: dict, attributes: dict) -> Store:
        def compute(rows: Sequence[int], advance: Advance) -> np.ndarray:
            return np.stack([read(row)[part] for row in rows]) / pixel

        inputs = sources | {role: link.id for role, link in links.items()}
        recipe = Recipe("reconstruct", options.as_recipe(), inputs)
        name = re.sub(r"\..*", "", path.resolve().name) + ("" if part == 0 else "-noise")
        plan = Plan(name, kind, shape, recipe, links)
        made = fill(plan, lambda: Work(compute, plan.chunk_rows, attributes), Output())
        assert made is not None
        return Store(made)

    links = {"noise": store("noise", 1, {}, {}).link} if scan.has_levels else {}
    findings = {f.name: {"value": f.value, "given": f.given, "line": f.line} for f in scan.findings}
    sigma_y = 0.0 if scan.noiseless else scan.sigma_y / pixel
    attributes = replace(scan.acquisition, sigma_y=sigma_y, cone=cone).as_attributes()
    attributes |= {"scale": scan.scale / pixel, "pixel_size": scan.pixel_size, "findings": findings}
    unusual = {
        "spacing": scan.spacing,
        "positions": places_of_slices(scan, options),
        "bin": options.bin if options.bin != 1 else None,
        "field": scan.whole if scan.whole > scan.geometry.size else None,
        "sign": -1 if scan.negative else None,
    }
    attributes |= {name: value for name, value in unusual.items() if value}
    return store("sinograms", 0, links, attributes)

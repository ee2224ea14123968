"""The steps from what a file holds to what a reconstruction needs. They read only a few slices."""

from dataclasses import replace

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.beam import find_beam
from svct_tools.scan.cameras.settle import settle_cameras
from svct_tools.scan.cameras.vectors import place_vectors
from svct_tools.scan.corrections.row import Corrections, describe_corrections
from svct_tools.scan.estimates.grid import find_grid
from svct_tools.scan.estimates.noise import find_noise
from svct_tools.scan.estimates.scale import find_scale
from svct_tools.scan.findings import Finding, Found, Report
from svct_tools.scan.layout import find_layout
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.probes import find_probes
from svct_tools.scan.references import split_references
from svct_tools.scan.result import Scan
from svct_tools.scan.rows import choose_rows
from svct_tools.scan.series import choose_frames
from svct_tools.scan.settling.settle import settle
from svct_tools.scan.stack import Stack

_STEEPEST_CURVE = 1000


def prepare(raw: RawScan, options: ScanOptions) -> Scan:
    """Each step returns its result and its findings. `corrections/row.py` has each row's steps."""
    report, bin = Report(), options.bin or 1
    report.add([*raw.notes])

    # What to read.
    raw, options = report.take(split_references(raw, options))
    raw, times = report.take(choose_frames(raw, options))
    frames = report.take(find_layout(raw, options))
    if options.vectors:
        beam, rows = report.take(place_vectors(frames, options))
    else:
        beam = find_beam(raw, options)
        rows = report.take(choose_rows(frames, beam.source, options))
    probed = find_probes(frames, rows.slices)

    # What it means: the kind of values, and the geometry.
    stack = Stack(frames, rows, Corrections("integrals", options), bin, probed)
    if options.has_rig:
        stack, geometry, relative = report.take(settle_cameras(stack, beam, options))
    else:
        (stack, geometry), relative = report.take(settle(stack, beam, options)), 0.0
    size, field = report.take(find_grid(stack.total, stack.each, geometry))
    stack = report.take(_undo_hardening(stack, replace(geometry, size=field), options))
    unbinned = [row for first in stack.probes if (row := stack.row(first))]
    report.add(describe_corrections(unbinned, stack.corrections, raw))

    # How far to trust it, and how a prior should see it. A mean over time would show neither.
    probes = [probe for each in stack.instants for probe in each.probes.values()]
    planar = [probe for each in stack.instants for probe in each.planar.values()]
    views = [probe for each in stack.instants for probe in each.each]
    deflected = stack.corrections.values == "deflections"
    sigma_y = options.sigma_y if options.sigma_y is not None or bin > 1 else raw.sigma_y
    noise = report.take(
        find_noise(probes, planar, geometry, sigma_y, deflected, stack.gains, relative)
    )
    scale = report.take(find_scale(views, geometry, options.scale, 1 if deflected else bin))
    circle = replace(geometry, size=size)
    return Scan(stack, circle, field, beam.spacing, noise, scale, report, times)


def _undo_hardening(stack: Stack, geometry: Geometry, options: ScanOptions) -> tuple[Stack, Found]:
    """The stack with the curve of --hardening, which is either given or fitted."""
    if not (curve := options.hardening):
        return stack, []
    if curve == "auto":
        from svct_tools.scan.estimates.hardening import fit_hardening

        if not (rows := list(stack.planar.values())):
            raise SvctError("--hardening auto needs the object to be level with the source.")
        views = stack.views(rows[len(rows) // 2])
        curve = fit_hardening(views.sinogram, geometry.select(views.usable))
    most = max(float(probe.sinogram.max()) for probe in stack.probes.values())
    slopes = np.polynomial.Polynomial([0, 1, *curve]).deriv()(np.linspace(0, most))
    if not 0 < slopes.min() <= slopes.max() < _STEEPEST_CURVE:
        raise SvctError(
            f"The curve of --hardening must rise, and gently, over the measurements of 0 to "
            f"{most:.3g}. Its slope there is {slopes.min():.3g} to {slopes.max():.3g}."
        )
    text = f"Beam hardening: {','.join(f'{a:g}' for a in curve)}"
    finding = Finding("hardening", list(curve), text, "--hardening", options.hardening != "auto")
    return replace(stack, corrections=replace(stack.corrections, hardening=curve)), [finding]

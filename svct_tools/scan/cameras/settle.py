"""Settle a scan whose cameras are stated or fitted. That leaves only its values and angles open."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.scans.camera_table import ViewTable
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.agreement import Misfit, Views
from svct_tools.scan.angles import Angles, possible_angles
from svct_tools.scan.beam import Beam
from svct_tools.scan.cameras.describe import describe_cameras, describe_fit
from svct_tools.scan.cameras.fit import UNKNOWNS, Fitted, fit_cameras
from svct_tools.scan.cameras.vectors import level_sections
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.measures import is_truncated, peak
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.settling import verdict
from svct_tools.scan.settling.axis import guess_axis
from svct_tools.scan.settling.fitting import Fit, fit
from svct_tools.scan.settling.readings import Reading, best_of
from svct_tools.scan.settling.values import possible_values
from svct_tools.scan.stack import Stack

MAX_FITTED_VIEWS = 32
_MAX_SINOGRAMS, _MAX_FRAMES = 600, 200
_TILT_ERROR = 0.05
"""A smaller contradiction may come from taking tilted rays as level."""
_SHOWS = 0.1
"""Of the strongest sinogram's peak."""


@dataclass(frozen=True)
class _Rig:
    """One way to read the scan. Its `stack` has the gains."""

    stack: Stack
    reading: Reading
    fitted: Fitted | None = None
    sections: np.ndarray | None = None


def settle_cameras(
    stack: Stack, beam: Beam, options: ScanOptions
) -> tuple[tuple[Stack, Geometry, float], Found]:
    """The stack with its values and gains, its geometry, and a relative error for the noise."""
    frames = stack.frames
    if options.cameras == "auto" and not 1 < len(frames.views) <= MAX_FITTED_VIEWS:
        raise SvctError(
            f"--cameras auto fits 2 to {MAX_FITTED_VIEWS} cameras, and {frames.raw.name} has "
            f"{len(frames.views):,} views. For the drift of a turning scanner, give --align."
        )
    table = ViewTable(frames.raw.name, {"gain": [1.0] * len(frames.views)})
    if isinstance(options.cameras, ViewTable):
        table = options.cameras.select(frames.views, frames.size["v"])
    rigs = [
        rig
        for values, doubt in possible_values(replace(stack, gains=table.column("gain", 1)))
        for rig in (
            [_of_vectors(values, doubt, beam.geometry, options)]
            if beam.geometry
            else _of_table(values, doubt, table, beam, options)
        )
    ]
    tied = best_of([rig.reading for rig in rigs])
    verdict.require_winner(tied, frames.raw.name)
    rig = next(rig for rig in rigs if rig.reading is tied[0])
    geometry, found = rig.reading.fit.geometry, Found()
    if beam.geometry:
        share = _contradiction(rig, geometry.planar)
        relative = share = share if share > _TILT_ERROR else 0.0
        geometry = beam.geometry
        if relative:
            text = f"Contradiction between the views: {relative:.0%}"
            found.append(Finding("contradiction", relative, text, "--vectors"))
    else:
        relative, share = 0.0, verdict.unexplained(rig.reading) if rig.stack.planar else 0.0
        if rig.reading.fit.axis_tolerance:
            geometry, found = verdict.with_axis(rig.reading, options)
        found = verdict.describe_angles(rig.reading, options) + found
        found += verdict.describe_beam(geometry, beam, options)
    found += describe_cameras(geometry, rig.reading.angles, rig.stack.gains, options)
    found += describe_fit(rig.fitted, options) if rig.fitted else []
    if share > verdict.MAX_UNEXPLAINED:
        stated = options.vectors or options.cameras
        check = stated.name if isinstance(stated, ViewTable) else "--angles"
        found.append(
            f"With these cameras, the views contradict each other by {share:.0%}. "
            f"Check {check}, and that the cameras respond linearly. Do not trust the error bars."
        )
    found += verdict.describe_alignment(rig.stack, options)
    return (rig.stack, geometry, relative), found


def _of_table(
    stack: Stack, doubt: float, table: ViewTable, beam: Beam, options: ScanOptions
) -> Iterator[_Rig]:
    """The rig at each list of angles that the scan may have."""
    frames, values = stack.frames, stack.corrections.values
    if isinstance(stated := options.cameras, ViewTable) and "angle_deg" in stated.columns:
        # `possible_angles` chooses the views itself, so it takes the table as it was given.
        options = replace(options, cameras=None, angle_unit="degrees")
        options = replace(options, angles=stated.column("angle_deg", 0))
    sinograms = _sinograms(stack) if options.cameras == "auto" else None
    for angles in possible_angles(frames.raw, options, frames.views, frames.size["v"]):
        radians = -angles.radians if options.sense == "reverse" else angles.radians
        center = None if options.center is None else options.binned(options.center)
        detectors = frames.detectors // stack.bin
        circle = Geometry.of(1, radians, detectors, center, beam.source, curved=beam.curved)
        own, fitted = stack, None
        if sinograms is not None:
            free = UNKNOWNS if center is None else UNKNOWNS[1:]
            fitted = fit_cameras(sinograms, circle, free, values == "deflections")
            centers = (circle.center + fitted.shifts).clip(0, detectors - 1)
            geometry = circle.with_cameras(centers, fitted.magnifications)
            own = replace(stack, gains=fitted.gains)
            misfit = replace(own.total.misfit(geometry), freedom=fitted.freedom)
            found = Fit(geometry, replace(misfit, level=fitted.misfit * own.total.noise), 0)
        elif center is None and "center" not in table.columns:
            start = circle.with_cameras(
                guess_axis(stack.total, radians) or circle.center, table.column("magnification", 1)
            )
            found = fit(stack.total, start, ["axis"])
        else:
            geometry = table.apply(circle, options.binned)
            found = Fit(geometry, stack.total.misfit(geometry), 0)
        reading = Reading(values, doubt, own.total, angles, found.geometry, found, frozenset())
        yield _Rig(own, reading, fitted)


def _of_vectors(stack: Stack, doubt: float, geometry: Geometry, options: ScanOptions) -> _Rig:
    """Tilted rays cross many slices, so only the doubt decides between the kinds of values."""
    values, fitted = stack.corrections.values, None
    sections = level_sections(stack, geometry) if geometry.views <= MAX_FITTED_VIEWS else None
    if options.cameras == "auto" and sections is not None:
        whole = _whole(list(sections), stack)
        fitted = fit_cameras(whole, geometry.planar, ["gain"], values == "deflections")
        stack = replace(stack, gains=fitted.gains)
    angles = Angles(np.array(geometry.angles), "its vectors", "radians", given=True)
    untested = Fit(geometry, Misfit(stack.total.noise, 0, 0), 0)
    reading = Reading(values, doubt, stack.total, angles, geometry, untested, frozenset())
    return _Rig(stack, reading, fitted, sections)


def _contradiction(rig: _Rig, planar: Geometry) -> float:
    """What no object explains in the level sections, over their root mean square."""
    if rig.sections is None or not len(rig.sections) or rig.reading.values == "deflections":
        return 0.0
    ideal = rig.sections / np.reshape(rig.stack.gains, (-1, 1))
    sections = [Views(section, np.arange(planar.views)) for section in ideal]
    left = [(s.model(planar).residual(s.whole) ** 2).sum() for s in sections if not s.truncated]
    return float(sum(left) / (ideal**2).sum()) ** 0.5


def _sinograms(stack: Stack) -> np.ndarray:
    """Sinograms from all over the series, whichever of its frames are chosen, or from the stack."""
    series, rows = stack.frames.raw.series, stack.rows
    times = _spread(np.arange(series.count if series else 1), _MAX_FRAMES)
    instants, most = map(stack.at, times) if series else [stack], _MAX_SINOGRAMS // len(times)
    slices = _spread(rows.slices, most) if rows.source_row is None else rows.level
    slices = stack.probed if rows.source_row is None and most <= len(stack.probed) else slices
    read = (instant.slice(first) for instant in instants for first in slices)
    return _whole([row.sinogram.astype("f4") for row in read if row and row.usable.all()], stack)


def _spread(indices: np.ndarray, most: int) -> list[int]:
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices)), dtype=int)].tolist()


def _whole(sinograms: list[np.ndarray], stack: Stack) -> np.ndarray:
    """Those that show the object, and all of it."""
    least = _SHOWS * max(map(peak, sinograms), default=0)
    whole = [each for each in sinograms if peak(each) > least and not is_truncated(each)]
    if not whole:
        raise SvctError(
            f"--cameras auto needs slices of {stack.frames.raw.name} that every camera sees whole, "
            "with air on both sides.\nChoose others with --slices, or give --cameras FILE."
        )
    return np.array(whole)

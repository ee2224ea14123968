"""Settle what the values are and the geometry, by the reading whose views agree best."""

from dataclasses import replace
from typing import Any

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.angles import possible_angles
from svct_tools.scan.beam import Beam
from svct_tools.scan.findings import Found
from svct_tools.scan.options import MAX_TILT, ScanOptions
from svct_tools.scan.probes import find_probes
from svct_tools.scan.rows import choose_rows
from svct_tools.scan.settling import verdict
from svct_tools.scan.settling.drift import drift_along_axis
from svct_tools.scan.settling.readings import best_allowed, score_readings
from svct_tools.scan.settling.tilt import find_slope
from svct_tools.scan.settling.values import possible_values
from svct_tools.scan.stack import Alignment, Stack

_RESTLESS_MASS = 0.05
"""Views whose sums differ by this share may have drifted along the axis."""
_MIN_ROWS, _MAX_ROWS = 16, 384
"""Views are matched along the axis over this many rows, about the probed ones."""


class _Trial:
    """The test of a stack, which is run again whenever its slices have to be read otherwise."""

    def __init__(self, stack: Stack, beam: Beam, options: ScanOptions) -> None:
        frames, self.beam, self.options = stack.frames, beam, options
        self.angles = possible_angles(frames.raw, options, frames.views, frames.size["v"])
        self.stacks = possible_values(stack)
        self.run()

    def run(self, **changes: Any) -> None:
        if changes:
            self.stacks = [(replace(stack, **changes), doubt) for stack, doubt in self.stacks]
        views = {stack.corrections.values: (stack.total, doubt) for stack, doubt in self.stacks}
        repair = bool(self.stacks[0][0].planar)
        self.readings = score_readings(views, self.angles, self.beam, self.options, repair)
        self.tied = best_allowed(self.readings, self.options.align)
        self.best, kinds = self.tied[0], [reading.values for reading in self.tied]
        self.stacks = [each for each in self.stacks if each[0].corrections.values in kinds]
        self.stack = next(s for s, _ in self.stacks if s.corrections.values == self.best.values)

    @property
    def alignment(self) -> Alignment:
        """The stack's, with the axis and the drift of the best reading."""
        before, bin, shifts = self.stack.alignment, self.stack.bin, self.best.shifts
        center = (self.best.fit.geometry.center + 0.5) * bin - 0.5
        across = before.across + (0 if shifts is None else shifts * bin)
        return replace(before, center=center, across=across)


def settle(stack: Stack, beam: Beam, options: ScanOptions) -> tuple[tuple[Stack, Geometry], Found]:
    """The stack with its values and alignment, and the circular scan that its probes then make."""
    first, width = options.first_column, stack.frames.detectors // stack.bin * stack.bin
    if options.center is not None and not -0.5 <= options.center - first <= width - 0.5:
        raise SvctError(
            f"--center {options.center:g} is off the detector, which runs from {first} to "
            f"{first + width - 1}."
        )
    trial = _Trial(stack, beam, options)
    found: Found = []
    if "fan" in trial.best.changes:
        rows, found = choose_rows(stack.frames, trial.best.fit.geometry.source, options)
        if rows.source_row is not None:
            trial.run(rows=rows, probed=find_probes(stack.frames, rows.slices))
    if (along := _drift_along_axis(trial)).any():
        trial.run(alignment=Alignment(along=along))
    if slope := _slope(trial):
        rows = trial.stack.rows
        middle = float(np.mean(rows.slices)) + (rows.height - 1) / 2
        pivot = middle if rows.source_row is None else rows.source_row
        trial.run(alignment=replace(trial.alignment, slope=slope, pivot=pivot))
    verdict.require_winner(trial.tied, stack.frames.raw.name)
    stack = replace(trial.stack, alignment=trial.alignment)
    geometry, more = verdict.conclude(trial.best, trial.readings, stack, beam, options)
    return _in_order(stack, geometry, trial.best.angles.radians), found + more


def _drift_along_axis(trial: _Trial) -> np.ndarray:
    stack, best, count = trial.stack, trial.best, trial.stack.rows.count
    masses = best.views.sinogram.sum(axis=1)
    restless = best.contradicts and masses.std() > _RESTLESS_MASS * abs(masses.mean())
    wanted = trial.options.align is not False and (restless or "drift" in best.changes)
    if not wanted or count < _MIN_ROWS or best.views.wide:
        return np.zeros(len(stack.frames.views))
    first = int(np.clip(np.median(stack.probed) - _MAX_ROWS // 2, 0, max(count - _MAX_ROWS, 0)))
    rows = range(first, count)[:_MAX_ROWS]
    return drift_along_axis(np.transpose([stack.masses(row) for row in rows]))


def _slope(trial: _Trial) -> float:
    """The file's columns that the axis moves in each of its rows."""
    stack, lean = trial.stack, trial.options.lean
    aspect = stack.frames.raw.lengths.aspect
    if stack.rows.count == 1:
        return 0.0
    if lean is not None:
        return float(np.tan(np.deg2rad(lean))) * aspect
    if not stack.planar or trial.best.fit.geometry.curved:
        return 0.0
    if trial.best.shifts is not None:
        stack = replace(stack, alignment=trial.alignment)
    rows, offset = stack.planar | stack.probes, trial.best.views.offset
    slices = {first: replace(stack.views(row), offset=offset) for first, row in rows.items()}
    slope = find_slope(slices, trial.best.fit.geometry) * stack.bin
    return slope if abs(slope) < np.tan(np.deg2rad(MAX_TILT)) * aspect else 0.0


def _in_order(stack: Stack, geometry: Geometry, angles: np.ndarray) -> tuple[Stack, Geometry]:
    """By angle, and repeated angles by their data, so that the file's order never matters."""
    frames, at = stack.frames, stack.alignment
    order = np.lexsort([np.nansum(frames.row(stack.probed[0]).values, axis=1), angles])
    across, along = (np.resize(shifts, len(order))[order] for shifts in (at.across, at.along))
    frames, at = replace(frames, views=frames.views[order]), replace(at, across=across, along=along)
    return replace(stack, frames=frames, alignment=at), geometry.select(order)

"""An axis of rotation that is not parallel to the detector's columns."""

from dataclasses import replace

import numpy as np

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.alignment import Alignment
from svct_tools.scan.center import estimate_center
from svct_tools.scan.findings import Notes
from svct_tools.scan.fitting import fit
from svct_tools.scan.geometry import Stated
from svct_tools.scan.options import STEEPEST_LEAN
from svct_tools.scan.stack import Stack
from svct_tools.scan.suspects import SUGGESTED, beats

_LEAST_TRAVEL, _PLAIN_TRAVEL = 0.4, 1.0
"""In detectors, between the first probe and the last. Under the second, both have to show it."""
_FEWEST_ROWS = 6
"""Between them, for so little travel: a short stack may be of unrelated slices."""
_STEEPEST = np.tan(np.deg2rad(STEEPEST_LEAN))
_MOST_BEND = 0.2
"""Of the travel: how far the middle probe's axis may be from the line through the others."""


def with_lean(stack: Stack, geometry: Geometry, stated: Stated, notes: Notes) -> Alignment | None:
    """The stack's alignment with the lean that is given or that shows, or None if there is none."""
    options = stack.reader.options
    if options.lean is not None:
        lean = float(np.tan(np.deg2rad(options.lean)))
    else:
        lean = _find_lean(stack, geometry) if options.center is None or stated.tested else 0.0
        if lean and options.center is not None:
            notes.warn(
                f"The axis leans by {np.rad2deg(np.arctan(lean)):.2g}°, so one --center cannot fit "
                "all rows. Leave it out, or give --lean with the axis of the middle row."
            )
            return None
    if not lean:
        return None
    axis = options.unbinned(geometry.center)
    pivot = (float(np.mean(stack.level or stack.probed)) + (stack.rows_a_slice - 1) / 2, axis)
    return replace(stack.alignment or Alignment(), lean=lean, pivot=pivot)


def _find_lean(stack: Stack, geometry: Geometry) -> float:
    """Detectors a row, if the probes' own axes lie on a line and fit much better than one does."""
    if not stack.planar:
        return 0.0
    found = dict(sorted((stack.planar | stack.probes).items()))
    rows, probes = np.array(list(found)), [stack.views_of(row) for row in found.values()]
    rough = [estimate_center(probe.sinogram, np.array(geometry.angles)) for probe in probes]
    placed = all(tolerance < np.inf for _, tolerance in rough)
    if len(rows) < 2 or (placed and np.ptp([axis for axis, _ in rough]) < _LEAST_TRAVEL / 2):
        return 0.0
    fits = [fit(probe, geometry, ["axis"]) for probe in probes]
    axes, tolerances = np.transpose([(f.geometry.center, f.axis_tolerance) for f in fits])
    slope, level = np.polyfit(rows, axes, 1)
    travel, bend = abs(slope) * np.ptp(rows), np.abs(axes - level - slope * rows) - tolerances
    upright = replace(geometry, center=float(axes.mean()))
    ends = [beats(fits[i].misfit, probes[i].misfit(upright), SUGGESTED) for i in (0, -1)]
    shows = any(ends) if travel > _PLAIN_TRAVEL else all(ends) and np.ptp(rows) >= _FEWEST_ROWS
    clear = shows and travel > max(_LEAST_TRAVEL, tolerances[0] + tolerances[-1])
    lean = float(slope) * (stack.reader.options.bin or 1)
    return lean if clear and bend.max() < _MOST_BEND * travel and abs(lean) < _STEEPEST else 0.0

"""An axis of rotation that is not parallel to the detector's columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.agreement import Views
from svct_tools.scan.settling.fitting import fit

_MIN_TRAVEL, _PLAIN_TRAVEL = 0.4, 1.0
"""In pixels, between the first slice and the last. Under the second, both have to show it."""
_MIN_ROWS = 6
"""Between them, for so little travel: a short stack may be of unrelated slices."""
_GAIN = 1.6
_MAX_BEND = 0.2
"""Of the travel: how far the middle slice's axis may be from the line through the others."""


def find_slope(slices: Mapping[int, Views], geometry: Geometry) -> float:
    """The pixels that the axis moves a row, or zero.

    The slices, by their rows, must have axes on a line that fit much better than one axis does.
    """
    if len(slices) < 2:
        return 0.0
    rows = sorted(slices)
    fits = [fit(slices[row], geometry, ["axis"]) for row in rows]
    axes, tolerances = np.transpose([(each.geometry.center, each.axis_tolerance) for each in fits])
    slope, level = np.polyfit(rows, axes, 1)
    travel, bend = abs(slope) * np.ptp(rows), np.abs(axes - level - slope * np.array(rows))
    if travel <= max(_MIN_TRAVEL, tolerances[0] + tolerances[-1]):
        return 0.0
    upright = replace(geometry, center=float(axes.mean()))
    ends = [
        slices[row].misfit(upright).level > own.misfit.level * max(_GAIN, own.misfit.chance(4))
        for row, own in ((rows[0], fits[0]), (rows[-1], fits[-1]))
    ]
    shows = any(ends) if travel > _PLAIN_TRAVEL else all(ends) and np.ptp(rows) >= _MIN_ROWS
    return float(slope) if shows and (bend - tolerances).max() < _MAX_BEND * travel else 0.0

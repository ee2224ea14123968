"""Interpolate the views of a tilted or drifting detector onto an upright one.

The projectors need none of this. FBP does, since its filter runs across the axis, and it gives each
slice of a parallel beam a sinogram of its own. This module does not import torch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from svct_tools.physics.cone import Cone
from svct_tools.physics.geometry import Geometry

# The pixels beyond each end of a row that a cubic spline reads.
PAD = 2


def slice_sinograms(geometry: Geometry, cone: Cone | None, y: np.ndarray) -> np.ndarray:
    """(rows, views, detectors) -> the row of `geometry.upright()` that is level with each slice."""
    if cone is None:
        return y
    result = np.empty((len(cone.slices), *y.shape[1:]), y.dtype)
    for view, (rows, columns) in enumerate(_places(geometry, cone)):
        # Cubic along a row, to keep edges sharp. Linear between rows, so that only two matter.
        splines = ndimage.spline_filter1d(np.pad(y[:, view], ((0, 1), (PAD, PAD)), "edge"))
        below, share = np.divmod(_positions(rows, cone.rows), 1)
        first = below * splines.shape[1] + columns.clip(0, geometry.detectors - 1) + PAD
        near, far = (
            ndimage.map_coordinates(splines.ravel(), [places], prefilter=False)
            for places in (first, first + splines.shape[1])
        )
        result[:, view] = near + share * (far - near)
    return result


def slice_noise(geometry: Geometry, cone: Cone, levels: np.ndarray) -> np.ndarray:
    """The noise of `slice_sinograms`: the nearest measurement's, or infinite if none is near."""
    result = np.empty((len(cone.slices), *levels.shape[1:]), levels.dtype)
    for view, (rows, columns) in enumerate(_places(geometry, cone)):
        row = _positions(rows, cone.rows).round().astype(int)
        column = columns.round().clip(0, geometry.detectors - 1).astype(int)
        near = np.maximum(np.abs(np.take(cone.rows, row) - rows), np.abs(column - columns)) <= 1
        result[:, view] = np.where(near, levels[row, view, column], np.inf)
    return result


def _places(geometry: Geometry, cone: Cone) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each view, the row and column that the upright one's rays meet: (slices, detectors)."""
    # A curved detector differs from its upright one only along the axis, as a flat one would.
    real, level = (replace(each.vectors, curved=False) for each in (geometry, geometry.upright()))
    heights = np.subtract(cone.slices, cone.middle)[:, None, None] * (0, 0, 1)
    for view, (_, point, column, row) in enumerate(real.table):
        points = level[view : view + 1].rays(geometry.columns)[0] + heights
        directions = level[view : view + 1].direction_at(points)
        # Cramer's rule, for: points + t directions = point + columns column + rows row.
        normal = np.cross(points - point, directions)
        determinant = directions @ np.cross(column, row)
        yield (
            normal @ column / determinant + cone.middle,
            geometry.center - normal @ row / determinant,
        )


def _positions(rows: np.ndarray, held: Sequence[int]) -> np.ndarray:
    return np.interp(rows, held, np.arange(len(held)))

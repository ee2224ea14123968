"""Joseph's method in 3-D, in torch: for a GPU, float64, or an install with no compiler."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from svct_tools.physics.backprojection import each_view, sampling_grid
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import GPU_BLOCK


class Column(NamedTuple):
    """An unbroken run of slices or rows. `first` is the first one's distance from the middle."""

    first: float
    length: int

    def heights(self, like: Tensor) -> Tensor:
        return self.first + torch.arange(self.length).to(like)


def column_table(geometry: Geometry) -> Tensor:
    """(views · detectors, 2, 2, 3) in float64: the rays to each column of the detector.

    It has the point and the direction of the ray to the reference row, and then their change with
    each row. X and Y are the grid's indices.
    """
    first, second = (np.stack(geometry.vectors.rays(geometry.columns, row), 2) for row in (0, 1))
    table = np.stack([first, second - first], 2).reshape(-1, 2, 2, 3)
    table[:, 0, 0, :2] += (geometry.size - 1) / 2 - np.array(geometry.origin)
    return torch.from_numpy(table)


def steps(points: Tensor, directions: Tensor) -> tuple[Tensor, Tensor]:
    """Where rays cross line 0 of the grid, and their step to the next line, each (..., 3).

    The lines are the rows or the columns of a slice, whichever a ray crosses more steeply.
    """
    across = directions[..., :2].abs().argmax(-1, keepdim=True)
    step = directions / directions.gather(-1, across)
    return points - points.gather(-1, across) * step, step


class Sampled:
    """(slices, size, size) <-> (rows, rays), with each ray's length as seen along the axis."""

    def __init__(
        self, geometry: Geometry, slices: Column, rows: Column, device: torch.device
    ) -> None:
        self._size, self._slices, self._rows = geometry.size, slices, rows
        self._table = column_table(geometry).to(device)
        self._table[:, 0, 0, 2] -= slices.first

    def project(self, x: Tensor) -> Tensor:
        y = x.new_empty(self._rows.length, len(self._table))
        for rays, grid, lengths in self._steps(x):
            values = grid_sample(x[None, None], grid, align_corners=False)[0, 0]
            y[:, rays] = values.mul_(lengths).sum(-1)
        return y

    def back_project(self, y: Tensor) -> Tensor:
        x = y.new_zeros(1, 1, self._slices.length, self._size, self._size)
        adjoint = torch.ops.aten.grid_sampler_3d_backward
        for rays, grid, lengths in self._steps(y):
            values = (y[:, rays, None] * lengths).expand(grid.shape[:-1])[None]
            x += adjoint(values, x, grid, 0, 0, False, [True, False])[0]
        return x[0, 0]

    def _steps(self, like: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Blocks of rays, their points (1, rows, rays, lines, 3), and the length of each step."""
        size, heights = self._size, self._rows.heights(self._table)[:, None, None, None]
        lines = torch.arange(size).to(like)[:, None]
        scale = 2 / self._table.new_tensor([size, size, self._slices.length])
        at_once = max(1, GPU_BLOCK // (size * len(heights)))
        for first in range(0, len(self._table), at_once):
            rays = slice(first, first + at_once)
            reference, change = self._table[rays].unbind(1)
            start, step = steps(*(reference + heights * change).unbind(2))
            lengths = step[..., :2].norm(dim=-1, keepdim=True).to(like)
            start, step = ((start + 0.5) * scale - 1).to(like), (step * scale).to(like)
            yield rays, torch.addcmul(start[:, :, None], step[:, :, None], lines)[None], lengths


def back_project_filtered(geometry: Geometry, slices: Column, rows: Column, y: Tensor) -> Tensor:
    """FDK's back-projection, if upright: (rows, views, detectors) -> (slices, size²)."""
    x, heights = y.new_zeros(slices.length, geometry.size**2), slices.heights(y)[:, None]
    for view, (column, zoom, rise) in enumerate(each_view(geometry, y)):
        row = (heights - rise * geometry.vectors.source[view, 2]) * zoom - rows.first
        grid = sampling_grid((column, geometry.detectors), (row, rows.length))[None]
        x.addcmul_(grid_sample(y[None, None, :, view], grid, align_corners=False)[0, 0], zoom**2)
    return x

"""Joseph's method in a cone beam, in torch: for a GPU, float64, or an install with no compiler.

Seen from above, the rays to one column of the detector are a single ray of the fan. They form a
sheet, in which each ray's height grows in proportion to its depth, the distance from the source.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import GPU_BLOCK, ray_table
from svct_tools.physics.smear import landings

LEAST_DEPTH = 1e-3  # as in cone.c


class Column(NamedTuple):
    """An unbroken run of slices or rows, by the first one's height above the source's plane."""

    first: float
    length: int

    def heights(self, like: Tensor) -> Tensor:
        return self.first + torch.arange(self.length).to(like)


def sheet_table(geometry: Geometry) -> Tensor:
    """(rays, 6): `ray_table`, the depth at line 0 over the axis's, and its change with a line."""
    rays = ray_table(geometry)
    start, slope, _, turned = rays.numpy().T
    angle, middle = np.repeat(geometry.angles, geometry.detectors), (geometry.size - 1) / 2
    by_x, by_y = -np.sin(angle) * geometry.curvature, -np.cos(angle) * geometry.curvature
    along, across = np.where(turned, by_y, by_x), np.where(turned, by_x, by_y)
    corner = 1 + by_x * (geometry.origin[0] - middle) + by_y * (geometry.origin[1] - middle)
    depths = np.column_stack([corner + along * start, across + along * slope])
    return torch.cat([rays, torch.from_numpy(depths)], 1)


class Sampled:
    """(slices, size, size) <-> (rows, rays), without the rays' obliquity."""

    def __init__(
        self, geometry: Geometry, slices: Column, rows: Column, device: torch.device
    ) -> None:
        self._size, self._slices, self._rows = geometry.size, slices, rows
        self._table = sheet_table(geometry).to(device)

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
            values = y[None, None, :, rays, None] * lengths
            x += adjoint(values, x, grid, 0, 0, False, [True, False])[0]
        return x[0, 0]

    def _steps(self, like: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Blocks of rays, their points (1, rows, rays, lines, 3), and the length of each step."""
        size, heights = self._size, self._rows.heights(like)[:, None, None]
        lines = torch.arange(size).to(self._table)
        at_once = max(1, GPU_BLOCK // (size * len(heights)))
        for first in range(0, len(self._table), at_once):
            rays = slice(first, first + at_once)
            start, slope, length, turned, depth, deepening = self._table[rays].T[..., None]
            place, depth = start + slope * lines, depth + deepening * lines
            x, y = (torch.where(turned == side, place, lines).to(like) for side in (0, 1))
            z = heights * depth.to(like) - self._slices.first
            grid = _grid((x, size), (y, size), (z, self._slices.length))
            yield rays, grid, (length * (depth >= LEAST_DEPTH)).to(like)


def smear(geometry: Geometry, slices: Column, rows: Column, y: Tensor) -> Tensor:
    """FDK's back-projection: (rows, views, detectors) -> (slices, size²)."""
    x, heights = y.new_zeros(slices.length, geometry.size**2), slices.heights(y)[:, None]
    for view, (left, share, zoom) in enumerate(landings(geometry, y.device, y.dtype)):
        grid = _grid((left + share, geometry.detectors), (heights * zoom - rows.first, rows.length))
        x.addcmul_(grid_sample(y[None, None, :, view], grid, align_corners=False)[0, 0], zoom**2)
    return x


def _grid(*axes: tuple[Tensor, int]) -> Tensor:
    """Indices along axes of these lengths, as `grid_sample` takes them."""
    scaled = ((2 * index + 1) / length - 1 for index, length in axes)
    return torch.stack(torch.broadcast_tensors(*scaled), -1)[None]

"""Joseph's discretisation of line integrals, as a matrix or computed on the fly in torch.

A ray steps through the rows or columns that it crosses most steeply, and interpolates linearly
in each. So a start, a slope and the length of a step say all about it, in any beam. Each form has
`project` and `back_project`, which use the same weights.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.sparse import Sparse

# Steps handled at once: what stays in a CPU's cache, or keeps a GPU busy.
CPU_BLOCK = 2**16
GPU_BLOCK = 2**23


class Span(NamedTuple):
    """An unbroken run of slices or rows. `first` is the first one's Z. By default it is a plane."""

    first: float = 0.0
    length: int = 1

    def heights(self, like: Tensor) -> Tensor:
        return self.first + torch.arange(self.length).to(like)


def ray_table(geometry: Geometry) -> Tensor:
    """(rays, 4) in float64: start, slope, length, and 1 for a ray that steps through columns."""
    angle, offset = (part.ravel() for part in geometry.rays())
    cos, sin = np.cos(angle), -np.sin(angle)
    turned = np.abs(sin) > np.abs(cos)
    along, across = np.where(turned, sin, cos), np.where(turned, cos, sin)
    middle = (geometry.size - 1) / 2
    start = middle + (offset + middle * across) / along
    return torch.from_numpy(np.column_stack([start, -across / along, 1 / np.abs(along), turned]))


def column_table(geometry: Geometry) -> Tensor:
    """(views · detectors, 2, 2, 3) in float64: the rays to each column of the detector.

    It has the point and the direction of the ray to the reference row, and then their change with
    each row. X and Y are the grid's indices.
    """
    first, second = (np.stack(geometry.vectors.rays(geometry.columns, row), 2) for row in (0, 1))
    table = np.stack([first, second - first], 2).reshape(-1, 2, 2, 3)
    table[:, 0, 0, :2] += (geometry.size - 1) / 2 - np.array(geometry.origin)
    return torch.from_numpy(table)


def sparse_bytes(geometry: Geometry, dtype: torch.dtype) -> int:
    """An upper bound for the matrix and its transpose together."""
    entries = 2 * geometry.views * geometry.detectors * geometry.size
    return 2 * entries * (torch.int32.itemsize + dtype.itemsize)


def matrix(geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Sparse:
    """(n, size²) <-> (n, views · detectors). A ray has two entries for each line of the image."""
    table, size = ray_table(geometry), geometry.size
    lines, shape = torch.arange(size), (len(table), 2, size)
    pixels, weights = torch.empty(shape, dtype=torch.int32), torch.empty(shape, dtype=dtype)
    at_once = max(1, CPU_BLOCK // size)
    for rays, own_pixels, own_weights in zip(
        *(part.split(at_once) for part in (table, pixels, weights)), strict=True
    ):
        start, slope, length, turned = rays.T[..., None, None]
        place = torch.addcmul(start, slope, lines)
        near = place.floor() + torch.arange(2)[:, None]
        inside = near.clamp(0, size - 1)
        own_weights.copy_((1 - (place - near).abs()) * length * (inside == near))
        own_pixels.copy_(torch.where(turned > 0, inside * size + lines, lines * size + inside))
    return Sparse(pixels, weights, size**2, device)


class MatrixFree:
    """For a GPU, float64, or an install with no compiler. It also interpolates between slices.

    It maps (n · slices, size²) <-> (n · rows, views · detectors), for n images or volumes. A ray's
    length is as seen along the axis.
    """

    def __init__(self, geometry: Geometry, slices: Span, rows: Span, device: torch.device) -> None:
        self._volume, self._rows = (slices.length, geometry.size, geometry.size), rows
        self._table = column_table(geometry).to(device)
        self._table[:, 0, 0, 2] -= slices.first

    def project(self, x: Tensor) -> Tensor:
        x = x.reshape(1, -1, *self._volume)
        y = x.new_empty(x.shape[1], self._rows.length, len(self._table))
        for rays, grid, lengths in self._steps(x):
            y[..., rays] = grid_sample(x, grid, align_corners=False)[0].sum(-1) * lengths
        return y.flatten(0, 1)

    def back_project(self, y: Tensor) -> Tensor:
        y = y.reshape(1, -1, self._rows.length, len(self._table))
        x = y.new_zeros(*y.shape[:2], *self._volume)
        adjoint = torch.ops.aten.grid_sampler_3d_backward
        for rays, grid, lengths in self._steps(y):
            values = (y[..., rays] * lengths)[..., None].expand(-1, -1, *grid.shape[1:-1])
            x += adjoint(values, x, grid, 0, 0, False, [True, False])[0]
        return x.flatten(0, 2).flatten(1)

    def _steps(self, like: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Blocks of rays, their points (1, rows, rays, lines, 3), and the length of each step."""
        size, heights = self._volume[-1], self._rows.heights(self._table)[:, None, None, None]
        lines = torch.arange(size).to(like)[:, None]
        scale = 2 / self._table.new_tensor(self._volume[::-1])
        at_once = max(1, GPU_BLOCK // (size * len(heights) * like.shape[1]))
        for first in range(0, len(self._table), at_once):
            rays = slice(first, first + at_once)
            reference, change = self._table[rays].unbind(1)
            points, directions = (reference + heights * change).unbind(2)
            across = directions[..., :2].abs().argmax(-1, keepdim=True)
            step = directions / directions.gather(-1, across)
            start = points - points.gather(-1, across) * step
            lengths = step[..., :2].norm(dim=-1).to(like)
            start, step = ((start + 0.5) * scale - 1).to(like), (step * scale).to(like)
            yield rays, torch.addcmul(start[:, :, None], step[:, :, None], lines)[None], lengths

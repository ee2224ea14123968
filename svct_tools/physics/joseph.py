"""Joseph's discretisation of line integrals, as a matrix or computed on the fly in torch.

A ray steps through the rows or columns that it crosses most steeply, and interpolates linearly
in each. So a start, a slope and the length of a step say all about it, in any beam. Every form
maps flat batches, (n, size²) <-> (n, views · detectors), with the same entries in both directions.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.sparse import Sparse

# Steps handled at once: what stays in a CPU's cache, or keeps a GPU busy.
CPU_BLOCK = 2**16
GPU_BLOCK = 2**23


def ray_table(geometry: Geometry) -> Tensor:
    """(rays, 4) in float64: start, slope, length, and 1 for a ray that steps through columns."""
    angle, offset = (part.ravel() for part in geometry.rays())
    cos, sin = np.cos(angle), -np.sin(angle)
    turned = np.abs(sin) > np.abs(cos)
    along, across = np.where(turned, sin, cos), np.where(turned, cos, sin)
    middle = (geometry.size - 1) / 2
    start = middle + (offset + middle * across) / along
    return torch.from_numpy(np.column_stack([start, -across / along, 1 / np.abs(along), turned]))


def _entries(
    table: Tensor, size: int, dtype: torch.dtype
) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Yield blocks (rays, pixels, weights), the last two of shape (rays, 2 · size)."""
    lines = torch.arange(size, device=table.device)
    at_once = max(1, (CPU_BLOCK if table.is_cpu else GPU_BLOCK) // size)
    for first in range(0, len(table), at_once):
        rays = slice(first, first + at_once)
        start, slope, length, turned = table[rays].T[..., None]
        place = torch.addcmul(start, slope, lines)
        left = place.floor().clamp_(0, max(size - 2, 0))
        place = place.sub_(left).to(dtype)
        weights = torch.cat([place, place - 1], 1).abs_().neg_().add_(1).relu_()
        along, across = (1 + (size - 1) * kind.long() for kind in (turned, 1 - turned))
        pixels = torch.addcmul(lines * across, left.long(), along)
        if size == 1:
            yield rays, pixels, weights[:, :1] * length.to(dtype)
        else:
            yield rays, torch.cat([pixels, pixels + along], 1), weights.mul_(length.to(dtype))


def sparse_bytes(geometry: Geometry, dtype: torch.dtype) -> int:
    """An upper bound for the matrix and its transpose together."""
    entries = 2 * geometry.views * geometry.detectors * geometry.size
    return 2 * entries * (torch.int32.itemsize + dtype.itemsize)


def matrix(geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Sparse:
    table, size = ray_table(geometry), geometry.size
    shape = (len(table), min(2, size) * size)
    columns, values = torch.empty(shape, dtype=torch.int32), torch.empty(shape, dtype=dtype)
    for rays, pixels, weights in _entries(table, size, dtype):
        columns[rays], values[rays] = pixels, weights
    return Sparse(columns, values, size**2, device)


class MatrixFree:
    """The entries, computed block by block at every call."""

    def __init__(self, geometry: Geometry, device: torch.device) -> None:
        self._size, self._table = geometry.size, ray_table(geometry).to(device)

    def project(self, x: Tensor) -> Tensor:
        y = x.new_empty(len(x), len(self._table))
        for rays, pixels, weights in _entries(self._table, self._size, x.dtype):
            for image, measured in zip(x, y, strict=True):
                measured[rays] = image.take(pixels).mul_(weights).sum(1)
        return y

    def back_project(self, y: Tensor) -> Tensor:
        x = y.new_zeros(len(y), self._size**2)
        for rays, pixels, weights in _entries(self._table, self._size, y.dtype):
            for image, measured in zip(x, y, strict=True):
                image.scatter_add_(0, pixels.flatten(), (weights * measured[rays, None]).flatten())
        return x

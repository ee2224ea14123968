"""The back-projection of FBP and FDK, which interpolates each view linearly.

It is not the projector's adjoint, whose narrower footprint passes more noise and leaves a moiré.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import GPU_BLOCK, Span
from svct_tools.physics.linear import Linear
from svct_tools.physics.sparse import CSR_DEVICES, Sparse
from svct_tools.physics.vectors import Hit

# Up to this many pixel-view pairs, a stored matrix is quick to build and the fastest to apply.
MATRIX_LIMIT = 2**23
# Beyond it, a CPU rounds the detector coordinates of a parallel beam to this fraction of a pixel.
PHASES = 32
# Pixel-view pairs whose detector coordinates are worked out together, within a CPU's cache.
PAIRS_AT_ONCE = 2**18


def back_project(geometry: Geometry, y: Tensor) -> Tensor:
    """(n, views, detectors) -> (n, size, size). Each pixel's share is weighted by its zoom²."""
    size = geometry.size
    if size**2 * geometry.views <= MATRIX_LIMIT and y.device.type in CSR_DEVICES:
        matrix = _matrix(geometry, y.device, y.dtype)
        images = Linear.apply(y.flatten(1), matrix.project, matrix.back_project)
    elif not y.is_cpu:
        images = back_project_rows(geometry.planar, Span(), Span(), y[:, None])
    elif geometry.source is None:
        images = torch.stack([_by_shifts(geometry, sinogram) for sinogram in y])
    else:
        images = _by_views(geometry, y)
    return images.reshape(-1, size, size)


def back_project_rows(geometry: Geometry, slices: Span, rows: Span, y: Tensor) -> Tensor:
    """For an upright detector: (n, rows, views, detectors) -> (n, slices, size²)."""
    x, heights = y.new_zeros(len(y), slices.length, geometry.size**2), slices.heights(y)[:, None]
    source_heights = y.new_tensor(geometry.vectors.source[:, 2, None, None])
    # A GPU is slow to start a call, so it gets many views in each.
    at_once = 1 if y.is_cpu else max(1, GPU_BLOCK // (x[0].numel() * math.ceil(len(x) / 8)))
    for views, hit in hits(geometry, y, at_once):
        column, zoom, rise = (part[:, None] for part in hit)
        row = (heights - rise * source_heights[views]) * zoom - rows.first
        scaled = (2 * column + 1) / geometry.detectors - 1, (2 * row + 1) / rows.length - 1
        grid = torch.stack(torch.broadcast_tensors(*scaled), -1)
        values = grid_sample(y[:, :, views].movedim(2, 0), grid, align_corners=False)
        x += (values * zoom[:, None] ** 2).sum(0)
    return x


def hits(geometry: Geometry, like: Tensor, at_once: int) -> Iterator[tuple[slice, Hit]]:
    """Blocks of views, and where each pixel's ray meets their detectors: (views, size²).

    The column is a detector coordinate, and is kept on the detector.
    """
    offsets = torch.arange(geometry.size).to(like) - (geometry.size - 1) / 2
    x, y = offsets + geometry.origin[0], offsets[:, None] + geometry.origin[1]
    for first in range(0, geometry.views, at_once):
        views = slice(first, first + at_once)
        column, zoom, rise = (part.flatten(1) for part in geometry.vectors[views].hit(x, y, torch))
        column = column.add_(geometry.center).clamp_(0, geometry.detectors - 2)
        yield views, Hit(column, zoom, rise)


def each_view(geometry: Geometry, like: Tensor) -> Iterator[Hit]:
    """The `hits` of one view after another."""
    for _, block in hits(geometry, like, max(1, PAIRS_AT_ONCE // geometry.size**2)):
        yield from map(Hit, *block)


@lru_cache(maxsize=4)
def _matrix(geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Sparse:
    shape = (geometry.views, 2, geometry.size**2)
    rays, weights = torch.empty(shape, dtype=torch.int32), torch.empty(shape, dtype=dtype)
    for view, (column, zoom, _) in enumerate(each_view(geometry, weights)):
        left, share, gain = column.int() + view * geometry.detectors, column.frac(), zoom.square_()
        rays[view, 0], weights[view, 0] = left, (1 - share) * gain
        rays[view, 1], weights[view, 1] = left + 1, share * gain
    rays, weights = (part.flatten(0, 1).T.contiguous() for part in (rays, weights))
    return Sparse(rays, weights, geometry.views * geometry.detectors, device)


def _by_views(geometry: Geometry, y: Tensor) -> Tensor:
    """One view of one image at a time, which stays in a CPU's cache."""
    images = [y.new_zeros(geometry.size**2) for _ in y]
    for view, (column, zoom, _) in enumerate(each_view(geometry, y)):
        left, share, gain = column.int(), column.frac_(), zoom.square_()
        for image, line in zip(images, y[:, view], strict=True):
            image.addcmul_(_interpolate(line, left, share), gain)
    return torch.stack(images)


def _by_shifts(geometry: Geometry, sinogram: Tensor) -> Tensor:
    """One sinogram of a parallel beam, with no work for each pixel but a copy.

    A view q adds q(aX + bY + c) to the image, so every row is the same function of X, shifted.
    Tabulated at PHASES sub-pixel shifts, it holds each row as a contiguous slice. Views in which
    b is the larger do the same with columns.
    """
    size, span = geometry.size, 2 * geometry.size + 1
    samples = (torch.arange(span) - size + torch.arange(PHASES)[:, None] / PHASES).to(sinogram)
    offsets = torch.arange(size) - (size - 1) / 2
    by_rows, by_columns = sinogram.new_zeros(size, size), sinogram.new_zeros(size, size)
    factors = geometry.vectors.matrices()[:, 0].tolist()
    for (along, across, constant), view in zip(factors, sinogram, strict=True):
        middle = constant + along * geometry.origin[0] + across * geometry.origin[1]
        image = by_rows
        if abs(along) < abs(across):
            along, across, image = across, along, by_columns
        column = (samples.flatten() * along + (middle + geometry.center)).clamp_(0, len(view) - 2)
        table = _interpolate(view, column.int(), column.frac())
        shift = ((offsets * (across / along) + (size + 1) / 2) * PHASES).round().long()
        image += table.unfold(0, size, 1).index_select(0, shift % PHASES * span + shift // PHASES)
    return by_rows + by_columns.T


def _interpolate(line: Tensor, left: Tensor, share: Tensor) -> Tensor:
    return line.index_select(0, left).lerp(line[1:].index_select(0, left), share)

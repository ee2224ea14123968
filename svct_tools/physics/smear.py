"""The back-projection of FBP, which interpolates each view linearly.

It is not the projector's adjoint, whose narrower footprint passes more noise and leaves a moiré.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import torch
from torch import Tensor

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.operator import Linear
from svct_tools.physics.sparse import CSR_DEVICES, Sparse

# Up to this many pixel-view pairs, a stored matrix is quick to build and the fastest to apply.
MATRIX_LIMIT = 2**23
# Beyond it, the positions of a parallel beam are rounded to this fraction of a pixel.
PHASES = 32


def smear(geometry: Geometry, y: Tensor) -> Tensor:
    """(n, views, detectors) -> (n, size, size)."""
    size = geometry.size
    if size**2 * geometry.views <= MATRIX_LIMIT and y.device.type in CSR_DEVICES:
        matrix = _matrix(geometry, y.device, y.dtype)
        return Linear.apply(y.flatten(1), matrix.project, matrix.back_project).view(-1, size, size)
    if geometry.source is None:
        return torch.stack([_by_shifts(geometry, sinogram) for sinogram in y])
    images = y.new_zeros(len(y), size**2)
    for view, (left, share, zoom) in enumerate(landings(geometry, y.device, y.dtype)):
        gain = zoom.square_()
        for image, readings in zip(images, y[:, view], strict=True):
            near, far = readings.index_select(0, left), readings[1:].index_select(0, left)
            image.addcmul_(near.lerp(far, share), gain)
    return images.view(-1, size, size)


def landings(
    geometry: Geometry, device: torch.device, dtype: torch.dtype
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """For each view and flat pixel: the detector to its left, the next one's share, and a zoom."""
    offsets = torch.arange(geometry.size, device=device, dtype=dtype) - (geometry.size - 1) / 2
    x, y = offsets + geometry.origin[0], offsets[:, None] + geometry.origin[1]
    for angle in geometry.angles:
        cos, sin, curvature = math.cos(angle), math.sin(angle), geometry.curvature
        zoom = (1 - x * (sin * curvature) - y * (cos * curvature)).reciprocal_().flatten()
        place = (x * cos - y * sin).flatten().mul_(zoom).add_(geometry.center)
        left = place.clamp_(0, geometry.detectors - 2).int()
        yield left, place.frac_(), zoom


@lru_cache(maxsize=4)
def _matrix(geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Sparse:
    shape = (geometry.views, 2, geometry.size**2)
    rays, weights = torch.empty(shape, dtype=torch.int32), torch.empty(shape, dtype=dtype)
    for view, (left, share, zoom) in enumerate(landings(geometry, torch.device("cpu"), dtype)):
        gain = zoom.square_()
        left += view * geometry.detectors
        rays[view, 0], weights[view, 0] = left, (1 - share) * gain
        rays[view, 1], weights[view, 1] = left + 1, share * gain
    rays, weights = (part.flatten(0, 1).T.contiguous() for part in (rays, weights))
    return Sparse(rays, weights, geometry.views * geometry.detectors, device)


def _by_shifts(geometry: Geometry, sinogram: Tensor) -> Tensor:
    """One sinogram of a parallel beam, with no work for each pixel but a copy.

    A view q adds q((X − Y tan θ) cos θ + center) to the image, so every row is the same function
    of X, shifted. Tabulated at PHASES sub-pixel shifts, it holds each row as a contiguous slice.
    Views nearer to 90° do the same with columns.
    """
    size, device = geometry.size, sinogram.device
    span = 2 * size + 1
    samples = (torch.arange(span) - size + torch.arange(PHASES)[:, None] / PHASES).to(sinogram)
    offsets = torch.arange(size, device=device) - (size - 1) / 2
    by_rows, by_columns = sinogram.new_zeros(size, size), sinogram.new_zeros(size, size)
    for angle, view in zip(geometry.angles, sinogram, strict=True):
        along, across, image = math.cos(angle), -math.sin(angle), by_rows
        center = geometry.center + along * geometry.origin[0] + across * geometry.origin[1]
        if abs(along) < abs(across):
            along, across, image = across, along, by_columns
        position = (samples.flatten() * along + center).clamp_(0, len(view) - 2)
        left = position.int()
        table = view.index_select(0, left).lerp(view[1:].index_select(0, left), position.frac())
        shift = ((offsets * (across / along) + (size + 1) / 2) * PHASES).round().long()
        image += table.unfold(0, size, 1).index_select(0, shift % PHASES * span + shift // PHASES)
    return by_rows + by_columns.T

"""Filtered back-projection with the Ram-Lak filter."""

import math
from dataclasses import replace
from functools import lru_cache

import torch
from torch import Tensor

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import CSR_DEVICES, Sparse
from svct_tools.physics.operator import Linear, check_shape

# Up to this many pixel-view pairs, a stored matrix is quick to build and the fastest to apply.
MATRIX_LIMIT = 2**23
# Beyond it, positions are rounded to this fraction of a pixel.
PHASES = 32


def fbp(geometry: Geometry, y: Tensor) -> Tensor:
    """(..., views, detectors) -> (..., size, size), on y's device and in its type and units.

    Each view is weighted by the angle it covers. The filter spreads a view beyond the detector's
    ends, and those tails are back-projected too: without them the corners are too bright.
    """
    check_shape(y, (geometry.views, geometry.detectors), "sinograms")
    wide, length, response = _filter(geometry, y.device, y.dtype)
    filtered = torch.fft.irfft(torch.fft.rfft(y, length) * response, length)[..., : wide.detectors]
    filtered = filtered.reshape(-1, wide.views, wide.detectors)
    if wide.size**2 * wide.views <= MATRIX_LIMIT and y.device.type in CSR_DEVICES:
        matrix = _interpolation_matrix(wide, y.device, y.dtype)
        images = Linear.apply(filtered.flatten(1), matrix.back_project, matrix.project)
    else:
        images = torch.stack([_smear(wide, sinogram) for sinogram in filtered])
    return images.reshape(*y.shape[:-2], geometry.size, geometry.size)


@lru_cache(maxsize=4)
@torch.inference_mode(False)
def _filter(
    geometry: Geometry, device: torch.device, dtype: torch.dtype
) -> tuple[Geometry, int, Tensor]:
    """A detector wide enough to see the corners, an FFT length, and each view's filter.

    The filter also shifts the view onto that wider detector.
    """
    shorter_side = min(geometry.center, geometry.detectors - 1 - geometry.center)
    margin = max(0, math.ceil(geometry.size / math.sqrt(2) + 1 - shorter_side))
    wide = replace(
        geometry, detectors=geometry.detectors + 2 * margin, center=geometry.center + margin
    )
    length = 2 ** math.ceil(math.log2(2 * (geometry.detectors + margin)))
    n = torch.arange(length, dtype=torch.float64) - length // 2
    kernel = torch.where(n % 2 == 1, -1 / (math.pi * n) ** 2, (n == 0) / 4)
    response = torch.fft.rfft(kernel.roll(margin - length // 2))
    coverage = torch.from_numpy(geometry.coverage())[:, None]
    return wide, length, (coverage * response).to(device, dtype.to_complex())


@lru_cache(maxsize=4)
def _interpolation_matrix(geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Sparse:
    # Not the projector's adjoint, whose narrower footprint passes more noise and leaves a moiré.
    return Sparse(geometry, device, dtype, min_width=1)


def _smear(geometry: Geometry, sinogram: Tensor) -> Tensor:
    """Back-project one sinogram by linear interpolation, with no work for each pixel but a copy.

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
        if abs(along) < abs(across):
            along, across, image = across, along, by_columns
        position = (samples.flatten() * along + geometry.center).clamp_(0, len(view) - 2)
        left = position.int()
        table = view.index_select(0, left).lerp(view[1:].index_select(0, left), position.frac())
        shift = ((offsets * (across / along) + (size + 1) / 2) * PHASES).round().long()
        image += table.unfold(0, size, 1).index_select(0, shift % PHASES * span + shift // PHASES)
    return by_rows + by_columns.T

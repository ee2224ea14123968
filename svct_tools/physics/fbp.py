"""Filtered back-projection with the Ram-Lak filter."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.operator import check_shape
from svct_tools.physics.redundancy import is_offset, line_weights
from svct_tools.physics.smear import smear

# Of the corners' distance. Rays to corners near the source fan out without limit.
WIDEST_SHADOW = 2.0


def fbp(geometry: Geometry, y: Tensor) -> Tensor:
    """(..., views, detectors) -> (..., size, size), on y's device and in its type and units.

    Each view is weighted by the angle it covers. The filter spreads a view beyond the detector's
    ends, and those tails are back-projected too: without them the corners are too bright.
    """
    check_shape(y, (geometry.views, geometry.detectors), "sinograms")
    wide, views = filtered(geometry, y)
    images = smear(wide, views.reshape(-1, wide.views, wide.detectors))
    return images.reshape(*y.shape[:-2], geometry.size, geometry.size)


def filtered(geometry: Geometry, y: Tensor) -> tuple[Geometry, Tensor]:
    """A detector wide enough to see the corners, and the weighted and filtered views on it."""
    wide, length, weights, response = _filter(geometry, y.device, y.dtype)
    views = torch.fft.irfft(torch.fft.rfft(y * weights, length) * response, length)
    return wide, views[..., : wide.detectors]


@lru_cache(maxsize=4)
@torch.inference_mode(False)
def _filter(
    geometry: Geometry, device: torch.device, dtype: torch.dtype
) -> tuple[Geometry, int, Tensor, Tensor]:
    """A detector wide enough to see the corners, an FFT length, the weights and the filter.

    The filter also shifts the view onto that wider detector.
    """
    shorter_side = min(geometry.center, geometry.detectors - 1 - geometry.center)
    zoom = min(WIDEST_SHADOW, (1 - (geometry.reach * geometry.curvature) ** 2) ** -0.5)
    margin = max(0, math.ceil(geometry.reach * zoom + 1 - shorter_side))
    wide = replace(
        geometry, detectors=geometry.detectors + 2 * margin, center=geometry.center + margin
    )
    length = 2 ** math.ceil(math.log2(2 * (geometry.detectors + margin)))
    n = torch.arange(length, dtype=torch.float64) - length // 2
    kernel = torch.where(n % 2 == 1, -1 / (math.pi * n) ** 2, (n == 0) / 4)
    response = torch.fft.rfft(kernel.roll(margin - length // 2)).to(device, dtype.to_complex())
    if geometry.source or (geometry.size > geometry.detectors and is_offset(geometry)):
        weights = line_weights(geometry) * np.cos(geometry.fan_angles())
    else:
        weights = geometry.coverage()[:, None]
    return wide, length, torch.from_numpy(weights).to(device, dtype), response

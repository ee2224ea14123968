"""Filtered back-projection with the Ram-Lak filter."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from svct_tools.physics.backprojection import back_project
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.linear import check_shape
from svct_tools.physics.redundancy import is_offset, line_weights
from svct_tools.physics.vectors import cross, inner, length

# The detector is widened to at most this many times the corners' distance from the axis, since
# rays to corners near the source fan out without limit.
MAX_WIDENING = 2.0


def fbp(geometry: Geometry, y: Tensor) -> Tensor:
    """(..., views, detectors) -> (..., size, size), on y's device and in its type and units.

    Each view is weighted by the angle it covers. The filter spreads a view beyond the detector's
    ends, and those tails are back-projected too: without them the corners are too bright.
    """
    check_shape(y, (geometry.views, geometry.detectors), "sinograms")
    wide, views = filtered(geometry, y)
    images = back_project(wide, views.reshape(-1, wide.views, wide.detectors))
    return images.reshape(*y.shape[:-2], geometry.size, geometry.size)


def filtered(geometry: Geometry, y: Tensor) -> tuple[Geometry, Tensor]:
    """A detector wide enough to see the corners, and the weighted and filtered views on it."""
    wide, padded, weights, response = _filter(geometry, y.device, y.dtype)
    views = torch.fft.irfft(torch.fft.rfft(y * weights, padded) * response, padded)
    return wide, views[..., : wide.detectors]


@lru_cache(maxsize=4)
@torch.inference_mode(False)
def _filter(
    geometry: Geometry, device: torch.device, dtype: torch.dtype
) -> tuple[Geometry, int, Tensor, Tensor]:
    """A detector wide enough to see the corners, an FFT length, the weights and the filter.

    The filter also shifts the view onto that wider detector.
    """
    wide = _widened(geometry)
    before = round(wide.center - geometry.center)
    after = wide.detectors - geometry.detectors - before
    padded = 2 ** math.ceil(math.log2(2 * (geometry.detectors + max(before, after))))
    n = np.arange(padded) - padded // 2
    distance = np.abs(n).clip(min=1.0)
    if geometry.curved:
        # On an arc, the distance between two rays goes as the sine of the angle between them.
        # No two are half a turn apart, so the floor only keeps unused values finite.
        half_turns = distance * geometry.unturned.angular_pitch().mean() / math.pi
        distance *= np.sinc(half_turns).clip(min=0.01)
    kernel = torch.from_numpy(np.where(n % 2 == 1, -1 / (math.pi * distance) ** 2, (n == 0) / 4))
    response = torch.fft.rfft(kernel.roll(before - padded // 2)).to(device, dtype.to_complex())
    return wide, padded, torch.from_numpy(_weights(geometry)).to(device, dtype), response


def _widened(geometry: Geometry) -> Geometry:
    """Add as many detector pixels at each end as it takes to see the image's corners."""
    cameras, sine = geometry.unturned, geometry.reach * geometry.curvature
    widening = math.asin(sine) / sine if geometry.curved else (1 - sine**2) ** -0.5
    extent = geometry.reach * min(widening, MAX_WIDENING) / length(cameras.column_step)
    extent = (extent + np.abs(cameras.hit(0.0, 0.0).column)).max() + 1
    if geometry.curved:
        extent = min(extent, math.pi / 2 / geometry.curvature - 1)
    first, last = math.floor(geometry.center - extent), math.ceil(geometry.center + extent)
    return geometry.cropped(min(first, 0), max(last + 1, geometry.detectors))


def _weights(geometry: Geometry) -> np.ndarray:
    """The angle that each measurement stands for, times the density of the rays around it."""
    if geometry.source or (geometry.size > geometry.detectors and is_offset(geometry)):
        angles = line_weights(geometry)
    else:
        angles = geometry.coverage()[:, None]
    # In a circular scan, this density is the cosine of the fan angle.
    cameras = geometry.unturned
    _, directions = cameras.rays(geometry.columns)
    distance = np.abs(inner(cameras.source[:, None], directions)) / length(directions)
    _, central = cameras.rays(np.zeros(1))
    return angles * distance / np.abs(cross(cameras.column_step[:, None], central))

"""Damp what tilted rays cannot see: broad patterns that change quickly along the axis.

A tilted ray averages the slices that it crosses, so one of them could be empty and the next twice
as dense. A prior of single slices has nothing against that, so it gains a term that says how
unlikely such modes are: at the in-plane frequency k and the axial one κ, a precision of

    (κ / a)⁴ / P(k),    a² = (SLOPE k)² + BROADEST²

with P the power of its Gaussian fit. Modes that the data do see are put back by the guidance.
"""

import math

import torch
from torch import Tensor

from svct_tools.priors.dct import dct, dct_matrix, idct, radii
from svct_tools.priors.gaussian import Gaussian

SLOPE = 4.0  # Rays that are tilted by up to 14° hide only steeper modes.
BROADEST = 0.3  # radians a slice


def smooth_along_axis(slices: Tensor, gaussian: Gaussian, sigma: float, pitch: float) -> Tensor:
    """Apply that term to denoised slices (slices, N, N), which lie `pitch` pixels apart."""
    count, size = len(slices), slices.shape[-1]
    across = 2 * math.pi * pitch * radii(size).to(slices)
    along = math.pi / count * torch.arange(count).to(slices)[:, None]
    steepness = along**2 / ((SLOPE * across) ** 2 + BROADEST**2)
    power = gaussian.spectrum + gaussian.factors.square().sum(0)
    penalty = steepness**2 * sigma**2 / (power + sigma**2)
    cosines = dct_matrix(count, slices.device, slices.dtype)
    return idct(cosines.T @ (cosines @ dct(slices) / (1 + penalty)))

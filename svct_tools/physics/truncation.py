"""Extend views that the detector cuts off, since FBP makes a bright rim of a step."""

import math

import torch
from torch import Tensor

from svct_tools.physics.foreign import Foreign
from svct_tools.physics.operator import Operator
from svct_tools.physics.redundancy import is_offset

# A view whose end is below this share of the peak ends in air.
CUT = 0.1


def extended(A: Operator, y: Tensor) -> tuple[Operator, Tensor]:
    """On a grid wider than the detector, a cut end falls to zero as a disc that fills it does."""
    geometry, ends = A.geometry, y[..., [0, -1]]
    cut = ends.abs().median(-2, True).values > CUT * y.abs().amax((-2, -1), True)
    if (
        isinstance(A, Foreign)
        or not A.length_power
        or geometry.size <= geometry.detectors
        or not cut.any()
    ):
        return A, y
    reaches = (geometry.center + 0.5, geometry.detectors - 0.5 - geometry.center)
    tails = []
    for reach, end in zip(reaches, (ends * cut).unbind(-1), strict=True):
        # A full turn sees from the other side what the near end of an offset detector misses.
        seen = is_offset(geometry) and reach == min(reaches)
        count = 0 if seen else max(0, math.floor(geometry.size / 2 - reach))
        beyond = reach + torch.arange(1, count + 1).to(y)
        chords = ((reach + count) ** 2 - beyond**2).clamp(min=0) / (count * (2 * reach + count))
        tails.append(end[..., None] * chords.sqrt())
    y = torch.cat([tails[0].flip(-1), y, tails[1]], -1)
    wide = geometry.cropped(-tails[0].shape[-1], geometry.detectors + tails[1].shape[-1])
    return A.like(wide, A.device, A.dtype), y

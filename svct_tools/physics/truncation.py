"""Carry on views that the detector cuts off, since FBP makes a bright rim of a step."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from svct_tools.physics.operator import Operator
from svct_tools.physics.projector import Projector
from svct_tools.physics.redundancy import is_offset

# Of the peak. Lower ends are air.
CUT = 0.1


def extended(A: Operator, y: Tensor) -> tuple[Operator, Tensor]:
    """On a grid wider than the detector, a cut end falls to zero as a disc that fills it does."""
    geometry = A.geometry
    margin = math.ceil((geometry.size - geometry.detectors) / 2)
    ends = y[..., [0, -1]]
    cut = ends.abs().median(-2, True).values > CUT * y.abs().amax((-2, -1), True)
    if type(A.planar) is not Projector or margin < 1 or is_offset(geometry) or not cut.any():
        return A, y
    radius = geometry.detectors / 2 + margin
    beyond = geometry.detectors / 2 + torch.arange(margin + 1).to(y)
    chord = (radius**2 - beyond**2).sqrt()
    left, right = ((ends * cut)[..., None] * chord[1:] / chord[0]).unbind(-2)
    wide = replace(
        geometry, detectors=geometry.detectors + 2 * margin, center=geometry.center + margin
    )
    return A.like(wide, A.device, A.dtype), torch.cat([left.flip(-1), y, right], -1)

"""The preconditioner of solvers that take fixed steps."""

import numpy as np
import torch
from torch import Tensor

from svct_tools.physics.linear import LinearMap
from svct_tools.physics.operator import Operator


def ramp_preconditioner(A: Operator, like: Tensor) -> LinearMap:
    """A filter along the detector that is near (AAᵀ + size)⁻¹, and scaled to be no larger.

    At frequency f a view overlaps itself by about `size`, and its neighbours by 1/(f · coverage).
    """
    geometry, size = A.geometry, A.geometry.size
    length = 2 * geometry.detectors
    frequency = torch.fft.rfftfreq(length, dtype=torch.float64).clamp(min=1 / (4 * size))
    overlap = 1 / (frequency * torch.from_numpy(geometry.coverage())[:, None])
    gain = torch.from_numpy(np.pad(A.gain(), (0, 1), "edge"))
    response = (1 / (gain * overlap.clamp(min=size) + size)).to(like)

    def precondition(r: Tensor) -> Tensor:
        filtered = torch.fft.irfft(torch.fft.rfft(r, length) * response, length)
        return filtered[..., : geometry.detectors]

    # Power iteration approaches the norm from below, hence the margin.
    shape = like.shape if A.coupled else like.shape[-2:]
    probe = torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(like)
    for _ in range(20):
        probe = probe / probe.norm()
        probe = precondition(A(A.T(probe)) + size * probe)
    response /= 1.05 * probe.norm()
    return precondition

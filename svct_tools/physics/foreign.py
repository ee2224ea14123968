"""Wrap a user's own operator, so that it offers all that ours do."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.operator import BareOperator, Operator
from svct_tools.physics.projector import Projector

PROBES = 16


def as_operator(A: BareOperator, device: torch.device) -> Operator:
    """A subclass that does not define `like` is wrapped too, as it may have changed anything."""
    return A if isinstance(A, Operator) and "like" in vars(type(A)) else Foreign(A, device)


class Foreign(Operator):
    """It is applied in float32 on its own grid and device, and is equal only to itself."""

    def __init__(self, A: BareOperator, device: torch.device) -> None:
        self._A, self.geometry, self.device, self.dtype = A, A.geometry, device, torch.float32

    def __call__(self, x: Tensor) -> Tensor:
        return self._A(x.to(self.device, self.dtype)).to(x)

    def T(self, y: Tensor) -> Tensor:
        return self._A.T(y.to(self.device, self.dtype)).to(y)

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Operator:
        return self

    def gain(self) -> np.ndarray:
        return self._measured_gain

    @cached_property
    def _measured_gain(self) -> np.ndarray:
        size = self.geometry.size
        white = torch.randn(PROBES, size, size, generator=torch.Generator().manual_seed(0))
        own, usual = (
            np.square(dct(A(white).detach().numpy())).mean((0, 1))
            for A in (self, Projector(self.geometry))
        )
        return own / usual

    def _identity(self) -> tuple[Any, ...]:
        return (id(self),)

"""Cameras that each measure their own multiple of what an ideal one would."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.operator import Operator


class Gains(Operator):
    """Another operator, with each view multiplied by its gain."""

    def __init__(self, ideal: Operator, gains: tuple[float, ...]) -> None:
        self.ideal, self.gains = ideal, gains
        self.geometry, self.device, self.dtype = ideal.geometry, ideal.device, ideal.dtype
        self.cone, self.length_power = ideal.cone, ideal.length_power

    @property
    def planar(self) -> Operator:
        return Gains(self.ideal.planar, self.gains) if self.cone else self

    def __call__(self, x: Tensor) -> Tensor:
        y = self.ideal(x)
        return y * self._factors(y)

    def T(self, y: Tensor) -> Tensor:
        return self.ideal.T(y * self._factors(y))

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Operator:
        return Gains(self.ideal.like(geometry, device, dtype), self.gains)

    def integrals(self, y: Tensor) -> Tensor:
        return self.ideal.integrals(y / self._factors(y))

    def inverse(self, y: Tensor) -> Tensor:
        return self.ideal.inverse(y / self._factors(y))

    def gain(self) -> np.ndarray:
        return self.ideal.gain() * np.mean(np.square(self.gains))

    def _factors(self, y: Tensor) -> Tensor:
        return y.new_tensor(self.gains)[:, None]

    def _identity(self) -> tuple[Any, ...]:
        return self.ideal, self.gains

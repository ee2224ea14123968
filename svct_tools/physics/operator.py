"""What methods, metrics and checks may ask of a measurement, whatever makes it."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.physics.cone import Cone
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.responses import RESPONSES

LinearMap = Callable[[Tensor], Tensor]


class BareOperator(Protocol):
    """The least that a user's own operator must offer."""

    geometry: Geometry

    def __call__(self, x: Tensor) -> Tensor: ...

    def T(self, y: Tensor) -> Tensor: ...


class Operator:
    """A linear map from images to readings. The defaults here are those of line integrals.

    Operators of one kind, geometry, device and type are equal, so they can be keys of a cache.
    """

    geometry: Geometry
    device: torch.device
    dtype: torch.dtype
    length_power = RESPONSES["integrals"].length_power
    cone: Cone | None = None
    """With one, a batch is no set of problems, but the slices or the rows of a single one."""

    @property
    def planar(self) -> "Operator":
        """The nearest one that takes each sinogram on its own, for a preconditioner."""
        return self

    def __call__(self, x: Tensor) -> Tensor:
        """(..., size, size) -> (..., views, detectors)."""
        raise NotImplementedError

    def T(self, y: Tensor) -> Tensor:
        """The adjoint."""
        raise NotImplementedError

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> "Operator":
        """One of the same kind, with an exact adjoint. It builds nothing until it is applied."""
        raise NotImplementedError

    def integrals(self, y: Tensor) -> Tensor:
        """The line integrals that these readings imply."""
        return y

    def inverse(self, y: Tensor) -> Tensor:
        """A rough one, by filtered back-projection."""
        from svct_tools.physics.fbp import fbp

        return fbp(self.geometry, self.integrals(y))

    def gain(self) -> np.ndarray:
        """The power in each cosine along the detector, over that of line integrals."""
        return np.ones(self.geometry.detectors)

    def detached(self, dtype: torch.dtype = torch.float32) -> "Operator":
        """A copy for a cache to keep, which does not hold this one's matrices alive."""
        return self.like(self.geometry, self.device, dtype)

    def _identity(self) -> tuple[Any, ...]:
        return type(self), self.geometry, self.device, self.dtype

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


def check_shape(tensor: Tensor, shape: tuple[int, int], what: str) -> None:
    if tensor.shape[-2:] != shape:
        raise SvctError(
            f"This geometry takes {what} of {shape[0]} x {shape[1]}, not {tuple(tensor.shape)}."
        )


class Linear(torch.autograd.Function):
    """A linear map whose gradient is its adjoint, so that autograd stores nothing."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, operator: LinearMap, adjoint: LinearMap) -> Tensor:
        ctx.maps = (adjoint, operator)
        # Half precision would swamp the 1% noise that the measurements carry.
        with torch.autocast(x.device.type, enabled=False):
            return operator(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return Linear.apply(gradient, *ctx.maps), None, None

"""What methods, metrics and checks may ask of a measurement, whatever makes it."""

from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from svct_tools.physics.cone import Cone
from svct_tools.physics.fbp import fbp
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.responses import RESPONSES


class BareOperator(Protocol):
    """The least that a user's own operator must offer."""

    geometry: Geometry

    def __call__(self, x: Tensor) -> Tensor: ...

    def T(self, y: Tensor) -> Tensor: ...


class Operator:
    """A linear map from images to measurements. The defaults here are those of line integrals.

    Operators of one kind, geometry, device and type are equal, so they can be keys of a cache.
    """

    geometry: Geometry
    device: torch.device
    dtype: torch.dtype
    length_power = RESPONSES["integrals"].length_power
    cone: Cone | None = None

    @property
    def coupled(self) -> bool:
        """Whether a batch is one problem: the slices of a volume, or the rows of a detector."""
        return self.cone is not None

    @property
    def slice_pitch(self) -> float:
        """The distance between the slices of such a volume, in pixels."""
        return self.cone.pitch if self.cone else 1.0

    @property
    def planar(self) -> "Operator":
        """The nearest operator that takes each sinogram on its own, for a preconditioner."""
        return self

    def dot(self, a: Tensor, b: Tensor) -> Tensor:
        """The inner product within each problem of a batch: (B, 1, 1), or (1, 1, 1) if coupled."""
        products = (a * b).sum((-2, -1), keepdim=True)
        return products.sum(0, keepdim=True) if self.coupled else products

    def __call__(self, x: Tensor) -> Tensor:
        """(..., size, size) -> (..., views, detectors)."""
        raise NotImplementedError

    def T(self, y: Tensor) -> Tensor:
        """The adjoint."""
        raise NotImplementedError

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> "Operator":
        """An operator of the same kind, with an exact adjoint. It builds nothing until used."""
        raise NotImplementedError

    def integrals(self, y: Tensor) -> Tensor:
        """The line integrals that these measurements imply."""
        return y

    def inverse(self, y: Tensor) -> Tensor:
        """A rough inverse, by filtered back-projection."""
        return fbp(self.geometry, y)

    def gain(self) -> np.ndarray:
        """The power in each cosine along the detector, over that of line integrals."""
        return np.ones(self.geometry.detectors)

    def detached(self, dtype: torch.dtype = torch.float32) -> "Operator":
        """A copy for a cache to keep, which does not hold this one's matrices alive."""
        return self.like(self.geometry, self.device, dtype)

    def _identity(self) -> tuple[Any, ...]:
        return type(self), self.geometry, self.cone, self.device, self.dtype

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

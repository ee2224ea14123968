"""The parallel-beam projector and its exact adjoint, in plain torch."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import torch
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import CSR_DEVICES, MatrixFree, Sparse, sparse_bytes

SPARSE_LIMIT_BYTES = 1_100_000_000

LinearMap = Callable[[Tensor], Tensor]


class Operator(Protocol):
    """What every back end offers."""

    geometry: Geometry
    device: torch.device

    def __call__(self, x: Tensor) -> Tensor: ...

    def T(self, y: Tensor) -> Tensor: ...


class Projector:
    """Line integrals by Joseph's method: `A(x)`, and the adjoint `A.T(y)`.

    Both are differentiable, and compute in `dtype` whatever they are given. `sparse` chooses
    between stored matrices and the matrix-free form; by default, the matrices if they fit.
    """

    def __init__(
        self,
        geometry: Geometry,
        device: str | torch.device = "cpu",
        dtype: torch.dtype = torch.float32,
        *,
        sparse: bool | None = None,
    ) -> None:
        self.geometry = geometry
        self.device = torch.device(device)
        self.dtype = dtype
        if sparse is None:
            has_csr = self.device.type in CSR_DEVICES
            sparse = has_csr and sparse_bytes(geometry, dtype) <= SPARSE_LIMIT_BYTES
        self.sparse = sparse
        self._image = (geometry.size, geometry.size)
        self._sinogram = (geometry.views, geometry.detectors)

    @cached_property
    def _form(self) -> Sparse | MatrixFree:
        """Built on first use: FBP needs the geometry alone, and the matrices can take 1 GB."""
        return (Sparse if self.sparse else MatrixFree)(self.geometry, self.device, self.dtype)

    def __call__(self, x: Tensor) -> Tensor:
        """(..., size, size) -> (..., views, detectors)."""
        check_shape(x, self._image, "images")
        flat = x.to(self.dtype).reshape(-1, self._image[0] * self._image[1])
        y = Linear.apply(flat, self._form.project, self._form.back_project)
        return y.reshape(*x.shape[:-2], *self._sinogram)

    def T(self, y: Tensor) -> Tensor:
        """(..., views, detectors) -> (..., size, size)."""
        check_shape(y, self._sinogram, "sinograms")
        flat = y.to(self.dtype).reshape(-1, self._sinogram[0] * self._sinogram[1])
        x = Linear.apply(flat, self._form.back_project, self._form.project)
        return x.reshape(*y.shape[:-2], *self._image)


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

"""The projector and its exact adjoint, in the form that suits the size and the device."""

from functools import cached_property

import torch
from torch import Tensor

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import MatrixFree, Span, matrix, sparse_bytes
from svct_tools.physics.kernel import Compiled, is_compiled
from svct_tools.physics.linear import Linear, check_shape
from svct_tools.physics.operator import Operator
from svct_tools.physics.sparse import CSR_DEVICES, Sparse

# Matrices beat the compiled form only while they stay in the cache, and torch's while they fit.
CACHED_BYTES = 12_000_000
SPARSE_LIMIT_BYTES = 1_100_000_000


class Projector(Operator):
    """Line integrals by Joseph's method: `A(x)`, and the adjoint `A.T(y)`.

    Both are differentiable, and compute in `dtype` whatever they are given. `sparse` chooses
    between stored matrices and a matrix-free form; by default, the faster.
    """

    def __init__(
        self,
        geometry: Geometry,
        device: str | torch.device = "cpu",
        dtype: torch.dtype = torch.float32,
        *,
        sparse: bool | None = None,
    ) -> None:
        self.geometry, self.device, self.dtype = geometry, torch.device(device), dtype
        self._compiled = is_compiled(self.device, dtype)
        if sparse is None:
            limit = CACHED_BYTES if self._compiled else SPARSE_LIMIT_BYTES
            sparse = self.device.type in CSR_DEVICES and sparse_bytes(geometry, dtype) <= limit
        self.sparse = sparse
        self._image = (geometry.size, geometry.size)
        self._sinogram = (geometry.views, geometry.detectors)

    @cached_property
    def _form(self) -> Sparse | Compiled | MatrixFree:
        """Built on first use: FBP needs the geometry alone, and the matrices can take 1 GB."""
        if self.sparse:
            return matrix(self.geometry, self.device, self.dtype)
        if self._compiled:
            return Compiled(self.geometry)
        return MatrixFree(self.geometry.planar, Span(), Span(), self.device)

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

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Operator:
        return Projector(geometry, device, dtype)

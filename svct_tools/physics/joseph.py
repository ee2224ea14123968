"""Joseph's discretisation of line integrals, stored as a matrix or computed on the fly.

A ray steps through the rows or columns that it crosses most steeply, and interpolates linearly
in each. Seen from a pixel that lands at t, with m = max(|cos θ|, |sin θ|), detector d gets

    max(0, 1 − |d − t|/m) / m

Since m ≤ 1, a pixel reaches at most two detectors a view. Both forms map flat batches,
(n, size²) <-> (n, views · detectors), and both directions use the very same entries.
"""

import warnings
from collections.abc import Iterator
from functools import cached_property

import scipy.sparse
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from svct_tools.physics.geometry import Geometry
from svct_tools.transfer import upload

# Images of this many pixels come in batches too small for a batched product to pay.
ONE_AT_A_TIME = 256**2
VECTOR_WIDTH = 16
CPU = torch.device("cpu")
# Pixel-view pairs handled at once: what stays in a CPU's cache, or keeps a GPU busy.
CPU_BLOCK = 2**16
GPU_BLOCK = 2**23
VIEWS_A_BLOCK = 16
CSR_DEVICES = ("cpu", "cuda")


def sparse_bytes(geometry: Geometry, dtype: torch.dtype) -> int:
    """An upper bound for the matrix and its transpose together."""
    entries = 2 * geometry.views * geometry.size**2
    return 2 * entries * (torch.int32.itemsize + dtype.itemsize)


def _footprints(
    geometry: Geometry, device: torch.device, dtype: torch.dtype, min_width: float = 0
) -> Iterator[tuple[slice, slice, Tensor, Tensor, Tensor]]:
    """Yield blocks (views, pixels, d, weight of detector d, weight of detector d + 1).

    The three tensors are (views, pixels), with the pixels flat.
    """
    size = geometry.size
    offsets = torch.arange(size, dtype=torch.float64) - (size - 1) / 2
    all_angles = torch.tensor(geometry.angles, dtype=torch.float64)[:, None]
    for first in range(0, geometry.views, VIEWS_A_BLOCK):
        views = slice(first, first + VIEWS_A_BLOCK)
        cos, sin = all_angles[views].cos(), all_angles[views].sin()
        of_column = upload(offsets * cos + geometry.center, device, dtype)[:, None]
        of_row = upload(-offsets * sin, device, dtype)[:, :, None]
        width = upload(torch.maximum(cos.abs(), sin.abs()).clamp(min=min_width), device, dtype)
        slope = -1 / width**2
        rows = max(1, (CPU_BLOCK if device == CPU else GPU_BLOCK) // (size * len(cos)))
        for row in range(0, size, rows):
            position = (of_row[:, row : row + rows] + of_column).flatten(1)
            left = position.floor().clamp_(0, geometry.detectors - 2)
            position -= left
            near = position.abs().sub_(width).mul_(slope).relu_()
            far = position.sub_(1).abs_().sub_(width).mul_(slope).relu_()
            yield views, slice(row * size, (row + rows) * size), left.long(), near, far


class MatrixFree:
    """The entries, computed block by block at every call."""

    def __init__(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> None:
        self.geometry, self.device, self.dtype = geometry, device, dtype

    def project(self, x: Tensor) -> Tensor:
        y = x.new_zeros(len(x), self.geometry.views, self.geometry.detectors)
        for views, pixels, left, near, far in _footprints(self.geometry, self.device, self.dtype):
            for image, sinogram in zip(x[:, pixels], y[:, views], strict=True):
                sinogram.scatter_add_(1, left, near * image)
                sinogram[:, 1:].scatter_add_(1, left, far * image)
        return y.flatten(1)

    def back_project(self, y: Tensor) -> Tensor:
        x = y.new_zeros(len(y), self.geometry.size**2)
        y = y.unflatten(1, (self.geometry.views, self.geometry.detectors))
        for views, pixels, left, near, far in _footprints(self.geometry, self.device, self.dtype):
            for image, sinogram in zip(x[:, pixels], y[:, views], strict=True):
                values = sinogram.gather(1, left).mul_(near)
                image += values.addcmul_(sinogram[:, 1:].gather(1, left), far).sum(0)
        return x


class Sparse:
    """The matrix and its transpose in CSR form, each made ready when it is first used.

    `min_width` bounds m from below. At 1, `back_project` interpolates each view linearly.
    """

    def __init__(
        self, geometry: Geometry, device: torch.device, dtype: torch.dtype, min_width: float = 0
    ) -> None:
        self.device = device
        shape = (geometry.size**2, geometry.views, 2)
        rays, weights = torch.empty(shape, dtype=torch.int32), torch.empty(shape, dtype=dtype)
        first_ray = torch.arange(geometry.views)[:, None] * geometry.detectors
        for views, pixels, left, near, far in _footprints(geometry, CPU, dtype, min_width):
            left += first_ray[views]
            rays[pixels, views, 0], weights[pixels, views, 0] = left.T, near.T
            rays[pixels, views, 1], weights[pixels, views, 1] = left.T + 1, far.T
        starts = torch.arange(len(rays) + 1, dtype=torch.int32) * (2 * geometry.views)
        self._by_pixel = scipy.sparse.csr_array(
            (weights.view(-1).numpy(), rays.view(-1).numpy(), starts.numpy()),
            shape=(len(rays), geometry.views * geometry.detectors),
        )
        self._by_pixel.eliminate_zeros()

    @cached_property
    def _matrix(self) -> Tensor:
        return _to_torch(self._by_pixel.T.tocsr(), self.device)

    @cached_property
    def _transpose(self) -> Tensor:
        return _to_torch(self._by_pixel, self.device)

    def project(self, x: Tensor) -> Tensor:
        return _multiply(self._matrix, x)

    def back_project(self, y: Tensor) -> Tensor:
        return _multiply(self._transpose, y)


def _to_torch(matrix: scipy.sparse.csr_array, device: torch.device) -> Tensor:
    # A matrix first used in inference mode must still serve outside it.
    with torch.inference_mode(False), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse ")  # CSR tensors announce that they are in beta
        starts, columns, values = (
            torch.from_numpy(part).to(device)
            for part in (matrix.indptr, matrix.indices, matrix.data)
        )
        return torch.sparse_csr_tensor(
            starts, columns, values, matrix.shape, check_invariants=False
        )


def _multiply(matrix: Tensor, batch: Tensor) -> Tensor:
    """batch @ matrixᵀ. The kernel does not depend on the batch size, so neither does rounding."""
    if not batch.is_cpu or batch.dtype != torch.float32:
        return _transposed(matrix @ _transposed(batch))
    if max(matrix.shape) >= ONE_AT_A_TIME:
        return torch.stack([torch.mv(matrix, row) for row in batch.contiguous()])
    # A weighted bag of embeddings is a CSR product, and its kernel is the better vectorised.
    spare = -len(batch) % VECTOR_WIDTH
    padded = torch.nn.functional.pad(batch, (0, 0, 0, spare)) if spare else batch
    product = embedding_bag(
        matrix.col_indices(),
        _transposed(padded),
        matrix.crow_indices(),
        mode="sum",
        per_sample_weights=matrix.values(),
        include_last_offset=True,
    )
    return _transposed(product)[: len(batch)]


def _transposed(table: Tensor) -> Tensor:
    """`table.T.contiguous()`, which on a CPU costs more than a product with few views does."""
    if table.device != CPU or table.numel() == 0:
        return table.T.contiguous()
    # Shuffling one channels-last pixel is the same permutation, with a vectorised kernel.
    pixel = table.contiguous().view(1, 1, 1, -1).permute(0, 3, 1, 2)
    return torch.channel_shuffle(pixel, len(table)).view(table.shape[::-1])

"""A stored matrix and its transpose, applied to flat batches."""

import warnings
from functools import cached_property

import scipy.sparse
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

# Images of this many pixels come in batches too small for a batched product to pay.
ONE_AT_A_TIME = 256**2
VECTOR_WIDTH = 16
CSR_DEVICES = ("cpu", "cuda")


class Sparse:
    """Row i of the matrix has weights[i] in its columns[i]. Each side is made on first use."""

    def __init__(self, columns: Tensor, weights: Tensor, width: int, device: torch.device) -> None:
        self.device = device
        starts = torch.arange(len(columns) + 1, dtype=torch.int32) * columns[0].numel()
        self._rows = scipy.sparse.csr_array(
            (weights.view(-1).numpy(), columns.view(-1).numpy(), starts.numpy()),
            shape=(len(columns), width),
        )
        self._rows.eliminate_zeros()
        self._rows.sort_indices()

    @cached_property
    def _matrix(self) -> Tensor:
        return _to_torch(self._rows, self.device)

    @cached_property
    def _transpose(self) -> Tensor:
        return _to_torch(self._rows.T.tocsr(), self.device)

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
        return transposed(matrix @ transposed(batch))
    if max(matrix.shape) >= ONE_AT_A_TIME:
        return torch.stack([torch.mv(matrix, row) for row in batch.contiguous()])
    # A weighted bag of embeddings is a CSR product, and its kernel is the better vectorised.
    spare = -len(batch) % VECTOR_WIDTH
    padded = torch.nn.functional.pad(batch, (0, 0, 0, spare)) if spare else batch
    product = embedding_bag(
        matrix.col_indices(),
        transposed(padded),
        matrix.crow_indices(),
        mode="sum",
        per_sample_weights=matrix.values(),
        include_last_offset=True,
    )
    return transposed(product)[: len(batch)]


def transposed(table: Tensor) -> Tensor:
    """`table.T.contiguous()`, which on a CPU costs more than a product with few views does."""
    if not table.is_cpu or min(table.shape) < 2:
        return table.T.contiguous()
    # Shuffling one channels-last pixel is the same permutation, with a vectorised kernel.
    pixel = table.contiguous().view(1, 1, 1, -1).permute(0, 3, 1, 2)
    return torch.channel_shuffle(pixel, len(table)).view(table.shape[::-1])

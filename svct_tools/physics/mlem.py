"""A small non-negative reconstruction in NumPy, so that reading a scan does not wait for torch."""

import numpy as np
from scipy import sparse

ITERATIONS = 30


def mlem(sinogram: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """The pixels of the inscribed circle by ML-EM, x ← x · Hᵀ(y / Hx) / Hᵀ1, skipping NaN."""
    views, size = sinogram.shape
    middle = (size - 1) / 2
    y, x = np.indices((size, size)) - middle
    inside = np.hypot(x, y) < middle
    position = np.outer(np.cos(angles), x[inside]) - np.outer(np.sin(angles), y[inside]) + middle
    left, weight = np.divmod(position, 1)
    rows = (left.astype(int) + size * np.arange(views)[:, None]).ravel()
    columns = np.tile(np.arange(inside.sum()), 2 * views)
    known = np.isfinite(sinogram.ravel())
    matrix = sparse.csr_array(
        (np.concatenate([1 - weight, weight]).ravel(), (np.append(rows, rows + 1), columns)),
        shape=(views * size, inside.sum()),
    )[known]
    measured = sinogram.ravel()[known] / np.nanmax(sinogram)
    coverage = np.maximum(matrix.sum(axis=0), 1e-9)
    image = np.ones(matrix.shape[1])
    for _ in range(ITERATIONS):
        image *= matrix.T @ (measured / np.maximum(matrix @ image, 1e-9)) / coverage
    return image * np.nanmax(sinogram)

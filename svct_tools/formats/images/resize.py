"""Fitting an image into a square without distorting it."""

from functools import lru_cache

import numpy as np


def fit_square(image: np.ndarray, size: int, aspect: float = 1.0) -> np.ndarray:
    """(rows, columns) -> (size, size), centred, with zeros beside the shorter side.

    `aspect` is a pixel's height over its width. Shrinking takes the mean over each new pixel's
    area, so 512 -> 128 is the mean of 4 x 4 blocks. Enlarging interpolates linearly.
    """
    rows, columns = image.shape
    if rows == columns == size and aspect == 1:
        return image
    step = max(rows * aspect, columns) / size
    return _weights(rows, size, step / aspect) @ image @ _weights(columns, size, step).T


@lru_cache(maxsize=8)
def _weights(old: int, new: int, step: float) -> np.ndarray:
    """(new, old): how much of each old pixel lies in a box around each new pixel's centre."""
    centres = (np.arange(new)[:, None] - (new - 1) / 2) * step + old / 2
    half, edges = max(step, 1) / 2, np.arange(old)
    overlap = np.minimum(centres + half, edges + 1) - np.maximum(centres - half, edges)
    overlap = overlap.clip(0) * (np.abs(centres - old / 2) <= old / 2)
    return (overlap / overlap.sum(1, keepdims=True).clip(1e-12)).astype(np.float32)

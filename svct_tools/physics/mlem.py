"""A non-negative reconstruction, whose values keep their size even at three views."""

import numpy as np
import torch

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.projector import Projector

ITERATIONS = 30
TINY = 1e-9


def mlem(sinogram: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """The pixels of the inscribed circle by ML-EM, x ← x · Aᵀ(y / Ax) / Aᵀ1, skipping NaN."""
    size, peak = sinogram.shape[1], np.nanmax(sinogram)
    A, y = Projector(Geometry.of(size, angles)), torch.from_numpy(sinogram / peak)
    offsets = torch.arange(size) - (size - 1) / 2
    inside = offsets.hypot(offsets[:, None]) < offsets[-1]
    x, coverage = inside.float(), A.T(y.isfinite()).clamp(min=TINY)
    for _ in range(ITERATIONS):
        x *= A.T(y.nan_to_num() / A(x).clamp(min=TINY)) / coverage
    return x[inside].double().numpy() * peak

"""What lies outside the frame that is sampled. In a real scan that is haze, and not quite zero."""

import torch
from torch import Tensor

from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.frame import Frame
from svct_tools.physics.resample import Regridding, resize
from svct_tools.sampling.linear import conjugate_gradients

GRID = 48
# Few enough to leave the noise unfitted.
ITERATIONS = 8
# Of what one ray across the grid weighs. Few views leave too much free to do without it.
RIDGE = 0.05


def surroundings(y: Tensor, acquisition: Acquisition, frame: Frame) -> Tensor:
    """Smooth images (B, N, N), zero in the frame, that explain the rays which miss it."""
    size = acquisition.geometry.size
    coarse = Regridding(acquisition, min(GRID, size))
    missing = torch.from_numpy(frame.missed_by(acquisition.geometry)).to(y)
    weight = (coarse.readings(missing[None]) / coarse.reading_gain).clamp(min=0)
    A = coarse.target.operator(y.device)
    target = A.T(coarse.readings(missing * y))

    def system(x: Tensor) -> Tensor:
        return A.T(weight * A(x)) + RIDGE * coarse.size * x

    haze = conjugate_gradients(system, lambda r: r, target, ITERATIONS, tolerance=1e-4)
    return resize(haze, size) * (1 - frame.on_grid(y.new_ones(frame.size, frame.size), size))

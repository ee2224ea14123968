"""Annealing for an object of one material. At each level σ:

    z = argmin  ‖y′/g − Hz‖²/σ_y² + Σ (z − D)² / (reach² e² v),    0 ≤ z ≤ 1
    x ← z + σ_next ε

e is the error of the prior's Gaussian fit, v is 1 at D's edges and small elsewhere, and y′ is y
with a draw of its noise. Over a short arc the bounds say more than any one view does, and a method
that treats x₀ given x as Gaussian settles on a wrong shape before it has felt them.

The material's level g is seldom known to the percent that this needs, so it is found on the way.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from svct_tools.physics.ramp import ramp_preconditioner
from svct_tools.priors.prior import Prior
from svct_tools.sampling.linear import dot, ratio
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.run import Run

LAST_LEVEL = 0.08
FLAT_VARIANCE = 0.05
MOMENTUM = 0.9
SOLID = 0.95
# The share of the pull on solid pixels that a step gives to g, and the most pull that counts.
GAIN_RATE, MOST_PULL = 0.2, 0.02


def binary(
    prior: Prior, measurement: Measurement, run: Run, start: float, reach: float, iterations: int
) -> Tensor:
    A, size = measurement.operator, measurement.A.geometry.size
    precondition = ramp_preconditioner(A, measurement.y)
    y = measurement.y + measurement.coloured(run.independent(*measurement.y.shape[1:]))
    # Shapes are decided near the first level, so the steps linger there.
    shares = (step / max(run.steps - 1, 1) for step in range(run.steps))
    levels = [start * (LAST_LEVEL / start) ** share**2 for share in shares]
    z, gain = run.start(0), y.new_ones(len(y), 1, 1)
    dual, ahead = torch.zeros_like(y), torch.zeros_like(y)
    for sigma in run.progress(levels):
        denoised = prior.denoise(z + sigma * run.normal(size, size), sigma)
        share = avg_pool2d(denoised.clamp(0, 1), 3, 1, 1, count_include_pad=False)
        variance = (4 * share * (1 - share) + FLAT_VARIANCE).clamp(max=1)
        # The preconditioner allows for no more softness than a ray's length.
        error = reach * prior.gaussian_at(size).error(sigma)
        softness = ((measurement.deviation / error) ** 2).clamp(max=size)
        # Accelerated ascent on the dual, which carries on from the last level's.
        for _ in range(iterations):
            pull = variance * A.T(ahead)
            z = (denoised + pull).clamp(0, 1)
            slope = measurement.live(y / gain - A(z) - softness * ahead)
            dual, before = ahead + measurement.live(precondition(slope)), dual
            ahead = dual + MOMENTUM * (dual - before)
        solid = (share > SOLID).to(y)
        gain *= 1 + GAIN_RATE * ratio(dot(solid, pull), dot(solid, solid)).clamp(
            -MOST_PULL, MOST_PULL
        )
    return gain * z

"""Annealing for an object of one material and air, under a prior whose images are 0 or 1.

At each level σ:

    z = argmin  ‖y′/g − Hz‖²/σ_y² + Σ (z − D)² / (reach² e² v),    0 ≤ z ≤ 1
    x ← z + σ_next ε

e is the error of the prior's Gaussian fit, v is 1 at D's edges and small elsewhere, and y′ is y
with a draw of its noise. Over a short arc the bounds say more than any one view does, and a method
that treats x₀ given x as Gaussian settles on a wrong shape before it has felt them.

The material's level g is seldom known to the percent that this needs, so it is found on the way.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from svct_tools.methods.declaration import Method, Option

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Prior, Run

LAST_LEVEL = 0.08
FLAT_VARIANCE = 0.05
MOMENTUM = 0.9
SOLID = 0.95
# The fraction of the pull on solid pixels that a step gives to g, and the most pull that counts.
GAIN_RATE, MAX_PULL = 0.2, 0.02


def binary(
    prior: Prior, measurement: Measurement, run: Run, start: float, reach: float, iterations: int
) -> Tensor:
    from torch.nn.functional import avg_pool2d

    from svct_tools.physics.ramp import ramp_preconditioner
    from svct_tools.sampling.linear import dot, ratio

    A, size = measurement.operator, measurement.A.geometry.size
    precondition = ramp_preconditioner(A, measurement.y)
    y = measurement.y + measurement.coloured(run.independent(*measurement.y.shape[1:]))
    # Shapes are decided near the first level, so the steps linger there.
    progress = (step / max(run.steps - 1, 1) for step in range(run.steps))
    levels = [start * (LAST_LEVEL / start) ** done**2 for done in progress]
    z, gain = run.start(0), y.new_ones(len(y), 1, 1)
    dual, ahead = y.new_zeros(y.shape), y.new_zeros(y.shape)
    for sigma in run.progress(levels):
        denoised = prior.denoise(z + sigma * run.normal(size, size), sigma)
        filled = avg_pool2d(denoised.clamp(0, 1), 3, 1, 1, count_include_pad=False)
        variance = (4 * filled * (1 - filled) + FLAT_VARIANCE).clamp(max=1)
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
        solid = (filled > SOLID).to(y)
        gain *= 1 + GAIN_RATE * ratio(dot(solid, pull), dot(solid, solid)).clamp(
            -MAX_PULL, MAX_PULL
        )
    return gain * z


METHOD = Method(
    binary,
    "annealing within 0 and 1, for one material seen over a short arc",
    "sampler",
    steps=200,
    options={
        "start": Option(float, "The first noise level.", 2.0, least=0.1),
        "reach": Option(float, "How far the data may move D, in its errors.", 3.0, least=0.1),
        "iterations": Option(
            int, "Iterations of the fit to the data at each step.", 6, least=1, most=1000
        ),
    },
    needs_gradient=False,
)

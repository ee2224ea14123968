"""The decomposed diffusion sampler (Chung, Lee and Ye 2024), in its form for noisy data."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING

from svct_tools import Method, Option, Tuning

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Prior, Run


def dds(
    prior: Prior, measurement: Measurement, run: Run, weight: float, iterations: int, eta: float
) -> Tensor:
    """A few conjugate gradients move D towards the data, and a DDIM step goes from σ = a to b:

    D′ = argmin  weight ‖y − Hx‖² + ‖x − D‖²,    from x = D
    x ← D′ + √(b² − s²) (x − D)/a + s z,    s = η b √(1 − b²/a²)
    """
    from svct_tools import solve

    A = measurement.A

    def fitted(denoised: Tensor) -> Tensor:
        pull = weight * A.T(measurement.residual(denoised))
        return denoised + solve(
            lambda v: v + weight * A.T(measurement.live(A(v))), pull, iterations
        )

    x = run.start(run.levels[0])
    for a, b in run.progress(pairwise(run.levels)):
        denoised, fresh = prior.denoise(x, a), eta * b * math.sqrt(1 - (b / a) ** 2)
        kept = math.sqrt(b**2 - fresh**2) * (x - denoised) / a
        x = fitted(denoised) + kept + fresh * run.normal(*x.shape[1:])
    return fitted(prior.denoise(x, run.levels[-1]))


METHOD = Method(
    dds,
    "decomposed diffusion sampling, which needs no backward pass",
    "sampler",
    steps=200,  # Half as many lose a decibel.
    options={
        "weight": Option(float, "The weight of the data, relative to the denoised image.", 0.001),
        "iterations": Option(
            int, "Conjugate gradient iterations at each step.", 5, least=1, most=1000
        ),
        "eta": Option(float, "The fraction of fresh noise in a step.", 0.85, most=1),
    },
    tuning=Tuning(),
    needs_gradient=False,
)

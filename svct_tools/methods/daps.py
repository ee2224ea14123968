"""Decoupled annealing posterior sampling (Zhang et al. 2025)."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from svct_tools import Method, Option, Tuning

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Prior, Run

SPACING = 7  # The ODE's levels are even in σ^(1/7).


def daps(prior: Prior, measurement: Measurement, run: Run, width: float, inner: int) -> Tensor:
    """At each σ, x₀ ~ N(x̂, (width σ)² I) p(y | x₀), and the next x is x₀ with fresh noise.

    x̂ is where `inner` Euler steps of the probability flow take x. The paper draws x₀ by Langevin
    dynamics, which for a linear measurement tends to the Gaussian that is drawn here.
    """
    from svct_tools import condition

    lowest = run.levels[-1]

    def flow(x: Tensor, sigma: float) -> Tensor:
        high, low = sigma ** (1 / SPACING), lowest ** (1 / SPACING)
        levels = [(high + (low - high) * i / inner) ** SPACING for i in range(inner)]
        for a, b in pairwise([*levels, 0]):
            denoised = prior.denoise(x, a)
            x = denoised + b / a * (x - denoised)
        return x

    x = run.start(run.levels[0])
    for sigma, after in run.progress(pairwise([*run.levels, 0])):
        x = condition(measurement, flow(x, sigma), width * sigma, run)
        x += after * run.normal(*x.shape[1:])
    return x


METHOD = Method(
    daps,
    "decoupled annealing posterior sampling",
    "sampler",
    steps=100,  # Many levels with few inner steps beat the reverse.
    options={
        "width": Option(
            float, "The deviation of p(x₀ | x), in units of σ. The paper's is 1.", 0.6, least=1e-6
        ),
        "inner": Option(int, "Network evaluations at each step.", 2, least=1, most=1000),
    },
    tuning=Tuning("width"),
    needs_gradient=False,
)

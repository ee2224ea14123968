"""Plug-and-play diffusion models (Wu et al. 2024): a split Gibbs sampler."""

from __future__ import annotations

from typing import TYPE_CHECKING

from svct_tools import Method, Option, Tuning

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Prior, Run

LOOSEST = 5.0
ANNEALED = 0.8  # The fraction of the steps over which the coupling tightens.


def pnpdm(prior: Prior, measurement: Measurement, run: Run, coupling: float, inner: int) -> Tensor:
    """Draw z ~ N(x, ρ² I) p(y | z), and then x ~ p(x | x + ρ ε = z) by the reverse diffusion.

    ρ falls geometrically to `coupling`. The chain then tends to the posterior for noise of
    covariance σ_y² I + ρ² H Hᵀ, which is nearer the true one but slower to reach as ρ gets less.
    """
    from svct_tools import condition

    loosest = max(LOOSEST, coupling)
    x = run.start(0)
    for step in run.progress(range(run.steps)):
        rho = loosest * (coupling / loosest) ** min(1, step / (ANNEALED * max(run.steps - 1, 1)))
        levels = [rho / (inner + 2) ** (i / (inner - 1)) for i in range(inner)]
        x = run.descend(condition(measurement, x, rho, run), levels)
    return x


METHOD = Method(
    pnpdm,
    "a split Gibbs sampler, with the diffusion as its prior step",
    "sampler",
    steps=100,  # Many levels with few inner steps beat the reverse.
    options={
        "coupling": Option(float, "The last ρ, in the prior's units.", 0.04, least=1e-6),
        "inner": Option(int, "Network evaluations at each step.", 4, least=2, most=1000),
    },
    tuning=Tuning("coupling"),
    needs_gradient=False,
)

"""Pseudoinverse guidance, ΠG (Song et al. 2023), as in the paper's Table 1."""

from __future__ import annotations

from typing import TYPE_CHECKING

from svct_tools.methods.declaration import Method
from svct_tools.methods.rules import rho, rule_option

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Prior
    from svct_tools.sampling.samplers import Guide

ITERATIONS = 10
TOLERANCE = 5e-3


def pig(prior: Prior, measurement: Measurement, rule: str) -> Guide:
    """G = Jᵀ Hᵀ (ρ² H Hᵀ + σ_y² I)⁻¹ r, with r = y − HD and ρ² = σ²/(σ² + 1).

    Its authors add ρ² G after the step. The bounded rule is the literal one, shortened where it
    would change the projections by more than the residual. Iterations solve the system, which
    reaches view counts that a factorisation cannot.
    """
    from svct_tools.sampling.innovation import white_innovation
    from svct_tools.sampling.linear import dot, linearise, ratio
    from svct_tools.sampling.samplers import Step

    def guided(x: Tensor, sigma: float) -> Step:
        denoised, covariance = linearise(prior, x, sigma)
        r = measurement.residual(denoised)
        system = white_innovation(measurement, rho(sigma))
        pull = covariance(measurement.A.T(system.fit(r, ITERATIONS, TOLERANCE)))
        if rule == "authors":
            return Step(denoised, lambda x: x.add(pull, alpha=(rho(sigma) / sigma) ** 2))
        if rule == "bounded":
            change = measurement.live(measurement.A(pull))
            pull *= ratio(dot(r, r), dot(change, change)).sqrt().clamp(max=1)
        return Step(denoised + pull)

    return guided


METHOD = Method(
    pig,
    "pseudoinverse guidance, ΠG, from the paper",
    sampler="ancestral",
    options={"rule": rule_option("authors")},
    revision=2,
)

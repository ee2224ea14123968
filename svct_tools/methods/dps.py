"""Diffusion posterior sampling (Chung et al. 2023), as in the paper's Table 1."""

from __future__ import annotations

from typing import TYPE_CHECKING

from svct_tools.methods.declaration import Method
from svct_tools.methods.rules import TUNING, WEIGHT, rule_option, stepped

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Prior
    from svct_tools.sampling.samplers import Guide, Step


def dps(prior: Prior, measurement: Measurement, weight: float, rule: str) -> Guide:
    """G = weight · Jᵀ Hᵀ r / ‖r‖, with r = y − HD and a norm for each image."""
    from svct_tools.sampling.linear import linearise, unit

    def guided(x: Tensor, sigma: float) -> Step:
        denoised, covariance = linearise(prior, x, sigma)
        direction = measurement.A.T(unit(measurement.residual(denoised)))
        return stepped(rule, denoised, weight * covariance(direction), sigma)

    return guided


METHOD = Method(
    dps,
    "diffusion posterior sampling, from the paper",
    sampler="ancestral",
    options={"rule": rule_option("bounded"), "weight": WEIGHT},
    tuning=TUNING,
    needs_exact_adjoint=False,
)

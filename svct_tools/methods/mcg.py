"""Manifold constrained gradients (Chung et al. 2022), as in the paper's Table 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from svct_tools.errors import SvctError
from svct_tools.methods.declaration import Method
from svct_tools.methods.rules import TUNING, WEIGHT, rule_option, stepped

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Prior
    from svct_tools.sampling.samplers import Guide, Step


def mcg(prior: Prior, measurement: Measurement, weight: float, rule: str) -> Guide:
    """G = weight · Jᵀ FBP(r) / ‖FBP(r)‖, with r = y − HD and a norm for each image.

    Its authors also move x onto the data at every step, which the paper leaves out.
    """
    from svct_tools.sampling.linear import linearise, unit

    onto_data = _onto_data(measurement) if rule == "authors" else lambda x: x

    def guided(x: Tensor, sigma: float) -> Step:
        denoised, covariance = linearise(prior, x, sigma)
        direction = unit(measurement.operator.inverse(measurement.residual(denoised)))
        step = stepped(rule, denoised, weight * covariance(direction), sigma)
        return step._replace(then=lambda x: step.then(onto_data(x)))

    return guided


def _onto_data(measurement: Measurement) -> Callable[[Tensor], Tensor]:
    """x + Hᵀ(y − Hx) / HᵀH1, a step of simultaneous algebraic reconstruction."""
    from svct_tools.sampling.linear import ratio

    A, size = measurement.A, measurement.A.geometry.size
    overlap = A.T(A(measurement.y.new_ones(size, size)))
    if overlap.min() < 0:
        raise SvctError("The authors' rule for mcg needs line integrals. Choose another rule.")
    return lambda x: x + ratio(A.T(measurement.residual(x)), overlap)


METHOD = Method(
    mcg,
    "manifold constrained gradients, from the paper",
    sampler="ancestral",
    options={"rule": rule_option("literal"), "weight": WEIGHT},
    tuning=TUNING,
    needs_exact_adjoint=False,
)

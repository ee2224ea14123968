"""Manifold constrained gradients (Chung et al. 2022), as in the paper's Table 1."""

from torch import Tensor

from svct_tools.physics.fbp import fbp
from svct_tools.priors.prior import Denoiser, Prior
from svct_tools.sampling.linear import linearise, unit
from svct_tools.sampling.measurement import Measurement


def mcg(prior: Prior, measurement: Measurement, weight: float) -> Denoiser:
    """D + σ² · weight · Jᵀ FBP(r) / ‖FBP(r)‖, with r = y − HD and a norm for each image."""

    def guided(x: Tensor, sigma: float) -> Tensor:
        denoised, covariance = linearise(prior, x, sigma)
        direction = unit(fbp(measurement.A.geometry, measurement.residual(denoised)))
        return denoised + weight * covariance(direction)

    return guided

"""Moment matching (Boys et al. 2023, Rozet et al. 2024), helped by the prior's Gaussian fit.

    D + V Hᵀ (H V Hᵀ + σ_y² I)⁻¹ r,    with r = y − HD and the denoiser's own covariance V = σ²J

Each product with V is a backward pass, so only a few are spent, as steps of the generalised
conjugate residual method, which asks no symmetry of V. All other work is done on a model of V:
the Gaussian fit's Σ_t preconditions those steps and then, scaled pixel by pixel to agree with
their products, explains the residual that is left. For a Gaussian prior the model is V itself.
"""

import math
from functools import lru_cache

import torch
from torch import Tensor

from svct_tools.priors.prior import Denoiser, Prior
from svct_tools.sampling.axial import smooth_along_axis
from svct_tools.sampling.innovation import innovation
from svct_tools.sampling.linear import dot, linearise, ratio
from svct_tools.sampling.measurement import Measurement

# Backward passes, and iterations on the model after them, up to a stiffness: the variance that
# diffusion noise puts on a ray, over that of the measurement. A mild system needs little.
EFFORT = {0.5: (1, 1), 4.0: (2, 4), math.inf: (3, 4)}
UNMODELLED = 3  # times the iterations, since the preconditioner assumes even noise, and no slab
SMOOTHING = 1.5  # pixels
VARIANCE_RANGE = (0.02, 10.0)  # of V, relative to Σ_t

# Chosen on draws from `ct` and `jet` at 1, 6 and 18 views, other than those that are published.
OVER_RELAXATION = 5.5  # Without it, edges trail the data, and NMC is about 1.1 at six views.
SETTLED = 18.0  # The stiffness below which edges move too little to need it.
MAX_RELAXATION = 1.8  # The second-order sampler's default steps are unstable from about 2.


def moments(prior: Prior, measurement: Measurement) -> Denoiser:
    A, inner, operator = measurement.A, measurement.dot, measurement.operator
    gaussian = prior.gaussian_at(A.geometry.size)

    def guided(x: Tensor, sigma: float) -> Tensor:
        denoised, covariance = linearise(prior, x, sigma)
        if operator.coupled:
            denoised = smooth_along_axis(denoised, gaussian, sigma, operator.slice_pitch)
        fit = innovation(measurement, gaussian, sigma)
        r = measurement.residual(denoised)
        u = fit.precondition(r)
        stiffness = (sigma / measurement.resolution) ** 2 if measurement.resolution else math.inf
        passes, iterations = _effort(measurement, stiffness)
        correction, envelope = torch.zeros_like(x), Envelope()
        earlier: list[tuple[Tensor, Tensor, Tensor]] = []
        for _ in range(passes):
            # Moving D by v takes w off the residual, whose size is measured with M.
            probe = A.T(u)
            v = covariance(probe)
            envelope.add(v, fit.covariance(probe))
            w = measurement.with_noise(A(v), u)
            Mw = fit.precondition(w)
            for old_v, old_w, old_Mw in earlier:
                overlap = ratio(inner(w, old_Mw), inner(old_w, old_Mw))
                v, w, Mw = v - overlap * old_v, w - overlap * old_w, Mw - overlap * old_Mw
            earlier.append((v, w, Mw))
            step = ratio(inner(r, Mw), inner(w, Mw))
            correction, r, u = correction.addcmul_(step, v), r - step * w, u - step * Mw
        amplitude = envelope.amplitude()
        correction += fit.scaled(amplitude).explain(r, u, iterations)
        correction *= _relaxation(correction, amplitude * gaussian.error(sigma), stiffness)
        return denoised + correction

    return guided


def _effort(measurement: Measurement, stiffness: float) -> tuple[int, int]:
    passes, iterations = next(effort for most, effort in EFFORT.items() if stiffness <= most)
    modelled = measurement.relative_noise is None and not measurement.operator.coupled
    return passes, iterations * (1 if modelled else UNMODELLED)


def _relaxation(correction: Tensor, deviation: Tensor, stiffness: float) -> Tensor:
    """What to lengthen the correction by, given the root of V's diagonal. It is 1 for a Gaussian.

    Where V is uneven it also changes as edges move, which moment matching ignores, and the samples
    then trail the data. That matters as far as the data leave those edges free. Once they have
    settled, a longer correction would only fit the noise.
    """
    variance = deviation.square().mean((1, 2), True)
    unevenness = 1 - deviation.mean((1, 2), True) ** 2 / variance
    free = (1 - correction.square().mean((1, 2), True) / variance).clamp(min=0)
    strength = OVER_RELAXATION / (1 + (SETTLED / stiffness) ** 2)
    return (1 + strength * unevenness * free**2).clamp(max=MAX_RELAXATION)


class Envelope:
    """The map a for which diag(a) Σ_t diag(a) is as strong as V around each pixel."""

    def __init__(self) -> None:
        self._products: list[tuple[Tensor, Tensor]] = []

    def add(self, actual: Tensor, modelled: Tensor) -> None:
        """Take in V b and Σ_t b for one more b."""
        self._products.append((actual, modelled))

    def amplitude(self) -> Tensor:
        """a, (B, N, N)."""
        first = self._products[0][0]
        energies = first.new_zeros(2, *first.shape)
        for pair in self._products:
            weight = ratio(first.new_ones(()), dot(pair[1], pair[1]))
            for energy, product in zip(energies, pair, strict=True):
                energy.addcmul_(product, weight * product)
        window = _window(first.shape[-1], first.device)
        seen, expected = window @ energies @ window
        return ratio(seen, expected).sqrt().clamp(*VARIANCE_RANGE).sqrt()


@lru_cache(maxsize=4)
def _window(size: int, device: torch.device) -> Tensor:
    distance = (
        torch.arange(size, device=device)[:, None] - torch.arange(size, device=device)
    ).abs()
    # Cut off, since the far tails are denormal numbers, which are slow.
    return torch.exp(-((distance / SMOOTHING) ** 2) / 2) * (distance < 4 * SMOOTHING)

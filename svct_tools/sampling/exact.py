"""Exact draws from a Gaussian mixture and from its posterior, which both have closed forms."""

from functools import cached_property, lru_cache

import torch
from torch import Tensor

from svct_tools.physics.operator import Operator
from svct_tools.priors.covariance import Covariance
from svct_tools.priors.dct import idct
from svct_tools.priors.mixture import GaussianPrior, MixturePrior
from svct_tools.sampling.innovation import Innovation
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Noise, choose
from svct_tools.sampling.preconditioner import coarse_space

ITERATIONS = 5000
TOLERANCE = 1e-5
# Up to these, M is quick to build as a matrix, which then serves every sinogram.
MAX_DENSE_MEASUREMENTS, MAX_DENSE_SIZE = 2304, 128
NEGLIGIBLE = 1e-12  # Of the largest variance.


def exact_prior(prior: MixturePrior, noise: Noise) -> Tensor:
    """x = μ_k + F_kᵀ c + ξ, with k ~ π, c ~ N(0, I) and ξ ~ N(0, diag s)."""
    chosen = choose(prior.weights.expand(len(noise), -1), noise.uniform()[:, None])[:, 0]
    return _assemble(prior, chosen, noise.normal(prior.factors.shape[1]), noise)


def _assemble(prior: MixturePrior, chosen: Tensor, loadings: Tensor, noise: Noise) -> Tensor:
    is_chosen = torch.nn.functional.one_hot(chosen, len(prior.weights))[..., None]
    low_rank = (is_chosen * loadings[:, None]).flatten(1) @ prior.factors.flatten(0, 1)
    detail = prior.spectrum.sqrt() * noise.cosines(prior.size)
    return idct(prior.means[chosen] + low_rank + detail)


class Posterior:
    """Everything about a mixture's posterior that does not depend on y, in float64.

    With M = (H diag(s) Hᵀ + σ_y² I)⁻¹, G_k = F_k Hᵀ and r_k = y − Hμ_k, the posterior is drawn
    one part after another:

        k | y       ∝ π_k det(C_k)^½ exp(−½ r_kᵀ M r_k + ½ b_kᵀ C_k b_k)
        c | k, y    ~ N(C_k b_k, C_k),    C_k = (I + G_k M G_kᵀ)⁻¹,    b_k = G_k M r_k
        ξ | c, k, y   by Matheron's rule: a draw from its prior, corrected for its residual.
    """

    def __init__(
        self,
        prior: MixturePrior,
        A: Operator,
        sigma_y: float,
        smooth_share: float,
        relative_noise: Tensor | None = None,
    ) -> None:
        geometry = A.geometry
        if geometry.size != prior.size:
            prior = GaussianPrior(prior.gaussian_at(geometry.size))
        self.prior = prior
        # Sinograms are taken about that of the overall mean, which keeps the terms small.
        centre = A(idct(prior.gaussian.mean.double()))
        self.measurement = Measurement(A, centre[None], sigma_y, relative_noise, smooth_share)
        detail = Covariance(prior.spectrum.double())
        rough = coarse_space(A.detached()).preconditioner(detail, sigma_y, smooth_share)
        self.system = Innovation(self.measurement, detail, rough)
        measurements = geometry.views * geometry.detectors
        small = measurements <= MAX_DENSE_MEASUREMENTS and geometry.size <= MAX_DENSE_SIZE
        self.inverse = self.system.inverse() if small and relative_noise is None else None
        parts = torch.cat([(prior.means - prior.gaussian.mean)[:, None], prior.factors], dim=1)
        projected = self.measurement.live(A(idct(parts.double())))
        self.solved = torch.stack([self._solve(part) for part in projected]).flatten(2)
        self.gram = self.solved @ projected.flatten(2).mT
        precision = (self.gram + self.gram.mT)[:, 1:, 1:] / 2
        precision += torch.eye(precision.shape[-1], device=prior.device)
        self.cores = torch.linalg.inv(precision)
        self.roots = torch.linalg.cholesky(self.cores)

    def _solve(self, r: Tensor) -> Tensor:
        if self.inverse is None:
            return self.system.solve(r, ITERATIONS, TOLERANCE)
        return (r.flatten(1) @ self.inverse).view(r.shape)

    @cached_property
    def _whitening(self) -> Tensor:
        """(G Gᵀ)^−½ Rᵀ, where R is C_k's root and G = Rᵀ F_k has the images that it spreads."""
        factors = self.prior.factors.double()
        values, vectors = torch.linalg.eigh(self.roots.mT @ (factors @ factors.mT) @ self.roots)
        gains = values.rsqrt().where(values > NEGLIGIBLE * values[:, -1:], 0)
        return vectors * gains[:, None] @ vectors.mT @ self.roots.mT

    def _white(self, chosen: Tensor, noise: Noise) -> Tensor:
        """Standard normal loadings, (B, rank, 1). In a volume they are an image's, along G."""
        if not noise.ties_slices:
            return noise.independent(self.roots.shape[-1], 1).double()
        along = torch.einsum("krn,bn->bkr", self.prior.factors, noise.cosines(self.prior.size))
        return self._whitening[chosen] @ along[torch.arange(len(chosen)), chosen, :, None].double()

    def draw(self, y: Tensor, noise: Noise) -> Tensor:
        model = self.measurement
        y = model.live(y.double())
        products = torch.einsum("bm,krm->bkr", (y - model.y).flatten(1), self.solved)
        b = products[..., 1:] - self.gram[:, 1:, 0]
        means = torch.einsum("bkr,krs->bks", b, self.cores)
        logits = products[..., 0] + ((b * means).sum(-1) - self.gram[:, 0, 0]) / 2
        logits += self.prior.weights.log() + self.cores.logdet() / 2
        chosen = choose(logits.softmax(-1), noise.uniform()[:, None])[:, 0]
        spread = self.roots[chosen] @ self._white(chosen, noise)
        loadings = means[torch.arange(len(y)), chosen] + spread[..., 0]
        x = _assemble(self.prior, chosen, loadings.float(), noise).double()
        r = model.live(y - model.A(x) - model.coloured(noise.independent(*y.shape[1:])))
        return (x + self.system.correction(self._solve(r))).float()


cached_posterior = lru_cache(maxsize=1)(Posterior)

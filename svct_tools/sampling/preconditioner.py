"""A cheap approximation to M = (H Σ Hᵀ + σ_y² I)⁻¹, at any image size and number of views.

By the Fourier slice theorem, each view sees its own line of the image's spectrum. Far from the
origin those lines are apart, so M is a filter along the detector. Near it they overlap, and Σ is
largest: there the coarsest image modes E are treated exactly, through B = H E:

    M ≈ (B Eᵀ Σ E Bᵀ + diag λ)⁻¹,    with B cut to the lowest detector frequencies

and λ(f) = (length of a ray) · (H's gain) · (spectrum of Σ beyond those modes) + (noise power),
each at the frequency f.

Where rays cross several slices, a row's views no longer agree as those of one image must.
So a share of each view's own variance in the coarse modes, the leak, is added to λ.
"""

from functools import lru_cache

import torch
from torch import Tensor

from svct_tools.physics.operator import Operator
from svct_tools.priors.covariance import Covariance
from svct_tools.priors.dct import dct_matrix, idct, radii
from svct_tools.sampling.linear import LinearMap
from svct_tools.sampling.measurement import noise_spectrum

COARSE_RADIUS = 22  # In half cycles across the image: about 400 modes.
COARSE_GRID = 128  # Those modes look the same on any finer grid.
BAND_MARGIN = 1.5
SLAB_LEAK = 0.5  # With much less, the first iterations overshoot several times at high noise.


class CoarseSpace:
    """The coarse modes of one operator, and B = basis · triangle with an orthonormal basis."""

    def __init__(self, A: Operator) -> None:
        geometry, device = A.geometry, A.device
        size, detectors = geometry.size, geometry.detectors
        radius = min(COARSE_RADIUS, size // 3)
        index = radii(size) * 2 * size
        modes = torch.nonzero(index < radius)[:, 0]
        self.band = min(detectors, max(1, round(BAND_MARGIN * radius * detectors / size)))
        basis, triangle = torch.linalg.qr(self._project(A, modes).flatten(1).T.double())
        self.modes, self.basis, self.triangle = (t.to(device) for t in (modes, basis, triangle))
        by_frequency = self.basis.reshape(geometry.views, self.band, -1).transpose(0, 1)
        self.grams = by_frequency.mT @ by_frequency
        # Rings of the image's spectrum, and the ring that each detector frequency samples.
        self.ring = index.round().long().to(device)
        self.ring_size = torch.bincount(self.ring).clamp(min=1)
        sampled = (torch.arange(detectors) * size / detectors).round().long()
        self.sampled = sampled.clamp(radius, size - 1).to(device)
        self.sampled[: self.band] = radius
        self.ray = torch.from_numpy(size * A.gain()).float().to(device)

    def _project(self, A: Operator, modes: Tensor) -> Tensor:
        """The low detector frequencies of each mode's sinogram, (Q, views, band)."""
        geometry = A.geometry
        size = min(geometry.size, COARSE_GRID)
        detectors = max(2, self.band, round(geometry.detectors * size / geometry.size))
        project = A.like(geometry.resampled(size, detectors), modes.device, torch.float32)
        # A user's own operator keeps its grid.
        size, detectors = project.geometry.size, project.geometry.detectors
        band = dct_matrix(detectors, modes.device, torch.float32)[: self.band]
        on_grid = modes // geometry.size * size + modes % geometry.size
        units = (torch.nn.functional.one_hot(some, size**2).float() for some in on_grid.split(32))
        sinograms = torch.cat([project(idct(unit)) @ band.T for unit in units])
        return sinograms * (geometry.size / size) ** (A.length_power - 0.5)

    def largest_deviation(
        self, covariance: Covariance, sigma_y: float, smooth_share: float
    ) -> float:
        """The standard deviation of the mode that a sinogram determines least."""
        variance = self._variance(covariance, sigma_y, smooth_share)
        seen = self.triangle.T @ self._gram(variance) @ self.triangle
        precision = torch.linalg.inv(covariance.block(self.modes).double()) + seen
        return float(torch.linalg.eigvalsh(precision)[0]) ** -0.5

    def _variance(self, covariance: Covariance, sigma_y: float, smooth_share: float) -> Tensor:
        """λ, at each detector frequency."""
        power = covariance.diagonal.expand(len(self.ring))
        spectrum = power.new_zeros(len(self.ring_size)).index_add(0, self.ring, power)
        noise = sigma_y**2 * noise_spectrum(len(self.sampled), smooth_share, power.device)
        return self.ray * (spectrum / self.ring_size)[self.sampled] + noise

    def _gram(self, variance: Tensor) -> Tensor:
        """basisᵀ diag(λ)⁻¹ basis."""
        return torch.tensordot(1 / variance[: self.band].double(), self.grams, 1)

    def preconditioner(
        self, covariance: Covariance, sigma_y: float, smooth_share: float, leak: float = 0.0
    ) -> LinearMap:
        """The map r -> M r on sinograms (B, views, detectors)."""
        variance = self._variance(covariance, sigma_y, smooth_share)
        # Woodbury's identity, in float64: the largest eigenvalues are up to 1e8 times λ.
        coarse = self.triangle @ covariance.block(self.modes).double() @ self.triangle.T
        if leak:
            own = torch.tensordot(self.grams, coarse) * (self.band / len(self.basis))
            variance[: self.band] += leak * own.float()
        identity = torch.eye(len(coarse), device=coarse.device)
        core = torch.linalg.solve_ex(identity + coarse @ self._gram(variance), coarse).result

        def precondition(r: Tensor) -> Tensor:
            transform = dct_matrix(r.shape[-1], r.device, r.dtype).expand(len(r), -1, -1)
            spectra = r.bmm(transform.mT)
            low = spectra[..., : self.band].double()
            weighted = (low / variance[: self.band]).flatten(1)
            explained = weighted @ self.basis @ core @ self.basis.T
            spectra[..., : self.band] = low - explained.view(low.shape)
            return (spectra / variance).bmm(transform)

        return precondition


@lru_cache(maxsize=2)
def coarse_space(A: Operator) -> CoarseSpace:
    return CoarseSpace(A)

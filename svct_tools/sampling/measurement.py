"""What a sampler is conditioned on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import torch
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.physics.foreign import as_operator
from svct_tools.physics.operator import BareOperator, Operator
from svct_tools.priors.dct import dct_matrix
from svct_tools.sampling.linear import Dot

# Correlated noise is flat up to this many half cycles across the detector, then falls as 1/f².
# That shape was chosen on the HL60 cell.
SMOOTH_KNEE = 8


@dataclass(frozen=True)
class Measurement:
    """Sinograms y = A(x) + σ_y ε, of shape (B, views, detectors).

    Where noise differs between measurements, `relative_noise` has y's shape and multiplies
    `sigma_y`. It is inf for a dead one, which says nothing about x. The fraction `smooth_share` of
    the variance is correlated along the detector, as drift and motion make it.
    """

    A: BareOperator
    y: Tensor
    sigma_y: float
    relative_noise: Tensor | None = None
    smooth_share: float = 0.0

    def __post_init__(self) -> None:
        geometry = self.A.geometry
        if self.y.shape[1:] != (geometry.views, geometry.detectors):
            raise SvctError(
                f"y must be (B, {geometry.views}, {geometry.detectors}) for this geometry, "
                f"not {tuple(self.y.shape)}."
            )
        if not 0 <= self.sigma_y < float("inf"):
            raise SvctError(f"sigma_y must be a finite number from 0 up, not {self.sigma_y}.")

    @cached_property
    def operator(self) -> Operator:
        """`A`, with what solvers need to know of it."""
        return as_operator(self.A, self.y.device)

    @cached_property
    def deviation(self) -> Tensor | float:
        """The standard deviation of each measurement's noise."""
        if self.relative_noise is None:
            return self.sigma_y
        return (self.sigma_y * self.relative_noise).where(self.relative_noise.isfinite(), torch.inf)

    @cached_property
    def resolution(self) -> float:
        """The level of white noise on an image whose projections are as noisy as `y`."""
        white = self.sigma_y**2 * (1 - self.smooth_share)
        return math.sqrt(white / (self.A.geometry.size * self.operator.gain().mean()))

    @property
    def dot(self) -> Dot:
        """The inner product for each problem: a sinogram, or all the rows of a slab."""
        return self.operator.dot

    def live(self, sinograms: Tensor) -> Tensor:
        """Sinograms with their dead measurements set to zero."""
        if self.relative_noise is None:
            return sinograms
        return sinograms.where(self.relative_noise.isfinite(), 0)

    def residual(self, x: Tensor) -> Tensor:
        """y − A(x), and zero where a measurement is dead."""
        return self.live(self.y - self.A(x))

    def with_noise(self, projected: Tensor, u: Tensor) -> Tensor:
        """(A V Aᵀ + σ_y²) u on the live measurements, from `projected` = A V Aᵀ u."""
        return self.live(projected + self.deviation * self._filtered(self._scaled(u), 1))

    def coloured(self, white: Tensor) -> Tensor:
        """Turn standard normal sinograms into draws of the measurement noise."""
        return self._scaled(self._filtered(white, 0.5))

    def noise_spectrum(self) -> Tensor | None:
        if not self.smooth_share:
            return None
        return noise_spectrum(self.y.shape[-1], self.smooth_share, self.y.device)

    def _filtered(self, sinograms: Tensor, power: float) -> Tensor:
        """Filter along the detector by this power of the noise's spectrum."""
        if not self.smooth_share:
            return sinograms
        matrix = _filter(self.y.shape[-1], self.smooth_share, power, self.y.device).to(sinograms)
        return sinograms @ matrix.expand(*sinograms.shape[:-2], -1, -1)

    def _scaled(self, sinograms: Tensor) -> Tensor:
        return self.live(self.deviation * sinograms)

    def select(self, rows: Tensor | slice) -> "Measurement":
        noise = None if self.relative_noise is None else self.relative_noise[rows]
        return replace(self, y=self.y[rows], relative_noise=noise)

    def repeat(self, times: int) -> "Measurement":
        """Each sinogram several times in a row."""
        return self.select(torch.arange(len(self.y), device=self.y.device).repeat_interleave(times))


def noise_spectrum(detectors: int, smooth_share: float, device: torch.device) -> Tensor:
    """The noise's power in each cosine along the detector, with a mean of 1."""
    smooth = 1 / (1 + (torch.arange(detectors, device=device) / SMOOTH_KNEE) ** 2)
    return 1 - smooth_share + smooth_share * smooth / smooth.mean()


@lru_cache(maxsize=2)
@torch.inference_mode(False)
def _filter(detectors: int, smooth_share: float, power: float, device: torch.device) -> Tensor:
    transform = dct_matrix(detectors, device, torch.float64)
    return transform.T * noise_spectrum(detectors, smooth_share, device) ** power @ transform

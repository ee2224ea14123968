"""Simulated noise: the paper's rule, and that of counting photons.

The paper's Eq. 8 is σ_y = mean over images of (max − min of H₁₈₀ x) / 100.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.angles import even_angles

REFERENCE_VIEWS = 180
NOISE_FRACTION = 0.01
# By default, the longest ray through a typical image lets e⁻³ of its photons through.
USUAL_DEPTH = 3.0
# The logarithm needs a count above zero.
LEAST_COUNT = 0.5


@dataclass(frozen=True)
class Photons:
    """Of `incident` photons, a ray with line integral p counts Poisson(incident · e^(−μp))."""

    incident: float
    attenuation: float

    def expected(self, integrals: Tensor) -> Tensor:
        return self.incident * torch.exp(-self.attenuation * integrals.double())

    def counts(self, integrals: Tensor, normal: Tensor) -> Tensor:
        """By inversion, so that a rounding error in one reading changes no other."""
        from scipy.stats import poisson

        quantiles = torch.special.ndtr(normal.double())
        drawn = poisson.ppf(quantiles.cpu().numpy(), self.expected(integrals).cpu().numpy())
        return torch.from_numpy(drawn).clamp(min=LEAST_COUNT)

    def integrals(self, counts: Tensor) -> Tensor:
        return -torch.log(counts / self.incident) / self.attenuation

    def deviation(self, counts: Tensor) -> Tensor:
        """That of the line integral, as far as its own count tells."""
        return counts.clamp(min=LEAST_COUNT).rsqrt() / self.attenuation


def reference_scan(acquisition: Acquisition) -> Acquisition:
    """The same detector, with the views that the rule is taken at."""
    geometry = acquisition.geometry
    angles = tuple(even_angles(REFERENCE_VIEWS, fan=geometry.source is not None))
    return replace(acquisition, geometry=replace(geometry, angles=angles))


def ranges(sinograms: Tensor) -> Tensor:
    """Max minus min of each: (n, views, detectors) -> (n,)."""
    return sinograms.amax((-2, -1)) - sinograms.amin((-2, -1))

"""The noise of counting photons. This module does not import torch."""

from dataclasses import dataclass

import numpy as np

# The logarithm needs a count above zero.
MIN_COUNT = 0.5
# Above this mean, a series gives Poisson's quantiles to 0.05 of a count, and SciPy is slow.
LARGE_MEAN = 1000


@dataclass(frozen=True)
class Photons:
    """Of `incident` photons, a ray with line integral p counts Poisson(incident · e^(−μp))."""

    incident: float
    attenuation: float

    def expected(self, integrals: np.ndarray) -> np.ndarray:
        return self.incident * np.exp(-self.attenuation * integrals.astype(float))

    def measured(self, integrals: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """The line integrals that a draw of the counts implies, from standard normal numbers.

        Each count is a quantile, so that a rounding error in one measurement changes no other.
        """
        from scipy.stats import norm, poisson

        mean, z = self.expected(integrals), normal.astype(float)
        counts = np.round(mean + np.sqrt(mean) * z + (z**2 - 1) / 6)  # Cornish and Fisher
        few = mean < LARGE_MEAN
        counts[few] = poisson.ppf(norm.cdf(z[few]), mean[few])
        return -np.log(counts.clip(min=MIN_COUNT) / self.incident) / self.attenuation

    def deviation(self, integrals: np.ndarray) -> np.ndarray:
        """The standard deviation of each line integral, as far as its own count tells."""
        return self.expected(integrals).clip(min=MIN_COUNT) ** -0.5 / self.attenuation

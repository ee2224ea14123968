"""How each network is trained: its noise levels, optimisers and learning rate."""

import math
from statistics import NormalDist

import torch
from torch.optim import Adam, Optimizer

from svct_tools.priors.muon import Muon
from svct_tools.priors.networks import NetworkPrior, SmallPrior


class PaperRecipe:
    """Log-uniform noise, and Adam at 1e-4 after 5,000 steps of warm-up, or 100 if adapting."""

    def __init__(self, prior: NetworkPrior, adapting: bool) -> None:
        self.prior, self.adapting = prior, adapting

    def noise_level(self, quantile: float) -> float:
        low, high = self.prior.noise_range
        return low * (high / low) ** quantile

    def optimisers(self) -> list[Optimizer]:
        trainable = [weight for weight in self.prior.parameters() if weight.requires_grad]
        return [Adam(trainable, 1e-4)]

    def rate(self, step: int, progress: float) -> float:
        """The multiplier on the learning rates, `progress` of the way through the run."""
        return min(1, (step + 1) / (100 if self.adapting else 5000))


class SmallRecipe(PaperRecipe):
    """Made for runs of minutes: most noise where shapes are decided, Muon, and decay to zero."""

    LOG_NOISE = NormalDist(math.log(0.25), 2.8)
    ADAPTING_RATE = 0.5  # The full rate would undo much of what the weights hold.
    LEVELS = 256  # A finite set, because the Wiener filter costs a factorisation for each.

    def noise_level(self, quantile: float) -> float:
        low, high = (self.LOG_NOISE.cdf(math.log(sigma)) for sigma in self.prior.noise_range)
        snapped = round(quantile * (self.LEVELS - 1)) / (self.LEVELS - 1)
        return math.exp(self.LOG_NOISE.inv_cdf(low + snapped * (high - low)))

    def optimisers(self) -> list[Optimizer]:
        kernels: list[torch.Tensor] = []
        others: list[torch.Tensor] = []
        for name, weight in self.prior.network.named_parameters():
            (kernels if weight.ndim == 4 and "head" not in name else others).append(weight)
        return [Muon(kernels, 0.02), Adam(others, 1e-3, betas=(0.9, 0.99))]

    def rate(self, step: int, progress: float) -> float:
        peak = self.ADAPTING_RATE if self.adapting else 1
        return peak * min(1, (step + 1) / 20) * min(1, (1 - progress) / 0.8)


def recipe_for(prior: NetworkPrior, adapting: bool) -> PaperRecipe:
    return (SmallRecipe if isinstance(prior, SmallPrior) else PaperRecipe)(prior, adapting)

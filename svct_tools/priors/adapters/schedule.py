"""How a network was given its noisy images, and told their level."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from svct_tools.errors import SvctError

NAMED_STEPS = 1000


class Sigmas:
    """Variance exploding: the network sees x₀ + σz, and σ."""

    alphas_cumprod = None

    def __init__(self, low: float, high: float) -> None:
        self.range = (low, high)

    def at(self, sigma: float) -> tuple[float, float]:
        """The factor on the noisy image, and the network's second argument."""
        return 1.0, sigma


class Timesteps:
    """Variance preserving: the network sees √ᾱ_t (x₀ + σz) with σ² = 1/ᾱ_t − 1, and t."""

    def __init__(self, alphas_cumprod: Sequence[float] | Tensor) -> None:
        # Rounded as a prior's file holds them, so that saving changes no result.
        self.alphas_cumprod = torch.as_tensor(alphas_cumprod).to("cpu", torch.float32).flatten()
        alphas = self.alphas_cumprod.double().numpy()
        # A schedule may begin with no noise or end with no signal, where σ has no logarithm.
        self._steps = np.flatnonzero((alphas > 0) & (alphas < 1))
        falls = (np.diff(alphas, prepend=1, append=0) <= 0).all()
        if len(self._steps) < 2 or not falls:
            raise SvctError(
                "The schedule does not fall from at most 1 to at least 0. Give ᾱ for each "
                "timestep: the cumulative product of 1 − β, not β itself."
            )
        self._log_sigmas = np.log(1 / alphas[self._steps] - 1) / 2
        self.range = (math.exp(self._log_sigmas[0]), math.exp(self._log_sigmas[-1]))

    def at(self, sigma: float) -> tuple[float, float]:
        """Between two timesteps, t is linear in log σ."""
        step = np.interp(math.log(sigma), self._log_sigmas, self._steps)
        return (1 + sigma**2) ** -0.5, float(step)


def named_alphas(name: str) -> Tensor:
    """ᾱ of Ho et al. 2020 (linear) or of Nichol and Dhariwal 2021 (cosine)."""
    if name == "linear":
        betas = torch.linspace(1e-4, 0.02, NAMED_STEPS)
    elif name == "cosine":
        times = torch.linspace(0, 1, NAMED_STEPS + 1, dtype=torch.float64)
        curve = torch.cos((times + 0.008) / 1.008 * math.pi / 2) ** 2
        betas = (1 - curve[1:] / curve[:-1]).clamp(max=0.999).float()
    else:
        raise SvctError(f"There is no schedule {name!r}. Give sigma, linear, cosine, or each ᾱ.")
    return (1 - betas).cumprod(0)

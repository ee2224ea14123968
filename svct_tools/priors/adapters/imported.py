"""A prior whose denoiser is someone else's network."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.schedule import Sigmas, Timesteps
from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.prior import Prior

# x₀ from the network's output f, where its input was a x, with x = x₀ + σz.
PREDICTIONS: dict[str, Callable[[Tensor, Tensor, float, float], Tensor]] = {
    "sample": lambda f, x, a, sigma: f,
    "epsilon": lambda f, x, a, sigma: x - sigma * f,
    "v": lambda f, x, a, sigma: x / (1 + sigma**2) - sigma / math.hypot(1, sigma) * f,
    "score": lambda f, x, a, sigma: x + a * sigma**2 * f,
}
ROUNDING = 1e-5  # A σ this close to the end of the trained range is inside it.


class ImportedPrior(Prior):
    """The network inside the range of noise that it was trained on, and a stand-in outside.

    Above that range it is the Wiener filter of the Gaussian fit, to which every denoiser tends.
    Below, D = x − σε with the ε of the lowest level, which is continuous there and tends to x.
    """

    def __init__(
        self,
        network: nn.Module,
        predicts: str,
        levels: Sigmas | Timesteps,
        value_range: tuple[float, float],
        gaussian: Gaussian,
    ) -> None:
        super().__init__(gaussian)
        self.network = network.float()
        self.predicts, self.levels = predicts, levels
        self.value_range = tuple(map(float, value_range))
        self.register_buffer("alphas_cumprod", self.levels.alphas_cumprod)
        self.requires_grad_(False).eval()

    @property
    def trained_range(self) -> tuple[float, float]:
        """The network's lowest and highest σ, for images of 0 to 1."""
        low, high = self.value_range
        return self.levels.range[0] / (high - low), self.levels.range[1] / (high - low)

    def refit(self, gaussian: Gaussian) -> None:
        self.gaussian = gaussian.to(self.device)
        self._fits.clear()

    def denoise(self, x: Tensor, sigma: float) -> Tensor:
        lowest, highest = self.trained_range
        if sigma > highest * (1 + ROUNDING):
            return x - sigma * self.gaussian_at(x.shape[-1]).noise(x, [sigma])
        if sigma < lowest:
            return torch.lerp(x, self._by_network(x, lowest), sigma / lowest)
        return self._by_network(x, sigma)

    def _by_network(self, x: Tensor, sigma: float) -> Tensor:
        low, high = self.value_range
        x, sigma = low + (high - low) * x[:, None], (high - low) * sigma
        factor, level = self.levels.at(sigma)
        # In float32: ε is multiplied by σ, and bfloat16's rounding of it would drown the image.
        answer = self.network(factor * x, x.new_full((len(x),), level))
        if not isinstance(answer, Tensor) or answer.shape != x.shape:
            found = tuple(answer.shape) if isinstance(answer, Tensor) else type(answer).__name__
            raise SvctError(
                f"The network answers grey images {tuple(x.shape)} with {found}. "
                "Wrap it in a module that returns one tensor of their shape."
            )
        return (PREDICTIONS[self.predicts](answer, x, factor, sigma)[:, 0] - low) / (high - low)

    def adapter_card(self) -> dict[str, Any]:
        """What the card must hold, beside the size and the tensors, to make the adapter again."""
        return {
            "predicts": self.predicts,
            "schedule": "sigma" if self.levels.alphas_cumprod is None else "timesteps",
            "noise_range": [float(sigma) for sigma in self.levels.range],
            "value_range": list(self.value_range),
        }


def blank_gaussian(size: int) -> Gaussian:
    """Stands in until there is a fit: the mean and variance of pixels uniform on 0 to 1."""
    mean = torch.zeros(size**2)
    mean[0] = size / 2
    return Gaussian(mean, mean.new_zeros(0, size**2), torch.full_like(mean, 1 / 12))

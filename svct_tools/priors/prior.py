"""A prior is a denoiser, with a Gaussian fit beside it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from svct_tools.errors import SvctError
from svct_tools.priors.gaussian import Gaussian

Denoiser = Callable[[Tensor, float], Tensor]
"""(x, σ) -> E[x₀ | x₀ + σz = x], for images x of shape (B, N, N)."""


class Prior(nn.Module):
    """A distribution over square images. `card` is what its file says about it."""

    noise_range: tuple[float, float] = (0.0, float("inf"))
    """The σ at which the denoiser can be trusted."""

    def __init__(self, gaussian: Gaussian) -> None:
        super().__init__()
        self.gaussian = gaussian
        self.card: dict[str, Any] = {}
        self.shipped_as: str | None = None
        self._fits: dict[tuple[int, torch.device], Gaussian] = {}

    @property
    def size(self) -> int:
        """The side of the images that it was fitted to."""
        return self.gaussian.size

    @property
    def device(self) -> torch.device:
        return self.gaussian.mean.device

    @property
    def any_size(self) -> bool:
        """Whether it denoises images of other sizes too."""
        return False

    def gaussian_at(self, size: int) -> Gaussian:
        """The Gaussian fit for images of this size."""
        if size != self.size and not self.any_size:
            raise SvctError(f"This prior is for {self.size} x {self.size} images, not {size}.")
        if (size, self.device) not in self._fits:
            self._fits[size, self.device] = self.gaussian.resized(size)
        return self._fits[size, self.device]

    def denoise(self, x: Tensor, sigma: float) -> Tensor:
        """E[x₀ | x₀ + σz = x] for x (B, N, N), differentiable in x."""
        raise NotImplementedError

    @property
    def unwrapped(self) -> "Prior":
        """The prior as it was loaded, without any `WrappedPrior` around it."""
        return self


class WrappedPrior(Prior):
    """A prior that is asked through another function, which may count or batch the calls."""

    def __init__(self, inner: Prior, denoise: Denoiser) -> None:
        super().__init__(inner.gaussian)
        self.inner, self._denoise, self._fits = inner, denoise, inner._fits
        self.card, self.shipped_as = inner.card, inner.shipped_as
        self.noise_range = inner.noise_range

    @property
    def any_size(self) -> bool:
        return self.inner.any_size

    def denoise(self, x: Tensor, sigma: float) -> Tensor:
        return self._denoise(x, sigma)

    @property
    def unwrapped(self) -> Prior:
        return self.inner.unwrapped

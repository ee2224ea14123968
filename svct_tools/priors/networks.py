"""Priors that are trained networks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.ncsnpp import NCSNpp
from svct_tools.priors.precision import mixed_precision
from svct_tools.priors.prior import Prior
from svct_tools.priors.unet import UNet
from svct_tools.transfer import upload


class NetworkPrior(Prior):
    network: nn.Module

    def forward(self, x: Tensor, sigmas: Sequence[float]) -> Tensor:
        """Denoise x (B, N, N), with one σ for the batch or one for each image."""
        raise NotImplementedError

    def loss_scale(self, sigmas: Sequence[float]) -> Tensor:
        """What the denoising error is divided by in the training loss, (B, 1, 1)."""
        raise NotImplementedError

    def denoise(self, x: Tensor, sigma: float) -> Tensor:
        return self(x, [sigma])


class SmallPrior(NetworkPrior):
    """The Wiener filter W of the Gaussian fit, plus a network that corrects it:

        D = W + e (a + b · detail),    e = sqrt(mean diag Σ_t)

    `detail` is the finest band of W, clipped softly at the size of the noise. The network
    predicts a and the gate b, so it can remove noise in flat regions without having to carry
    every pixel of it through its channels.
    """

    noise_range = (0.002, 80.0)

    def __init__(self, gaussian: Gaussian, width: int) -> None:
        super().__init__(gaussian)
        self.network = UNet(inputs=3, outputs=2, width=width)

    @property
    def any_size(self) -> bool:
        return self.gaussian.stationary

    def loss_scale(self, sigmas: Sequence[float]) -> Tensor:
        return torch.stack([self.gaussian.error(sigma) for sigma in sigmas])[:, None, None]

    def denoise(self, x: Tensor, sigma: float) -> Tensor:
        if sigma <= self.noise_range[1]:
            return self(x, [sigma])
        # The network was not trained here, and the noise drowns whatever it could add.
        return x - sigma * self.gaussian_at(x.shape[-1]).noise(x, [sigma])

    def forward(self, x: Tensor, sigmas: Sequence[float]) -> Tensor:
        sigma = upload(sigmas, x.device, x.dtype)
        noise = self.gaussian_at(x.shape[-1]).noise(x, sigmas)
        wiener = x - sigma[:, None, None] * noise
        error = self.loss_scale(sigmas)
        detail = 2 * torch.tanh((wiener - _blur(wiener)) / (2 * error))
        # Fading the noise input keeps σ²J, the covariance that guidance reads, bounded as σ grows.
        faded = noise * (1 + sigma[:, None, None] ** 2).rsqrt()
        features = torch.stack([4 * wiener - 1, faded, detail], dim=1)
        log_sigma = sigma.clamp(*self.noise_range).log()
        with mixed_precision(x.device):
            offset, gate = self.network(features, log_sigma).to(x.dtype).unbind(1)
        return wiener + error * torch.addcmul(offset, gate, detail)


class NCSNppPrior(NetworkPrior):
    """The paper's score network, as a denoiser by Tweedie's formula D = x + σ² score."""

    noise_range = (0.01, 1348.0)

    def __init__(self, gaussian: Gaussian, width: int) -> None:
        super().__init__(gaussian)
        self.network = NCSNpp(gaussian.size, width)

    def loss_scale(self, sigmas: Sequence[float]) -> Tensor:
        return upload(sigmas, self.device, self.gaussian.mean.dtype)[:, None, None]

    def forward(self, x: Tensor, sigmas: Sequence[float]) -> Tensor:
        sigma = upload(sigmas, x.device, x.dtype).expand(len(x))
        # It sees x unfiltered, and bfloat16 would round that more coarsely than the lowest noise.
        return x + sigma[:, None, None] ** 2 * self.network(x, sigma)


def _blur(x: Tensor) -> Tensor:
    """The mean of each 3 x 3 neighbourhood."""
    x = functional.pad(x, (1, 1, 1, 1), mode="replicate")
    x = x[:, :-2] + x[:, 1:-1] + x[:, 2:]
    return (x[..., :-2] + x[..., 1:-1] + x[..., 2:]) / 9

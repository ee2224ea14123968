"""Priors that are trained networks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.ncsnpp import NCSNpp
from svct_tools.priors.precision import mixed_precision
from svct_tools.priors.prior import Prior
from svct_tools.priors.unet import UNet
from svct_tools.transfer import upload

DETAILS = 4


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

        D = W + e (a + Σ_k b_k · detail_k),    e = sqrt(mean diag Σ_t)

    Each detail is what one small blur takes from W, clipped softly at the size of the noise. The
    network predicts a and the gates b, so it can smooth flat regions, and along edges, without
    having to carry every pixel of the noise through its channels.
    """

    noise_range = (0.002, 80.0)

    def __init__(self, gaussian: Gaussian, width: int) -> None:
        super().__init__(gaussian)
        self.network = UNet(inputs=3, outputs=1 + DETAILS, width=width)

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
        details = 2 * torch.tanh(_details(wiener) / (2 * error[:, None]))
        # Fading the noise input keeps σ²J, the covariance that guidance reads, bounded as σ grows.
        faded = noise * (1 + sigma[:, None, None] ** 2).rsqrt()
        features = torch.stack([4 * wiener - 1, faded, details[:, 0]], dim=1)
        log_sigma = sigma.clamp(*self.noise_range).log()
        # Repeated noise looks like stripes to a network that was not trained on that padding.
        mirror = x.shape[-1] != self.size
        with mixed_precision(x.device):
            outputs = self.network(features, log_sigma, mirror).to(x.dtype)
        offset, gates = outputs.split([1, DETAILS], dim=1)
        return wiener + error * (offset[:, 0] + (gates * details).sum(1))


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


def _details(x: Tensor) -> Tensor:
    """(B, N, N) -> (B, 4, N, N): the finest band, its parts along each axis, and the next band."""
    down = _blur(x, 1)
    fine = wide = _blur(down, 2)
    for axis in (1, 2, 1, 2):
        wide = _blur(wide, axis)
    return torch.stack([x - fine, x - down, x - _blur(x, 2), fine - wide], dim=1)


def _blur(x: Tensor, axis: int) -> Tensor:
    """The mean of each pixel and its two neighbours along an axis. The edges are repeated."""
    size = x.shape[axis]
    first, inner, last = x.split([1, size - 2, 1], axis)
    return (torch.cat([first, first, inner], axis) + x + torch.cat([inner, last, last], axis)) / 3

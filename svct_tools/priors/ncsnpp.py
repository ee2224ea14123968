"""NCSN++, the paper's score network.

Song et al., "Score-based generative modeling through stochastic differential equations", ICLR
2021, appendix H. The paper gives no configuration, so the blocks and levels are those that Song et
al. use for 256 x 256 images, with one level fewer. The rest is not theirs: the default width is 64
and batch 16, against their 128 and 64. Their loss is half the sum over pixels and ours the mean,
so at 128 x 128 our clipping of gradients at norm 1 is 8,192 times looser.
"""

import math
from collections.abc import Callable
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from svct_tools.errors import SvctError

MULTIPLIERS = (1, 1, 2, 2, 2, 2)
BLOCKS_PER_LEVEL = 2
COARSEST_SIZE = 4
ATTENTION_SIZE = 16
FOURIER_SCALE = 16
GROUP_CHANNELS = 4
NEAR_ZERO = 1e-10

Layer = TypeVar("Layer", nn.Conv2d, nn.Linear)


def _fir_kernel(x: Tensor) -> Tensor:
    """[1, 3, 3, 1] along both axes with unit sum, once for each channel of x: (C, 1, 4, 4)."""
    # Made on the device, since copying a list there would stall it at every call.
    taps = (4 - (2 * torch.arange(4, dtype=x.dtype, device=x.device) - 3).abs()) / 8
    return torch.outer(taps, taps).repeat(x.shape[1], 1, 1, 1)


def downsample(x: Tensor) -> Tensor:
    """Filter, and keep every second pixel: (B, C, H, W) to (B, C, H/2, W/2)."""
    return F.conv2d(x, _fir_kernel(x), stride=2, padding=1, groups=x.shape[1])


def upsample(x: Tensor) -> Tensor:
    """Interleave zeros, and filter: (B, C, H, W) to (B, C, 2H, 2W)."""
    return F.conv_transpose2d(x, 4 * _fir_kernel(x), stride=2, padding=1, groups=x.shape[1])


def smooth(x: Tensor) -> Tensor:
    """Filter, padded for a 3 x 3 convolution of stride 2: (B, C, H, W) to (B, C, H + 1, W + 1)."""
    return F.conv2d(x, _fir_kernel(x), padding=2, groups=x.shape[1])


def _initialised(layer: Layer, scale: float = 1.0) -> Layer:
    """Uniform weights of variance scale / mean(fan in, fan out), and no bias."""
    nn.init.xavier_uniform_(layer.weight, gain=math.sqrt(scale))
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer


def _conv(inputs: int, outputs: int, kernel: int, scale: float = 1.0) -> nn.Conv2d:
    return _initialised(nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), scale)


def group_norm(channels: int) -> nn.GroupNorm:
    groups = max(n for n in range(1, min(channels // GROUP_CHANNELS, 32) + 1) if channels % n == 0)
    return nn.GroupNorm(groups, channels, eps=1e-6)


class Attention(nn.Module):
    """Self-attention over all pixels, with one head."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = group_norm(channels)
        self.qkv = nn.ModuleList(_initialised(nn.Linear(channels, channels), 0.1) for _ in range(3))
        self.out = _initialised(nn.Linear(channels, channels), NEAR_ZERO)

    def forward(self, x: Tensor) -> Tensor:
        pixels = self.norm(x).flatten(2).mT[:, None]  # (B, 1 head, HW, C)
        query, key, value = (project(pixels) for project in self.qkv)
        mixed = self.out(F.scaled_dot_product_attention(query, key, value))
        return (x + mixed.mT.reshape(x.shape)) / math.sqrt(2)


class ResNetBlock(nn.Module):
    """BigGAN's residual block, which may resample both branches, then optional attention."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        embedding: int,
        resample: Callable[[Tensor], Tensor] | None = None,
        attend: bool = False,
    ) -> None:
        super().__init__()
        self.resample = resample
        self.norm1, self.conv1 = group_norm(inputs), _conv(inputs, outputs, 3)
        self.noise_bias = _initialised(nn.Linear(embedding, outputs))
        self.norm2, self.conv2 = group_norm(outputs), _conv(outputs, outputs, 3, NEAR_ZERO)
        self.skip = _conv(inputs, outputs, 1) if resample or inputs != outputs else nn.Identity()
        self.attention = Attention(outputs) if attend else nn.Identity()

    def forward(self, x: Tensor, noise: Tensor) -> Tensor:
        h = F.silu(self.norm1(x))
        if self.resample:
            x, h = self.resample(x), self.resample(h)
        h = self.conv1(h) + self.noise_bias(noise)[:, :, None, None]
        h = self.conv2(F.silu(self.norm2(h)))
        return self.attention((self.skip(x) + h) / math.sqrt(2))


def _level_sizes(size: int) -> list[int]:
    """The side of the image at each level, finest first."""
    if size < 2 * COARSEST_SIZE:
        raise SvctError(
            f"ncsnpp needs images of at least {2 * COARSEST_SIZE} pixels a side, not {size}. "
            "Import them with a larger --size."
        )
    sizes = [size >> n for n in range(len(MULTIPLIERS)) if size >> n >= COARSEST_SIZE]
    step = 2 ** (len(sizes) - 1)
    if size % step:
        raise SvctError(
            f"ncsnpp halves its images {len(sizes) - 1} times, and {size} is not a multiple of "
            f"{step}. Import them with --size {round(size / step) * step}."
        )
    return sizes


class NCSNpp(nn.Module):
    """The score s(x, σ) ≈ ∇ log p_σ(x) of size x size images. The denoiser is x + σ² s.

    Sizes below 128 drop the coarsest levels. Attention runs in the middle, and at the first
    level of at most 16 x 16.
    """

    frequencies: Tensor

    def __init__(self, size: int, width: int = 64) -> None:
        super().__init__()
        if width < GROUP_CHANNELS:
            raise SvctError(f"ncsnpp needs a --width of at least {GROUP_CHANNELS}, not {width}.")
        sizes = _level_sizes(size)
        widths = [width * multiplier for multiplier in MULTIPLIERS[: len(sizes)]]
        attends = [ATTENTION_SIZE // 2 < side <= ATTENTION_SIZE for side in sizes]
        embedding = 4 * width

        # Exact in float16: rounding a frequency when weights are stored would shift its phase.
        self.register_buffer("frequencies", (FOURIER_SCALE * torch.randn(width)).half().float())
        self.embed = nn.Sequential(
            _initialised(nn.Linear(2 * width, embedding)),
            nn.SiLU(),
            _initialised(nn.Linear(embedding, embedding)),
            nn.SiLU(),
        )

        self.stem = _conv(1, width, 3)
        self.encoder, self.inlets = nn.ModuleList(), nn.ModuleList()
        channels, skips = width, [width]
        for level, outputs in enumerate(widths):
            if level:
                self.encoder.append(ResNetBlock(channels, channels, embedding, downsample))
                self.inlets.append(_conv(1, channels, 1))
                skips.append(channels)
            for _ in range(BLOCKS_PER_LEVEL):
                self.encoder.append(
                    ResNetBlock(channels, outputs, embedding, attend=attends[level])
                )
                channels = outputs
                skips.append(channels)

        self.middle = nn.ModuleList(
            ResNetBlock(channels, channels, embedding, attend=attend) for attend in (True, False)
        )

        self.decoder, self.outlets = nn.ModuleList(), nn.ModuleList()
        for level, outputs in reversed(list(enumerate(widths))):
            for attend in [False] * BLOCKS_PER_LEVEL + [attends[level]]:
                inputs = channels + skips.pop()
                self.decoder.append(ResNetBlock(inputs, outputs, embedding, attend=attend))
                channels = outputs
            outlet = nn.Sequential(
                group_norm(channels), nn.SiLU(), _conv(channels, 1, 3, NEAR_ZERO)
            )
            self.outlets.append(outlet)
            if level:
                self.decoder.append(ResNetBlock(channels, channels, embedding, upsample))

    def forward(self, x: Tensor, sigma: Tensor) -> Tensor:
        """x: (B, H, W), sigma: (B,). Returns the score, (B, H, W)."""
        phase = 2 * math.pi * sigma.log()[:, None] * self.frequencies
        noise = self.embed(torch.cat([phase.sin(), phase.cos()], dim=1))
        skips = self._encode(2 * x[:, None] - 1, noise)
        h = skips[-1]
        for block in self.middle:
            h = block(h, noise)
        return self._decode(h, skips, noise)[:, 0] / sigma[:, None, None]

    def _encode(self, image: Tensor, noise: Tensor) -> list[Tensor]:
        """Every block's output. Each coarser level also receives the image, at its own size."""
        skips, inlets = [self.stem(image)], iter(self.inlets)
        for block in self.encoder:
            h = block(skips[-1], noise)
            if block.resample:
                image = downsample(image)
                h = h + next(inlets)(image)
            skips.append(h)
        return skips

    def _decode(self, h: Tensor, skips: list[Tensor], noise: Tensor) -> Tensor:
        """The sum of one image from each level, brought to the full size: (B, 1, H, W)."""
        image, outlets = torch.zeros_like(h[:, :1]), iter(self.outlets)
        for block in self.decoder:
            if block.resample:
                image = upsample(image + next(outlets)(h))
                h = block(h, noise)
            else:
                h = block(torch.cat([h, skips.pop()], dim=1), noise)
        return image + next(outlets)(h)

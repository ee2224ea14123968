"""NCSN++ in the variants that score_sde configures, from the blocks of our own."""

import math
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from svct_tools.priors.ncsnpp import (
    Attention,
    ResNetBlock,
    downsample,
    group_norm,
    smooth,
    upsample,
)


class ScoreSdeNetwork(nn.Module):
    """The score, for images (B, 1, N, N) of 0 to 1. `layers` are in score_sde's order.

    `widths` are the channels at each level, and `attention` lists the levels that have it.
    `inputs` and `outputs` are score_sde's `progressive_input` and `progressive`.
    """

    frequencies: Tensor

    def __init__(
        self,
        width: int,
        widths: Sequence[int],
        blocks: int,
        attention: Sequence[int],
        inputs: str,
        outputs: str,
    ) -> None:
        super().__init__()
        self.levels, self.blocks, self.attention = len(widths), blocks, attention
        self.inputs, self.outputs = inputs, outputs
        self.register_buffer("frequencies", torch.zeros(width))
        self.layers = nn.ModuleList(self._layers(width, widths))

    def _layers(self, width: int, widths: Sequence[int]) -> Iterator[nn.Module]:
        embedding = 4 * width
        yield nn.Linear(2 * width, embedding)
        yield nn.Linear(embedding, embedding)
        yield nn.Conv2d(1, width, 3, padding=1)
        channels, skips = width, [width]
        for level, wanted in enumerate(widths):
            if level:
                yield ResNetBlock(channels, channels, embedding, downsample)
                if self.inputs == "input_skip":
                    yield nn.Conv2d(1, channels, 1)
                elif self.inputs == "residual":
                    yield nn.Conv2d(widths[level - 2] if level > 1 else 1, channels, 3, stride=2)
                skips.append(channels)
            for _ in range(self.blocks):
                yield ResNetBlock(channels, wanted, embedding)
                skips.append(channels := wanted)
                if level in self.attention:
                    yield Attention(channels)
        yield ResNetBlock(channels, channels, embedding)
        yield Attention(channels)
        yield ResNetBlock(channels, channels, embedding)
        for level, wanted in reversed(list(enumerate(widths))):
            for _ in range(self.blocks + 1):
                yield ResNetBlock(channels + skips.pop(), wanted, embedding)
                channels = wanted
            if level in self.attention:
                yield Attention(channels)
            if level == 0 or self.outputs == "output_skip":
                yield group_norm(channels)
                yield nn.Conv2d(channels, 1, 3, padding=1)
            if level:
                yield ResNetBlock(channels, channels, embedding, upsample)

    def forward(self, x: Tensor, sigma: Tensor) -> Tensor:
        layers = iter(self.layers)
        # In score_sde's order: phases reach 1,000 and more, where their rounding shows.
        phase = sigma.log()[:, None] * self.frequencies * 2 * math.pi
        noise = F.silu(next(layers)(torch.cat([phase.sin(), phase.cos()], dim=1)))
        noise = F.silu(next(layers)(noise))
        skips = self._encode(2 * x - 1, noise, layers)
        h = next(layers)(skips[-1], noise)
        h = next(layers)(h)
        h = next(layers)(h, noise)
        return self._decode(h, skips, noise, layers) / sigma[:, None, None, None]

    def _encode(self, image: Tensor, noise: Tensor, layers: Iterator[nn.Module]) -> list[Tensor]:
        skips = [h := next(layers)(image)]
        for level in range(self.levels):
            if level:
                h = next(layers)(h, noise)
                if self.inputs == "input_skip":
                    image = downsample(image)
                    h = h + next(layers)(image)
                elif self.inputs == "residual":
                    image = h = (h + next(layers)(smooth(image))) / math.sqrt(2)
                skips.append(h)
            for _ in range(self.blocks):
                h = next(layers)(h, noise)
                skips.append(h := next(layers)(h) if level in self.attention else h)
        return skips

    def _decode(
        self, h: Tensor, skips: list[Tensor], noise: Tensor, layers: Iterator[nn.Module]
    ) -> Tensor:
        image = torch.zeros_like(h[:, :1])
        for level in reversed(range(self.levels)):
            for _ in range(self.blocks + 1):
                h = next(layers)(torch.cat([h, skips.pop()], dim=1), noise)
            if level in self.attention:
                h = next(layers)(h)
            if level == 0 or self.outputs == "output_skip":
                norm, conv = next(layers), next(layers)
                image = image + conv(F.silu(norm(h)))
            if level:
                h, image = next(layers)(h, noise), upsample(image)
        return image

"""A small U-Net that does its work on 4 x 4 patches, so that a CPU can train it.

It normalises each pixel on its own and has no attention, so it applies to images of any size.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from svct_tools.priors.compiled import layers

PATCH = 4
STRIDE = 4 * PATCH
EMBEDDING = 64


def _zeroed(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Convolution(nn.Conv2d):
    """A 3 x 3 convolution with zero padding."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        if layers.applies(x, self.out_channels):
            return layers.Convolve.apply(x, self.weight, self.bias)
        return super().forward(x)


class UNetBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.modulation = nn.Linear(EMBEDDING, 2 * channels)
        self.first = Convolution(channels, channels)
        self.second = _zeroed(Convolution(channels, channels))

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        inputs = x, self.modulation(embedding), *self.first.parameters(), *self.second.parameters()
        if layers.applies(x, x.shape[1]):
            return layers.ResidualBlock.apply(residual_block, *inputs)
        return residual_block(*inputs)


def residual_block(x: Tensor, modulation: Tensor, *weights: Tensor) -> Tensor:
    """`weights` are the kernel and the bias of each of its two convolutions."""
    scale, shift = modulation[..., None, None].chunk(2, dim=1)
    h = functional.layer_norm(x.movedim(1, -1), x.shape[1:2]).movedim(-1, 1)
    h = torch.addcmul(shift, h, 1 + scale)
    for kernel, bias in (weights[:2], weights[2:]):
        h = functional.conv2d(functional.silu(h), kernel, bias, padding=1)
    return x + h


class UNet(nn.Module):
    """(B, inputs, N, N) and log σ, (B,) or (1,) -> (B, outputs, N, N)."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        widths = (width, 3 * width // 2, 2 * width)
        steps = list(pairwise(widths))
        self.embed = nn.Sequential(nn.Linear(16, EMBEDDING), nn.SiLU())
        self.stem = Convolution(inputs * PATCH**2, width)
        self.encoder = nn.ModuleList(UNetBlock(fine) for fine, _ in steps)
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 2, stride=2) for fine, coarse in steps)
        self.middle = nn.ModuleList(UNetBlock(widths[-1]) for _ in range(3))
        self.up = nn.ModuleList(nn.Conv2d(coarse, 4 * fine, 1) for fine, coarse in steps)
        self.decoder = nn.ModuleList(nn.ModuleList([UNetBlock(c), UNetBlock(c)]) for c, _ in steps)
        self.head = _zeroed(Convolution(width, outputs * PATCH**2))
        for layer in self.children():
            if layer is not self.up:  # Its gradients are contiguous, and DDP warns of a mismatch.
                layer.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor, log_sigma: Tensor, mirror: bool = False) -> Tensor:
        """Sizes are padded to a multiple of `STRIDE`, by the last pixel or by a mirror image."""
        phases = log_sigma[:, None] * torch.arange(1, 9, device=x.device) / 4
        embedding = self.embed(torch.cat([phases.sin(), phases.cos()], dim=1))
        size = x.shape[-1]
        margin = -size % STRIDE
        if margin:
            mode = "reflect" if mirror and margin < size else "replicate"
            x = functional.pad(x, (0, margin, 0, margin), mode)
        h = self.stem(_to_patches(x))
        skips = []
        for block, down in zip(self.encoder, self.down, strict=True):
            skips.append(block(h, embedding))
            h = down(skips[-1])
        for block in self.middle:
            h = block(h, embedding)
        for up, blocks in zip(self.up[::-1], self.decoder[::-1], strict=True):
            h = _add_upsampled(skips.pop(), h, up)
            for block in blocks.children():
                h = block(h, embedding)
        return _from_patches(self.head(h))[..., :size, :size]


# These three are torch's pixel shuffles, whose own kernels are slow on channels-last tensors.


def _to_patches(x: Tensor) -> Tensor:
    patches = x.unflatten(3, (-1, PATCH)).unflatten(2, (-1, PATCH))
    return patches.permute(0, 2, 4, 1, 3, 5).flatten(3).movedim(-1, 1)


def _from_patches(h: Tensor) -> Tensor:
    patches = h.movedim(1, -1).unflatten(3, (-1, PATCH, PATCH))
    return patches.permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)


def _add_upsampled(skip: Tensor, h: Tensor, up: nn.Module) -> Tensor:
    """skip + pixel_shuffle(up(h), 2), by shuffling the weights of the 1 x 1 convolution."""
    weight, bias = (p.unflatten(0, (-1, 4)).transpose(0, 1).flatten(0, 1) for p in up.parameters())
    rows = functional.conv2d(h, weight, bias).movedim(1, -1).unflatten(3, (2, -1)).transpose(2, 3)
    total = skip.movedim(1, -1).reshape(rows.shape) + rows
    return total.reshape(len(skip), *skip.shape[2:], -1).movedim(-1, 1)

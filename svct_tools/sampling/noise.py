"""Random numbers that belong to an image, whatever batch it is in."""

from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np
import torch
from torch import Tensor

from svct_tools.seeds import derive_seed

Label = tuple[int | str, ...]


class Noise:
    """One stream for each image of a batch. Numbers are drawn on the CPU, so all devices agree."""

    ties_slices = False

    def __init__(self, labels: Iterable[Label], device: torch.device) -> None:
        self._streams = [np.random.default_rng(derive_seed(*label)) for label in labels]
        self.device = device

    def __len__(self) -> int:
        return len(self._streams)

    def split(self) -> list["Noise"]:
        """One `Noise` for each image, which carries on its stream."""
        parts = [Noise([], self.device) for _ in self._streams]
        for part, stream in zip(parts, self._streams, strict=True):
            part._streams = [stream]
        return parts

    def fork(self) -> Self:
        """Other numbers for the same images. Drawing them does not move these streams on."""
        other = copy(self)
        other._streams = [stream.spawn(1)[0] for stream in self._streams]
        return other

    def normal(self, *shape: int) -> Tensor:
        """Standard normal values, (B, *shape). In a volume, nearby slices get alike images."""
        return self.independent(*shape)

    def cosines(self, size: int) -> Tensor:
        """The cosine coefficients of a standard normal image, (B, size²)."""
        return self.independent(size**2)

    def independent(self, *shape: int) -> Tensor:
        """Standard normal values that no other slice shares, as for measurement noise."""
        values = torch.empty(len(self), *shape, pin_memory=self.device.type == "cuda")
        for stream, row in zip(self._streams, values.numpy(), strict=True):
            stream.standard_normal(dtype=np.float32, out=row)
        return values.to(self.device, non_blocking=True)

    def uniform(self) -> Tensor:
        """One value in (0, 1) for each image, (B,)."""
        return torch.special.ndtr(self.independent(1)[:, 0])


def choose(weights: Tensor, quantiles: Tensor) -> Tensor:
    """Invert the distributions `weights` (B, K) at `quantiles` (B, Q): indices (B, Q)."""
    chosen = torch.searchsorted(weights.cumsum(-1), quantiles.to(weights).contiguous())
    return chosen.clamp(max=weights.shape[-1] - 1)

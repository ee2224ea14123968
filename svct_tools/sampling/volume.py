"""Noise that is white in each slice, and alike between slices that lie near each other.

Along the axis z, the cosine coefficient of in-plane frequency k is a sum of a few waves:

    ξ(z) = Σ r cos(ω k z / s + φ) / √WAVES

With r Rayleigh and φ uniform, each wave is standard normal at every z, whatever ω is. So each
slice's noise is exactly white. With ω of density ∝ (1 + ω²)⁻², slices d apart have the correlation

    E cos(ω u) = (1 + u) exp(−u),    u = k d / s

All slices of a sample draw the same waves and read them at their own z. No slice needs another's
numbers, and the cost does not depend on the anisotropy s or on the number of slices.

Two more parts are mixed in, as `Shares` says: one that all slices have, and each slice's own.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from svct_tools.priors.dct import idct, radii
from svct_tools.sampling.noise import Label, Noise
from svct_tools.seeds import derive_seed

# One gives the right correlations. More bring sums over slices nearer to a normal distribution.
WAVES = 4
# In cycles across the image. At zero, the mean level would be tied over any distance.
MIN_FREQUENCY = 0.25


class Likeness(NamedTuple):
    """How alike the slices of an object are, as `anisotropy.py` estimates it."""

    anisotropy: float
    constant_fraction: float


class Place(NamedTuple):
    """The volume that an image is a slice of, and its depth z / s in the sampled pixels."""

    volume: Label
    depth: float


class Shares(NamedTuple):
    """The fraction `constant` of the object's detail is the same in every slice.

    Where `views` pin a mode down, its error is that of the measurements, and the fraction `white`
    of that is a slice's own. A ring of m cycles across the image has π m modes, and each view
    sees one of them.
    """

    constant: float = 0.0
    views: int = 0
    white: float = 0.0

    def own(self, cycles: Tensor) -> Tensor:
        """The fraction of the variance that no other slice shares."""
        return -self.white * torch.expm1(-self.views / (math.pi * cycles))


class VolumeNoise(Noise):
    """Noise whose shape ends in (size, size) is correlated between slices. Any other is not."""

    ties_slices = True

    def __init__(
        self,
        labels: Sequence[Label],
        device: torch.device,
        places: Sequence[Place],
        size: int,
        shares: Shares | None = None,
    ) -> None:
        super().__init__(labels, device)
        self._places, self._size, self._drawn = list(places), size, 0
        cycles = radii(size).clamp(min=MIN_FREQUENCY / size)
        self._frequencies = (2 * math.pi * cycles).to(device)
        self._constant = shares.constant if shares else 0.0
        self._own = shares.own(size * cycles).to(device) if shares and shares.white else None

    def split(self) -> list[Noise]:
        parts = [copy(self) for _ in self._places]
        for part, stream, place in zip(parts, self._streams, self._places, strict=True):
            part._streams, part._places = [stream], [place]
        return [*parts]

    def fork(self) -> Self:
        other = super().fork()
        other._places = [Place((*volume, "fork"), depth) for volume, depth in self._places]
        return other

    def normal(self, *shape: int) -> Tensor:
        if shape[-2:] != (self._size, self._size) or 0 in shape:
            return self.independent(*shape)
        planes = [self._next_plane() for _ in range(math.prod(shape[:-2]))]
        return idct(torch.stack(planes, 1)).view(len(self), *shape)

    def cosines(self, size: int) -> Tensor:
        return self._next_plane() if size == self._size else super().cosines(size)

    def _next_plane(self) -> Tensor:
        """The coefficients of one image for each slice, (B, size²)."""
        slices = defaultdict[Label, list[int]](list)
        for row, place in enumerate(self._places):
            slices[place.volume].append(row)
        plane = self._frequencies.new_empty(len(self), self._size**2)
        for volume, rows in slices.items():
            height, rate, phase = self._waves(derive_seed(*volume, self._drawn))
            for row in rows:
                plane[row] = (rate * self._places[row].depth).add_(phase).cos_().mul_(height).sum(0)
            if self._constant:
                rng = np.random.default_rng(derive_seed(*volume, self._drawn, "constant"))
                common = torch.from_numpy(rng.standard_normal(self._size**2, np.float32)).to(plane)
                plane[rows] *= (1 - self._constant) ** 0.5
                plane[rows] += self._constant**0.5 * common
        self._drawn += 1
        if self._own is None:
            return plane
        return (1 - self._own).sqrt() * plane + self._own.sqrt() * self.independent(self._size**2)

    def _waves(self, seed: int) -> tuple[Tensor, Tensor, Tensor]:
        """r / √WAVES, ω k and φ, each (WAVES, size²)."""
        uniform = np.random.default_rng(seed).random((4, WAVES, self._size**2), np.float32)
        a, b, c, d = torch.from_numpy(uniform).to(self.device)
        # ω is the tangent of an angle whose sine is one coordinate of a point in the unit disc.
        squared_sine = a * torch.cos(math.pi / 2 * b).square()
        omega = (squared_sine / (1 - squared_sine)).sqrt()
        return (-2 / WAVES * torch.log1p(-c)).sqrt(), omega * self._frequencies, 2 * math.pi * d

"""What a sampler with its own loop is given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from torch import Tensor

from svct_tools.priors.prior import Prior
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Noise
from svct_tools.sampling.samplers import Tick, descend, noise_levels, start

Item = TypeVar("Item")


@dataclass(frozen=True)
class Draw:
    """Images (B, N, N) and, from a method with particles, the effective number behind each (B,)."""

    images: Tensor
    effective_size: Tensor | None = None


@dataclass(frozen=True)
class Run:
    """The seeded noise, the schedule and the progress bar of one batch. Only svct makes one.

    `noise` and `sampler` serve svct's own methods, and are not part of the API.
    """

    _prior: Prior
    _measurement: Measurement
    noise: Noise
    sampler: str
    steps: int
    _tick: Tick | None = None

    @property
    def levels(self) -> list[float]:
        """The `steps` noise levels of `--sampler`, from high to low."""
        return noise_levels(self._prior, self.sampler, self.steps, self._measurement)

    def normal(self, *shape: int) -> Tensor:
        """Standard normal values, (B, *shape). They do not depend on the batch.

        In a volume, those whose shape ends in (N, N) are alike between nearby slices.
        """
        return self.noise.normal(*shape)

    def independent(self, *shape: int) -> Tensor:
        """Like `normal`, but never alike between slices: for the noise of readings."""
        return self.noise.independent(*shape)

    def start(self, sigma: float) -> Tensor:
        """The prior's mean under noise of level σ, (B, N, N)."""
        return start(self._prior, self._measurement.A.geometry.size, sigma, self.noise)

    def descend(self, x: Tensor, levels: Sequence[float]) -> Tensor:
        """A draw from the prior, given x at the first of these geometric noise levels."""
        return descend(self._prior.denoise, x, levels, self.noise, second_order=True)

    def progress(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items of the outer loop, moving the progress bar as each is done."""
        listed = list(items)
        for item in listed:
            yield item
            if self._tick:
                self._tick(1 / len(listed))

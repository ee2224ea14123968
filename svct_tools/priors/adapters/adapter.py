"""Someone else's network, and how to read it as a denoiser."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral

import torch
from torch import Tensor, nn

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.checks import check_network
from svct_tools.priors.adapters.imported import PREDICTIONS, ImportedPrior
from svct_tools.priors.adapters.schedule import Sigmas, Timesteps, named_alphas
from svct_tools.priors.adapters.source import RANK, SIZES
from svct_tools.priors.fitting import fit_gaussian
from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.prior import Prior
from svct_tools.priors.training_set import TrainingSet


@dataclass(frozen=True, eq=False)
class Adapter:
    """`network(x, t)` takes images (B, 1, size, size) and levels (B,), and returns x's shape.

    `predicts` is "sample", "epsilon", "v" or "score". With `schedule="sigma"` the network sees
    x₀ + σz and σ, for σ in `noise_range`. With "linear", "cosine" or the ᾱ of each timestep, it
    sees √ᾱ x₀ + √(1 − ᾱ) z and the timestep. `value_range` is what it calls our 0 and 1.
    """

    network: nn.Module
    size: int
    _: KW_ONLY
    predicts: str
    schedule: str | Sequence[float] | Tensor = "sigma"
    noise_range: tuple[float, float] | None = None
    value_range: tuple[float, float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        if not isinstance(self.network, nn.Module):
            raise SvctError("An Adapter's network is a torch.nn.Module. Wrap a function in one.")
        if not isinstance(self.size, Integral) or self.size not in SIZES:
            raise SvctError(
                f"A prior's images are {SIZES[0]} to {SIZES[-1]} pixels a side, not {self.size}."
            )
        if self.predicts not in PREDICTIONS:
            raise SvctError(f"predicts is one of {', '.join(PREDICTIONS)}, not {self.predicts!r}.")
        if not -math.inf < self.value_range[0] < self.value_range[1] < math.inf:
            raise SvctError(f"value_range is (low, high), as in (-1, 1), not {self.value_range}.")
        if self.noise_range and isinstance(self._levels, Timesteps):
            raise SvctError("Timesteps fix their own range of noise. Leave noise_range out.")
        if not 0 < self._levels.range[0] < self._levels.range[1] < math.inf:
            raise SvctError(f"noise_range is (low, high) and above 0, not {self.noise_range}.")

    @cached_property
    def _levels(self) -> Sigmas | Timesteps:
        if not isinstance(self.schedule, str):
            return Timesteps(self.schedule)
        if self.schedule != "sigma":
            return Timesteps(named_alphas(self.schedule))
        if self.noise_range is None:
            raise SvctError(
                "Give the σ that the network was trained on, as in noise_range=(0.002, 80), "
                "or else its schedule of timesteps."
            )
        return Sigmas(*self.noise_range)

    def with_gaussian(self, gaussian: Gaussian) -> ImportedPrior:
        """The prior, unchecked, for a Gaussian fit that is already known. Not part of the API."""
        return ImportedPrior(self.network, self.predicts, self._levels, self.value_range, gaussian)

    def prior(self, images: Tensor) -> Prior:
        """A prior whose Gaussian is fitted to `images` (N, size, size), of about 0 to 1.

        It shares the network, which it freezes, and puts in float32 and evaluation mode.
        """
        values = torch.as_tensor(images).detach().to("cpu", torch.float32)
        if values.shape[1:] != (self.size, self.size) or len(values) < 2:
            raise SvctError(
                f"The images have shape {tuple(values.shape)}. Give two or more, as "
                f"(N, {self.size}, {self.size})."
            )
        if not values.isfinite().all():
            raise SvctError("The images have NaN or infinite values. Remove them.")
        rows = TrainingSet.of(values.numpy(), None, None)
        prior = self.with_gaussian(fit_gaussian(rows, RANK, torch.Generator().manual_seed(0)))
        prior.to(next(self.network.parameters(), values).device)
        check_network(prior)
        return prior

"""Draw a batch of images from a prior, or from its posterior by any method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pkgutil import resolve_name

from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.priors.mixture import MixturePrior
from svct_tools.priors.prior import Denoiser, Prior
from svct_tools.sampling.exact import exact_prior
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Noise
from svct_tools.sampling.samplers import descend, noise_levels, start
from svct_tools.sampling.settings import DEFAULT_METHOD, Settings, find_method

Tick = Callable[[float], None]
"""Told the share of the batch's work that each step has done."""


@dataclass(frozen=True)
class Draw:
    """Images (B, N, N) and, from `smc`, the effective sample size behind each (B,)."""

    images: Tensor
    effective_size: Tensor | None = None


def draw_prior(
    prior: Prior, noise: Noise, sampler: str | None, steps: int | None, tick: Tick | None = None
) -> Tensor:
    """With no sampler, the prior must be a closed form, and is drawn exactly."""
    if sampler is None or steps is None:
        assert isinstance(prior, MixturePrior)
        return exact_prior(prior, noise)
    return _diffuse(prior, prior.denoise, prior.size, noise, sampler, steps, tick)


def draw_posterior(
    prior: Prior | None,
    measurement: Measurement,
    noise: Noise,
    settings: Settings,
    tick: Tick | None = None,
) -> Draw:
    """One image for each sinogram, by `settings` that have been resolved."""
    method = find_method(settings.method)
    try:
        function = resolve_name(method.code)
    except (ImportError, AttributeError) as error:
        raise SvctError(f"Cannot load the method {settings.method}: {error}.") from error
    options = {
        name: value
        for name, value in vars(settings).items()
        if value is not None and name != "method"
    }
    if method.style == "classical":
        return Draw(function(measurement, **options))
    assert prior is not None
    if method.style == "sampler":
        result = function(prior, measurement, noise, **options)
        return Draw(*result) if isinstance(result, tuple) else Draw(result)
    sampler, steps = options.pop("sampler"), options.pop("steps")
    guided = function(prior, measurement, **options)
    return Draw(_diffuse(prior, guided, measurement.A.geometry.size, noise, sampler, steps, tick))


def sample_posterior(
    prior: Prior,
    measurement: Measurement,
    method: str = DEFAULT_METHOD,
    *,
    samples: int = 1,
    seed: int = 0,
    sampler: str | None = None,
    steps: int | None = None,
    weight: float | None = None,
    particles: int | None = None,
) -> Tensor:
    """`svct reconstruct` on tensors, in one batch: (B, samples, N, N), in the prior's units."""
    if samples < 0:
        raise SvctError(f"samples cannot be negative, and is {samples}.")
    count, views, _ = measurement.y.shape
    settings = Settings(method, sampler, steps, weight, particles).resolved(views, prior.shipped_as)
    noise = Noise(sample_labels(seed, "reconstruct", range(count), samples), measurement.y.device)
    images = draw_posterior(prior, measurement.repeat(samples), noise, settings).images
    return images.unflatten(0, (count, samples))


def sample_labels(
    seed: int, command: str, rows: Iterable[int], samples: int
) -> list[tuple[int | str, ...]]:
    """What the noise of each sample of each sinogram depends on."""
    return [(seed, command, row, sample) for row in rows for sample in range(samples)]


def _diffuse(
    prior: Prior,
    denoise: Denoiser,
    size: int,
    noise: Noise,
    sampler: str,
    steps: int,
    tick: Tick | None,
) -> Tensor:
    def counted(x: Tensor, sigma: float) -> Tensor:
        denoised = denoise(x, sigma)
        if tick:
            tick(1 / steps)
        return denoised

    levels = noise_levels(prior, sampler, steps)
    x = start(prior, size, levels[0], noise)
    return descend(counted, x, levels, noise, second_order=sampler == "second-order")

"""Draw a batch of images from a prior, or from its posterior by any method."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import torch
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.methods.declaration import Method, Value
from svct_tools.methods.registry import DEFAULT_METHOD, as_method
from svct_tools.methods.settings import Settings
from svct_tools.priors.mixture import MixturePrior
from svct_tools.priors.prior import Prior
from svct_tools.sampling.exact import exact_prior
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Noise
from svct_tools.sampling.run import Draw, Run
from svct_tools.sampling.samplers import Step, Tick, diffuse
from svct_tools.sampling.schedules import DEFAULT_SAMPLER
from svct_tools.seeds import stream_of


def draw_prior(
    prior: Prior, noise: Noise, sampler: str | None, steps: int | None, tick: Tick | None = None
) -> Tensor:
    """With no sampler, the prior must be a closed form, and is drawn exactly."""
    if sampler is None or steps is None:
        assert isinstance(prior.unwrapped, MixturePrior)
        return exact_prior(prior.unwrapped, noise)
    return diffuse(prior, prior.denoise, None, noise, sampler, steps, tick)


def draw_posterior(
    prior: Prior | None,
    measurement: Measurement,
    noise: Noise,
    settings: Settings,
    tick: Tick | None = None,
) -> Draw:
    """One image for each sinogram, by `settings` that have been resolved."""
    method, sampler, steps = settings.declared, settings.sampler, settings.steps
    function = resolve_name(method.code) if isinstance(method.code, str) else method.code
    options: dict[str, Any] = dict(settings.options)
    if not method.samples:
        return Draw(function(measurement, **options))
    assert prior is not None
    if method.needs_closed_form:
        prior = prior.unwrapped
        if not isinstance(prior, MixturePrior):
            raise settings.no_closed_form("this prior")
    _check_arguments(function, 3 if method.style == "sampler" else 2, options, settings.name)
    shape = (len(noise), *[measurement.A.geometry.size] * 2)
    if method.style == "sampler":
        run = Run(prior, measurement, noise, sampler or DEFAULT_SAMPLER, steps or 1, tick)
        with torch.no_grad():
            result = function(prior, measurement, run, **options)
        drawn = result if isinstance(result, Draw) else Draw(result)
        return replace(drawn, images=_checked(drawn.images, shape, settings.name).detach())
    assert sampler and steps
    guide = function(prior, measurement, **options)
    if not callable(guide):
        raise SvctError(
            f"{settings.name} returned a {type(guide).__name__}, but a guidance method returns a "
            'denoiser. If it has its own loop, declare it with style="sampler".'
        )

    def checked(x: Tensor, sigma: float) -> Tensor | Step:
        answer = guide(x, sigma)
        whose = f"The denoiser from {settings.name}"
        return answer if isinstance(answer, Step) else _checked(answer, shape, whose)

    return Draw(diffuse(prior, checked, measurement, noise, sampler, steps, tick))


def _check_arguments(
    function: Callable[..., Any], leading: int, options: dict[str, Any], name: str
) -> None:
    try:
        inspect.signature(function).bind(*[None] * leading, **options)
    except TypeError as error:
        raise SvctError(
            f"Cannot call {name}: {error}. Declare each option with a default, or give it. A "
            'function that takes a `run` needs Method(function, style="sampler").'
        ) from None


def _checked(images: object, shape: tuple[int, ...], whose: str) -> Tensor:
    if isinstance(images, Tensor) and images.shape == shape and images.is_floating_point():
        return images.float()
    found = type(images).__name__
    if isinstance(images, Tensor):
        found = f"{images.dtype} of shape {tuple(images.shape)}"
    raise SvctError(
        f"{whose} must return a real torch.Tensor of shape {shape}, with an image for each "
        f"sinogram, but returned {found}."
    )


def sample_posterior(
    prior: Prior,
    measurement: Measurement,
    method: str | Method | Callable[..., Any] = DEFAULT_METHOD,
    *,
    samples: int = 1,
    seed: int = 0,
    sampler: str | None = None,
    steps: int | None = None,
    **options: Value | None,
) -> Tensor:
    """`svct reconstruct` on tensors, in one batch: (B, samples, N, N), in the prior's units.

    `options` are those that the method declares, such as `weight` or `particles`.
    """
    if samples < 0:
        raise SvctError(f"samples cannot be negative, and is {samples}.")
    count, views, _ = measurement.y.shape
    settings = Settings(
        method if isinstance(method, str) else as_method(method), sampler, steps
    ).with_options(**options)
    settings = settings.resolved(views, prior.shipped_as)
    if not measurement.live(measurement.y).isfinite().all():
        raise SvctError("y has NaN or infinite values. Mark them with an inf in relative_noise.")
    stream = f"reconstruct {stream_of(measurement.y[0].numpy(force=True))}" if count else ""
    noise = Noise(sample_labels(seed, stream, range(count), samples), measurement.y.device)
    images = draw_posterior(prior, measurement.repeat(samples), noise, settings).images
    if diverged := int((~images.isfinite()).flatten(1).any(1).sum()):
        raise SvctError(
            f"{diverged} of {len(images)} samples diverged to NaN or infinity. Check that y is in "
            "the prior's units, that sigma_y is its noise, and the method's options."
        )
    return images.unflatten(0, (count, samples))


def sample_labels(
    seed: int, stream: str, rows: Iterable[int], samples: int
) -> list[tuple[int | str, ...]]:
    """The labels that seed the random numbers of each sample of each sinogram."""
    return [(seed, stream, row, sample) for row in rows for sample in range(samples)]

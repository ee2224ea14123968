"""Samplers of the reverse diffusion. They follow any denoiser, guided or not."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from svct_tools.priors.dct import idct
from svct_tools.priors.prior import Prior
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.noise import Noise
from svct_tools.sampling.schedules import SAMPLERS, extrapolation, geometric
from svct_tools.sampling.warm_start import gaussian_mean, has_gaps, skipped_levels

LAST_SHARE, MIN_LEVEL = 0.07, 1e-4

Tick = Callable[[float], None]
"""Told the share of the batch's work that each step has done."""


class Step(NamedTuple):
    """Guidance that acts after a step: the sampler goes towards `denoised`, `then` moves x."""

    denoised: Tensor
    then: Callable[[Tensor], Tensor] = lambda x: x


Guide = Callable[[Tensor, float], Tensor | Step]
"""A denoiser, which may answer with a `Step`."""


def noise_levels(
    prior: Prior, sampler: str, steps: int, measurement: Measurement | None = None
) -> list[float]:
    schedule = SAMPLERS[sampler]
    lowest = schedule.lowest
    if measurement and schedule.second_order:
        # The last denoising takes (σ / resolution)² off NMC, so sharp data need a lower end.
        lowest = min(lowest, max(LAST_SHARE * measurement.resolution, MIN_LEVEL))
    return geometric(schedule.highest, max(lowest, prior.noise_range[0]), steps)


def transition(
    x: Tensor, denoised: Tensor, previous: Tensor | None, a: float, b: float
) -> tuple[Tensor, float]:
    """The mean and standard deviation of the step from noise level a to b. With c = 1 − b²/a²:

        x ← x + c (D − x) + γ c (D − D_previous) + b √c z

    With γ = ½ this is DPM-Solver++(2M) for the SDE (Lu et al. 2022), which is 2% too wide at 32
    levels. Without `previous` it is ancestral.
    """
    c = 1 - (b / a) ** 2
    if previous is not None:
        denoised = torch.lerp(previous, denoised, 1 + extrapolation(round(b / a, 6)))
    return torch.lerp(x, denoised, c), b * math.sqrt(c)


def start(prior: Prior, size: int, sigma: float, noise: Noise, copies: int = 1) -> Tensor:
    """The prior's mean under noise of level σ, (B · copies, N, N)."""
    mean = idct(prior.gaussian_at(size).mean)
    return mean + sigma * noise.normal(copies, size, size).flatten(0, 1)


@torch.no_grad()
def descend(
    guide: Guide, x: Tensor, levels: Sequence[float], noise: Noise, second_order: bool
) -> Tensor:
    """Take x from the first noise level to the last, and denoise it there."""

    def step_at(x: Tensor, sigma: float) -> Step:
        answer = guide(x, sigma)
        return answer if isinstance(answer, Step) else Step(answer)

    previous = None
    for a, b in pairwise(levels):
        step = step_at(x, a)
        mean, deviation = transition(x, step.denoised, previous, a, b)
        x = step.then(mean.add_(noise.normal(*x.shape[1:]), alpha=deviation))
        previous = step.denoised if second_order else None
    step = step_at(x, levels[-1])
    return step.then(step.denoised)


def diffuse(
    prior: Prior,
    guide: Guide,
    measurement: Measurement | None,
    noise: Noise,
    sampler: str,
    steps: int,
    tick: Tick | None,
) -> Tensor:
    """A whole run of a named sampler."""
    schedule, levels = SAMPLERS[sampler], noise_levels(prior, sampler, steps, measurement)
    gaussian = prior.gaussian_at(measurement.A.geometry.size if measurement else prior.size)
    mean = idct(gaussian.mean).expand(len(noise), -1, -1)
    if measurement and schedule.warm_start:
        skipped = skipped_levels(gaussian, measurement, levels)
        above, levels = levels[: skipped + 1], levels[skipped:]
        x = _noised(gaussian_mean(gaussian, measurement, mean, above), levels[0], noise)
        if (gaps := has_gaps(measurement)).any():
            # These skip no level. The fork keeps the others' numbers what they are in any batch.
            x = _noisy_descent(guide, mean, above, noise.fork()).where(gaps, x)
    else:
        x = _noised(mean, levels[0], noise)

    def counted(x: Tensor, sigma: float) -> Tensor | Step:
        answer = guide(x, sigma)
        if tick:
            tick(1 / len(levels))
        return answer

    return descend(counted, x, levels, noise, schedule.second_order)


def _noised(x: Tensor, sigma: float, noise: Noise) -> Tensor:
    return x + sigma * noise.normal(*x.shape[1:])


def _noisy_descent(guide: Guide, mean: Tensor, levels: Sequence[float], noise: Noise) -> Tensor:
    """Start at the first level, and stop at the last one without denoising."""

    def until_last(x: Tensor, sigma: float) -> Tensor | Step:
        return x if sigma == levels[-1] else guide(x, sigma)

    return descend(until_last, _noised(mean, levels[0], noise), levels, noise, second_order=True)

"""Twisted sequential Monte Carlo (Wu et al. 2023), for posteriors with several modes.

Moment matching takes p(x₀ | x_t) to have one mode, which is least true at high noise. There,
particles follow the prior's own steps, shifted towards the data, and weights undo the shift:

    twist        g = N(y; HD, H Σ_t Hᵀ + σ_y² I)
    shift        δ = c σ² Jᵀ Hᵀ M r or shorter,    in a step of deviation τ and noise z
    log weight   += log g(new) − log g(old) − δ·z/τ − ‖δ‖²/(2τ²)

Once the mode is decided, one particle is drawn and `moments` finishes it. Each sample is a run of
its own, so samples are independent.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from svct_tools.methods.declaration import Method, Option
from svct_tools.sampling.schedules import SAMPLERS, geometric

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Prior, Run
    from svct_tools.sampling.noise import Noise
    from svct_tools.sampling.run import Draw

HANDOVER = 1.0  # The noise level at which the mode is decided, for 128 x 128 images.
ITERATIONS = 12
TOLERANCE = 1e-2


def smc(prior: Prior, measurement: Measurement, run: Run, particles: int) -> Draw:
    """The samples, with each one's effective number of particles, averaged over the steps."""
    import torch

    from svct_tools.sampling.innovation import innovation
    from svct_tools.sampling.linear import dot, linearise, ratio
    from svct_tools.sampling.moments import moments
    from svct_tools.sampling.noise import choose
    from svct_tools.sampling.run import Draw
    from svct_tools.sampling.samplers import descend, start, transition

    size, runs, noise, levels = measurement.A.geometry.size, len(run.noise), run.noise, run.levels
    late = [sigma for sigma in levels if sigma <= HANDOVER * size / 128] or levels[-1:]
    early = geometric(levels[0], late[0], run.steps)
    repeated = measurement.repeat(particles)
    first = torch.arange(runs, device=noise.device)[:, None] * particles
    second_order = SAMPLERS[run.sampler].second_order

    def twist(x: Tensor, sigma: float) -> tuple[Tensor, Tensor, Tensor]:
        """D, the pull σ² ∇ log g, and log g up to a constant that all particles share."""
        denoised, covariance = linearise(prior, x, sigma)
        r = repeated.residual(denoised)
        fit = innovation(repeated, prior.gaussian_at(size), sigma)
        u = fit.solve(r, ITERATIONS, TOLERANCE)
        pull = covariance(repeated.A.T(u))
        # Where σ²J is far above Σ_t the pull overshoots the data, and would grow at every step.
        w = repeated.with_noise(repeated.A(pull), u)
        Mw = fit.precondition(w)
        pull *= ratio(dot(r, Mw), dot(w, Mw)).clamp(0, 1)
        return denoised, pull, -dot(r, u).view(runs, particles) / 2

    x = start(prior, size, early[0], noise, particles)
    denoised, pull, log_twist = twist(x, early[0])
    log_weights, previous = log_twist, None
    effective = []
    for a, b in run.progress(pairwise(early)):
        weights = log_weights.softmax(1)
        effective.append(1 / weights.square().sum(1))
        parents, log_weights = _resample(log_weights, effective[-1] < particles / 2, noise)
        parents = (first + parents).flatten()
        mean, deviation = transition(x, denoised, previous, a, b)
        shift = (1 - (b / a) ** 2) / deviation * pull[parents]
        z = noise.normal(particles, size, size).flatten(0, 1)
        x = mean[parents] + deviation * (shift + z)
        previous = denoised[parents] if second_order else None
        paid = log_twist.flatten()[parents] + dot(shift, z + shift / 2).flatten()
        denoised, pull, log_twist = twist(x, b)
        log_weights = log_weights + log_twist - paid.view(runs, particles)
    chosen = first + choose(log_weights.softmax(1), noise.uniform()[:, None])
    samples = descend(moments(prior, measurement), x[chosen[:, 0]], late, noise, second_order)
    return Draw(samples, torch.stack(effective).mean(0))


def _resample(log_weights: Tensor, needed: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
    """Systematic resampling of the runs that need it: each particle's parent, and log weight."""
    import torch

    from svct_tools.sampling.noise import choose

    order = torch.arange(log_weights.shape[1], device=log_weights.device)
    parents = choose(log_weights.softmax(1), (order + noise.uniform()[:, None]) / len(order))
    return parents.where(needed[:, None], order), log_weights.where(~needed[:, None], 0)


METHOD = Method(
    smc,
    "particles, for a posterior with several modes; slower",
    "sampler",
    options={"particles": Option(int, "The particles behind each sample.", 16, least=1, most=4096)},
    revision=2,
    min_steps=2,
    copies="particles",
)

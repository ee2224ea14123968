"""deepinv's tomography and samplers, around one of our priors."""

import deepinv
import torch
from deepinv import sampling

from benchmarks.harness import timed
from svct_tools.sampling.schedules import SAMPLERS


class Denoiser(deepinv.models.Denoiser):
    def __init__(self, prior):
        super().__init__()
        self.prior = prior

    def forward(self, x, sigma, **_):
        # The samplers give one σ for the whole batch.
        return self.prior.denoise(x[:, 0], float(torch.as_tensor(sigma).flatten()[0]))[:, None]


def tomography(images, views, circle=False, exact_adjoint=False):
    """The quickest of deepinv's ways to project these images, in our units.

    It has √2 times our detectors. With `circle` it has as many, but is blind to the corners.
    """
    x = images[:2, None]

    def cost(physics):
        return min(timed(lambda: physics.A_adjoint(physics.A(x)))[0] for _ in range(3))

    choices = (
        deepinv.physics.Tomography(
            views,
            x.shape[-1],
            circle=circle,
            parallel_computation=parallel,
            adjoint_via_backprop=exact,
            normalize=False,
        )
        for parallel in (True, False)
        for exact in {True, exact_adjoint}
    )
    return min(choices, key=cost)


def measure(physics, truths, sigma_y):
    """Give `physics` this noise, and simulate with it, so that it suffers no model error."""
    rng = torch.Generator().manual_seed(1)
    physics.set_noise_model(deepinv.physics.GaussianNoise(sigma_y, rng=rng))
    return physics(truths[:, None])


def dps(prior, steps, weight):
    """With its default schedule, solver and guidance, which are those of Chung et al."""
    return sampling.DPS(Denoiser(prior), num_steps=steps + 1, weight=weight, rng=torch.Generator())


def moment_matching(prior, steps, iterations):
    """By the solver that deepinv advises for few steps, over our default's range of noise."""
    schedule = SAMPLERS["second-order"]
    return sampling.PosteriorDiffusion(
        sampling.MomentMatchingDataFidelity(cg_max_iter=iterations),
        Denoiser(prior),
        sampling.VarianceExplodingDiffusion(
            sigma_min=schedule.lowest, sigma_max=schedule.highest, alpha=1.0
        ),
        sampling.AncestralSolver(torch.linspace(1, 0, steps + 1), rng=torch.Generator()),
        minus_one_one=False,
    )


def sample(sampler, physics, y):
    """One image for each sinogram, (B, N, N). Told no shape, deepinv would solve for one."""
    shape = (len(y), 1, physics.img_width, physics.img_width)
    return sampler(y, physics, x_init=shape, seed=0)[:, 0].float()

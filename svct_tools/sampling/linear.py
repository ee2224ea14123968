"""Linear algebra on batches, in which no image affects another."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from svct_tools.physics.linear import LinearMap
from svct_tools.priors.prior import Prior

# Asking a GPU whether all are done stalls it, so only long solves ask. Finished images idle.
GPU_ITERATIONS_A_CHECK = 64

Dot = Callable[[Tensor, Tensor], Tensor]


def dot(a: Tensor, b: Tensor) -> Tensor:
    """(B, H, W) twice -> (B, 1, 1)."""
    return (a * b).sum((-2, -1), keepdim=True)


def ratio(numerator: Tensor, denominator: Tensor) -> Tensor:
    """The quotient, or zero where there is nothing to divide by."""
    return torch.where(denominator > 0, numerator / denominator, 0)


def unit(x: Tensor) -> Tensor:
    return ratio(x, dot(x, x).sqrt())


def linearise(prior: Prior, x: Tensor, sigma: float) -> tuple[Tensor, LinearMap]:
    """D = E[x₀ | x], and the map v -> σ² Jᵀ v, where J = ∂D/∂x.

    By Tweedie's formula σ²J is Cov(x₀ | x). Each use of the map is one backward pass, and the
    graph is freed with it.
    """
    with torch.enable_grad():
        x = x.detach().requires_grad_()
        denoised = prior.denoise(x, sigma)

    def covariance(v: Tensor) -> Tensor:
        return sigma**2 * torch.autograd.grad(denoised, x, v, retain_graph=True)[0]

    return denoised.detach(), covariance


def conjugate_gradients(
    system: LinearMap,
    precondition: LinearMap,
    r: Tensor,
    iterations: int,
    tolerance: float = 0,
    dot: Dot = dot,
) -> Tensor:
    """Solve system(u) = r. An image stops once its residual has fallen by `tolerance`."""
    u = torch.zeros_like(r)
    for step, direction in conjugate_steps(
        system, precondition, r, precondition(r), iterations, tolerance, dot
    ):
        u.addcmul_(step, direction)
    return u


def conjugate_residuals(
    system: LinearMap, precondition: LinearMap, r: Tensor, iterations: int, tolerance: float
) -> Tensor:
    """The u that leaves the least of r − system(u), measured with the preconditioner."""
    u, scaled = torch.zeros_like(r), precondition(r)
    direction, image, energy = u, u, r.new_zeros(())
    enough = tolerance**2 * dot(r, scaled)
    for _ in range(iterations):
        active = dot(r, scaled) > enough
        if r.is_cpu and not active.any():
            break
        product = system(scaled)
        energy, before = dot(scaled, product), energy
        direction = torch.addcmul(scaled, ratio(energy, before), direction)
        image = torch.addcmul(product, ratio(energy, before), image)
        scaled_image = precondition(image)
        step = ratio(energy, dot(image, scaled_image)) * active
        u, r, scaled = u + step * direction, r - step * image, scaled - step * scaled_image
    return u


def conjugate_steps(
    system: LinearMap,
    precondition: LinearMap,
    r: Tensor,
    direction: Tensor,
    iterations: int,
    tolerance: float = 0,
    dot: Dot = dot,
) -> Iterator[tuple[Tensor, Tensor]]:
    """The lengths and directions that add up to the solution. `direction` is precondition(r)."""
    energy = dot(r, direction)
    enough = tolerance**2 * energy
    for count in range(1, iterations + 1):
        active = energy > enough
        if tolerance and (r.is_cpu or count % GPU_ITERATIONS_A_CHECK == 0) and not active.any():
            break
        image = system(direction)
        step = ratio(energy, dot(direction, image)) * active
        yield step, direction
        if count < iterations:
            r = torch.addcmul(r, step, image, value=-1)
            scaled = precondition(r)
            energy, before = dot(r, scaled), energy
            direction = torch.addcmul(scaled, ratio(energy, before), direction)

"""Total-variation reconstruction, the classical baseline:

    minimise  ½ ‖(Ax − y)/σ_y‖² + λ TV(x)   over x ≥ 0

TV is the sum over pixels of the gradient's length, averaged over the four ways to pair a vertical
and a horizontal one-sided difference. Forward differences alone would favour one diagonal.

The solver is the over-relaxed primal-dual method (Chambolle and Pock 2011, Condat 2013) on the
split z = Ax. The constraint's dual step is a ramp filter, which evens out the spectrum of AAᵀ,
and z takes the noise weights, whatever they are.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from svct_tools.errors import SvctError
from svct_tools.physics.linear import LinearMap, check_shape
from svct_tools.physics.operator import Operator
from svct_tools.physics.ramp import ramp_preconditioner

# λ = WEIGHT_FACTOR √SNR / rms(y), fitted to CT slices over view counts and noise levels.
WEIGHT_FACTOR = 3.3
# Noiseless data is treated as having this fraction of rms(y) for its σ_y.
NOISE_FLOOR = 1e-4

# These three set the speed only. The step is in units of a typical pixel, rms(y)/size, and the
# data and the edges share out the dual step that it allows.
PRIMAL_STEP = 0.06
DATA_SHARE = 0.35
RELAXATION = 1.8
# An image is done once CHECK_EVERY iterations move it by less than TOLERANCE of its norm.
TOLERANCE = 5e-4
CHECK_EVERY = 25
MAX_ITERATIONS = 3000
PIXELS_AT_ONCE = 2**18


@torch.no_grad()
def tv(A: Operator, y: Tensor, sigma_y: float | Tensor, weight: float | None = None) -> Tensor:
    """(..., views, detectors) -> (..., size, size). `weight` is λ, by default `default_weight`.

    `sigma_y` broadcasts to y. Where it is infinite, the pixel is dead and y is ignored. In a
    cone beam, TV stays within each slice, and each row has the weight that it would as a fan.
    """
    size = A.geometry.size
    check_shape(y, (A.geometry.views, A.geometry.detectors), "sinograms")
    if weight is not None and not 0 < weight < math.inf:
        raise SvctError(f"The TV weight must be positive, not {weight}. Change or omit --weight.")
    data, noise, scale = _normalise(A, y, sigma_y)
    strength = _weight_rule(noise) if weight is None else weight * scale
    softness = torch.where(noise.isfinite(), strength * noise**2, math.inf)
    precondition = ramp_preconditioner(A, y)
    if A.coupled:
        share = scale / scale.max()
        return _solve(A, precondition, data * share, softness * share) * scale.max()
    count = max(1, PIXELS_AT_ONCE // size**2)
    groups = zip(data.split(count), softness.split(count), strict=True)
    x = torch.cat([_solve(A, precondition, *group) for group in groups])
    return (x * scale).reshape(*y.shape[:-2], size, size)


def default_weight(A: Operator, y: Tensor, sigma_y: float | Tensor) -> Tensor:
    """The λ that `tv` chooses for each sinogram: (..., views, detectors) -> (...)."""
    _, noise, scale = _normalise(A, y, sigma_y)
    return (_weight_rule(noise) / scale).reshape(y.shape[:-2])


def _normalise(A: Operator, y: Tensor, sigma_y: float | Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """y and σ_y as (n, views, detectors) over the line integrals' rms, and that as (n, 1, 1)."""
    sigma = torch.as_tensor(sigma_y, dtype=y.dtype, device=y.device).expand_as(y)
    if not (sigma >= 0).all():
        raise SvctError("The noise level must be zero or more. Check --sigma-y.")
    y, sigma = y.reshape(-1, *y.shape[-2:]), sigma.reshape(-1, *y.shape[-2:])
    live = sigma.isfinite()
    y = torch.where(live, y, 0)
    if not y.isfinite().all():
        raise SvctError("The sinogram holds NaN or infinite values. Remove or replace them.")
    energy = A.integrals(y).square().sum((1, 2), keepdim=True)
    scale = (energy / live.sum((1, 2), keepdim=True)).sqrt()
    scale = torch.where(scale > 0, scale, 1)
    return y / scale, (sigma / scale).clamp(min=NOISE_FLOOR), scale


def _weight_rule(noise: Tensor) -> Tensor:
    # The whole sinogram's signal-to-noise ratio, which binning the detector leaves as it is.
    snr = noise.pow(-2).sum((1, 2), keepdim=True).sqrt()
    return WEIGHT_FACTOR * snr.sqrt()


def _solve(A: Operator, precondition: LinearMap, y: Tensor, softness: Tensor) -> Tensor:
    """Minimise Σ (Ax − y)²/(2 softness) + TV(x) over x ≥ 0, for y of unit root mean square."""
    size = A.geometry.size
    x_step, z_step = PRIMAL_STEP / size, PRIMAL_STEP
    u_step, edge_step = DATA_SHARE / x_step, (1 - DATA_SHARE) / (8 * x_step)  # ‖∇‖² ≤ 8
    pull = z_step / (z_step + softness)

    count = len(A.cone.slices if A.cone else y)
    x, checkpoint, result = y.new_zeros(3, count, size, size)
    z, u = y.new_zeros(2, *y.shape)
    edges = y.new_zeros(count, 2, 2, 2, size, size)
    active = torch.arange(count, device=y.device)
    for iteration in range(1, MAX_ITERATIONS + 1):
        new_x = x.add(A.T(u) + _gradient_adjoint(edges), alpha=-x_step).relu_()
        new_z = z.add(u, alpha=z_step).lerp_(y, pull)
        ahead_x, ahead_z = 2 * new_x - x, 2 * new_z - z
        u.add_(precondition(A(ahead_x) - ahead_z), alpha=RELAXATION * u_step)
        new_edges = _add_gradient(edges, edge_step * ahead_x)
        down, right = new_edges.unbind(1)
        new_edges *= down.square().addcmul_(right, right).clamp_(min=1).rsqrt_()[:, None]
        for old, new in ((x, new_x), (z, new_z), (edges, new_edges)):
            old.lerp_(new, RELAXATION)
        if iteration % CHECK_EVERY:
            continue
        result[active] = new_x
        change = new_x - checkpoint
        moving = (A.dot(change, change) > TOLERANCE**2 * A.dot(new_x, new_x)).flatten()
        if not moving.any():
            break
        checkpoint = new_x
        if not moving.all():
            active, checkpoint, x, edges, z, u, y, pull = (
                state[moving] for state in (active, checkpoint, x, edges, z, u, y, pull)
            )
    return result


def _add_gradient(edges: Tensor, x: Tensor) -> Tensor:
    """edges + ∇x, as (n, component, above or below, left or right, size, size).

    Differences across the image's border are zero.
    """
    down, right = pad(x.diff(dim=1), (0, 0, 1, 1)), pad(x.diff(dim=2), (1, 1))
    total = torch.empty_like(edges)
    for side, part in enumerate((slice(None, -1), slice(1, None))):
        torch.add(edges[:, 0, side], down[:, None, part], out=total[:, 0, side])
        torch.add(edges[:, 1, :, side], right[:, None, :, part], out=total[:, 1, :, side])
    return total


def _gradient_adjoint(edges: Tensor) -> Tensor:
    """∇ᵀ edges, averaged over the four pairings: (n, size, size)."""
    above, below = (edges[:, 0, :, 0] + edges[:, 0, :, 1]).unbind(1)
    left, right = (edges[:, 1, 0] + edges[:, 1, 1]).unbind(1)
    vertical = pad(above[:, 1:] + below[:, :-1], (0, 0, 1, 1))
    horizontal = pad(left[:, :, 1:] + right[:, :, :-1], (1, 1))
    return vertical.diff(dim=1).add_(horizontal.diff(dim=2)).div_(-4)

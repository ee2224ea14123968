"""Distances between two sets of features, in float64.

Each function takes `samples` and `truth` of one shape (n, d). Row i of one may depend on row i
of the other, as a reconstruction does on its truth, so standard errors treat the pair as the
independent unit. `reference` is what two independent draws of the truth give at this n.
`influence` has each pair's effect on the value, for `error_parts`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from svct_tools.metrics.estimate import mean_estimate

BLOCK = 1024
CMMD_SCALE = 1000

Kernel = Callable[[Tensor, Tensor], Tensor]


class Distance(NamedTuple):
    value: float
    se: float | None
    reference: float | None
    influence: Tensor
    with_pairs: float | None = None


def frechet_distance(samples: Tensor, truth: Tensor) -> Distance:
    """‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2 (Σ₁Σ₂)^½), for n ≥ 2.

    With Σ = RᵀR, the trace of the root is the sum of the singular values of R₁R₂ᵀ, a matrix of
    side min(n, d). The standard error is the delta method's, from each pair's influence.
    """
    first, second = _gaussian_fit(samples), _gaussian_fit(truth)
    u, singular, vt = torch.linalg.svd(first.root @ second.root.T)
    rank = singular > 1e-9 * singular[0]
    # Roots of the optimal transport maps between the two Gaussians, one for each direction.
    forward = second.root.T @ vt[rank].T / singular[rank].sqrt()
    backward = first.root.T @ u[:, rank] / singular[rank].sqrt()

    def influence(features: Tensor, own: _Gaussian, other: _Gaussian, transport: Tensor) -> Tensor:
        x = features.double() - own.mean
        stretch = x.square().sum(1) - (x @ transport).square().sum(1)
        return 2 * x @ (own.mean - other.mean) + stretch

    blocks = [
        influence(a, first, second, forward) + influence(b, second, first, backward)
        for a, b in zip(samples.split(BLOCK), truth.split(BLOCK), strict=True)
    ]
    influences = torch.cat(blocks)
    se = mean_estimate(influences).se if len(truth) >= 4 else None
    return Distance(_frechet(first, second, singular), se, _frechet_reference(truth), influences)


def kernel_distance(samples: Tensor, truth: Tensor) -> Distance:
    """KID's unbiased squared MMD, with the kernel (a·b/d + 1)³, for n ≥ 2.

    No sample is compared with its own truth, which keeps the estimate unbiased for paired sets,
    so its reference is zero. `with_pairs` keeps those n terms, as clean-fid does.
    """
    n = len(truth)
    sums = _kernel_sums(samples, truth, lambda a, b: (a @ b.T / a.shape[1] + 1) ** 3)
    value = sums.rows.sum().item() / (n * (n - 1))
    jackknife = 2 * sums.rows / max(n - 2, 1)
    return Distance(value, _u_statistic_se(sums), 0.0, jackknife, value - 2 * sums.pair_excess / n)


def cmmd(samples: Tensor, truth: Tensor) -> Distance:
    """1,000 times the biased squared MMD, with the kernel exp(−‖a − b‖²/200), for n ≥ 2.

    Its reference is its bias, 2 (E k(x, x) − E k(x, x′))/n.
    """
    n = len(truth)
    sums = _kernel_sums(samples, truth, lambda a, b: (torch.cdist(a, b).square() / -200).exp())
    value = max((sums.rows.sum() + sums.diagonal.sum()).item() / n**2, 0.0)
    se = _u_statistic_se(sums)
    if se is not None:
        se = CMMD_SCALE * math.hypot(se * (n - 1) / n, sums.diagonal.std().item() / n**1.5)
    influence = CMMD_SCALE * (2 * sums.rows + sums.diagonal) / n
    return Distance(CMMD_SCALE * value, se, CMMD_SCALE * 2 * sums.truth_excess / n, influence)


class _Gaussian(NamedTuple):
    mean: Tensor  # (d,)
    root: Tensor  # (min(n, d), d), with covariance rootᵀ root


def _gaussian_fit(features: Tensor) -> _Gaussian:
    n, d = features.shape
    blocks = features.split(BLOCK)
    mean = torch.stack([block.double().sum(0) for block in blocks]).sum(0) / n
    if n <= d:
        return _Gaussian(mean, (features.double() - mean) / math.sqrt(n - 1))
    scatter = mean.new_zeros(d, d)
    for block in blocks:
        centred = block.double() - mean
        scatter.addmm_(centred.T, centred)
    variances, axes = torch.linalg.eigh(scatter / (n - 1))
    return _Gaussian(mean, (axes * variances.clamp(min=0).sqrt()).T)


def _frechet(first: _Gaussian, second: _Gaussian, singular: Tensor) -> float:
    traces = (first.root.square().sum() + second.root.square().sum()).item()
    value = (first.mean - second.mean).square().sum().item() + traces - 2 * singular.sum().item()
    return value if value > 1e-12 * traces else 0.0  # anything smaller is rounding


def _frechet_reference(truth: Tensor) -> float | None:
    """F(n), extrapolated from disjoint random subsets of one set as F(n/2)²/F(n/4).

    F is locally a power of n: nearly flat for n ≪ d, and falling as 1/n for n ≫ d.
    """
    n = len(truth)
    if n < 8:
        return None
    generator = torch.Generator().manual_seed(0)
    splits = max(1, min(32, 2048 // n))

    def between_subsets(size: int) -> float:
        total = 0.0
        for _ in range(splits):
            chosen = torch.randperm(n, generator=generator)[: 2 * size]
            first, second = (_gaussian_fit(truth[half]) for half in chosen.split(size))
            total += _frechet(first, second, torch.linalg.svdvals(first.root @ second.root.T))
        return total / splits

    half, quarter = between_subsets(n // 2), between_subsets(n // 4)
    return half * min(max(half / quarter, 0.5), 1.0) if quarter else half


class _KernelSums(NamedTuple):
    """Sums of hᵢⱼ = k(aᵢ, aⱼ) + k(bᵢ, bⱼ) − k(aᵢ, bⱼ) − k(bᵢ, aⱼ), where b is the truth."""

    rows: Tensor  # (n,), over j ≠ i
    diagonal: Tensor  # (n,), hᵢᵢ
    squares: float  # of hᵢⱼ over all i ≠ j
    pair_excess: float  # mean k(aᵢ, bᵢ) − mean k(aᵢ, bⱼ)
    truth_excess: float  # mean k(bᵢ, bᵢ) − mean k(bᵢ, bⱼ)


def _kernel_sums(samples: Tensor, truth: Tensor, kernel: Kernel) -> _KernelSums:
    n = len(truth)
    rows, diagonal = torch.zeros(2, n, dtype=torch.float64, device=truth.device)
    totals, traces = rows.new_zeros(2), rows.new_zeros(2)
    squares = 0.0
    for i in range(0, n, BLOCK):
        a, b = samples[i : i + BLOCK].double(), truth[i : i + BLOCK].double()
        for j in range(i, n, BLOCK):  # h is symmetric, so a block stands for its mirror too
            c, d = samples[j : j + BLOCK].double(), truth[j : j + BLOCK].double()
            across, within = (kernel(a, d) + kernel(b, c)) / 2, kernel(b, d)
            h = kernel(a, c) + within - 2 * across
            if i == j:
                diagonal[i : i + BLOCK] = h.diagonal()
                h.fill_diagonal_(0)
                traces += torch.stack([across.trace(), within.trace()])
            else:
                rows[j : j + BLOCK] += h.sum(0)
            copies = 1 if i == j else 2
            rows[i : i + BLOCK] += h.sum(1)
            squares += copies * h.square().sum().item()
            totals += copies * torch.stack([across.sum(), within.sum()])
    pair_excess, truth_excess = (traces / n - (totals - traces) / (n * (n - 1))).tolist()
    return _KernelSums(rows, diagonal, squares, pair_excess, truth_excess)


def _u_statistic_se(sums: _KernelSums) -> float | None:
    """Hoeffding's variance of the mean of hᵢⱼ over i ≠ j: (4 (n − 2) ζ₁ + 2 ζ₂)/(n (n − 1)).

    ζ₁ = Cov(h₁₂, h₁₃) vanishes when the two sets have one distribution, which leaves only
    ζ₂ = Var(h₁₂), so a standard error from the rows alone would not do.
    """
    n = len(sums.rows)
    if n < 4:
        return None
    total, row_squares = sums.rows.sum().item(), sums.rows.square().sum().item()
    squared_mean = (total**2 - 4 * row_squares + 2 * sums.squares) / math.perm(n, 4)
    zeta_1 = max((row_squares - sums.squares) / math.perm(n, 3) - squared_mean, 0.0)
    zeta_2 = max(sums.squares / math.perm(n, 2) - squared_mean, 0.0)
    return math.sqrt((4 * (n - 2) * zeta_1 + 2 * zeta_2) / math.perm(n, 2))

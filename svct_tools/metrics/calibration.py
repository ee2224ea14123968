"""Whether the spread of K samples is that of the true posterior.

If it is, the truth is exchangeable with the samples: one of K + 1 members that nothing tells
apart. So each sinogram's statistics are computed with every member in turn playing the truth,
and choosing that member at random for each sinogram gives their exact null distribution,
however strongly the pixels of an image depend on each other.

TARP is from Lemos, Coogan, Hezaveh and Perreault-Levasseur (2023), arXiv:2302.03026.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from svct_tools.metrics.estimate import mean_estimate

# The sides of the blocks whose means are checked. Samples can be right in each pixel and yet too
# rough or too smooth, which only the error bar of a region shows.
BLOCKS = (1, 4, 16)
COVERAGE_LEVELS = (0.5, 0.9)
MAX_BINS = 10
TARP_REFERENCES = 16
PERMUTATIONS = 1999


class Check(NamedTuple):
    """A figure beside the range that a true posterior gives."""

    value: float
    low: float
    high: float

    @property
    def passed(self) -> bool:
        return self.low <= self.value <= self.high


class Calibration(NamedTuple):
    """The dictionaries are by JSON name. Blocks larger than the image have no entry."""

    checks: dict[str, Check]
    standard_errors: dict[str, float | None]
    rank_histogram: list[Check]
    tarp_curve: list[float]
    influences: dict[str, Tensor]


def spread_skill_key(block: int) -> str:
    return "spread_skill" if block == 1 else f"spread_skill_{block}"


def member_statistics(samples: Tensor, truth: Tensor, seed: int = 0) -> Tensor:
    """All that `calibrate` needs of one sinogram: (K, H, W), (H, W) → (K + 1, 8 + 2 bins).

    Row j has member j as the truth (row 0 is the real one). It holds the squared spread at each
    of BLOCKS, the squared error at each, the two coverages, the rank histogram and the TARP curve.
    """
    k = len(samples)
    images = torch.cat([truth[None], samples]).double()
    members = images.flatten(1)
    moments = torch.stack([_spread_and_error(images, block) for block in BLOCKS], dim=-1)

    generator = torch.Generator().manual_seed(seed % 2**63)
    references = torch.rand(TARP_REFERENCES, members.shape[1], generator=generator).to(members)
    distances = torch.cdist(members, references, compute_mode="donot_use_mm_for_euclid_dist")

    levels = members.new_tensor(COVERAGE_LEVELS)
    edges = torch.linspace(0, 1, min(k + 1, MAX_BINS) + 1).to(members)
    ranks = _rank_shares(members)
    coverage = _share_below(ranks, (1 + levels) / 2) - _share_below(ranks, (1 - levels) / 2)
    histogram = _share_below(ranks, edges).diff(dim=1)
    tarp_curve = _share_below(_rank_shares(distances), edges[1:])
    return torch.cat([*moments, coverage, histogram, tarp_curve], dim=1)


def calibrate(
    statistics: Tensor, false_alarm: float, seed: int = 0, patients: Sequence[int] = ()
) -> Calibration:
    """The figures for n stacked `member_statistics`, with ranges that hold all together.

    A true posterior leaves some range with probability at most `false_alarm`: each is its
    figure's null mean ± c null standard deviations, with c the quantile of the largest such
    deviation among the figures.
    """
    means = _permutation_means(statistics, seed)
    scales, bins = len(BLOCKS), (means.shape[1] - 2 * len(BLOCKS) - 2) // 2
    spread, error, shares, curves = means.split([scales, scales, 2 + bins, bins], dim=1)
    fitting = [column for column in range(scales) if not error[0, column].isnan()]
    ratios = (spread / error.clamp(min=1e-300)).sqrt()[:, fitting]
    tarp = (curves - torch.arange(1, bins + 1).to(curves) / bins).abs().amax(1)
    figures = torch.cat([ratios, shares, tarp[:, None]], dim=1)

    centre, scale = figures.mean(0), figures.std(0).clamp(min=1e-9)
    largest = ((figures - centre) / scale).abs().amax(1)
    half_width = largest.quantile(1 - false_alarm, interpolation="higher") * scale + 1e-9
    low, high = (centre - half_width).clamp(min=0), centre + half_width
    low[-1] = 0  # TARP is a distance from the ideal, and cannot be too small
    high[len(fitting) :].clamp_(max=1)
    if not error[:, 0].any():  # copies of the truth: no spread, and no null distribution
        low[: len(fitting)] = high[: len(fitting)] = 1

    checks = [Check(*row) for row in torch.stack([figures[0], low, high], dim=1).tolist()]
    names = [*(spread_skill_key(BLOCKS[i]) for i in fitting), "coverage_50", "coverage_90"]
    observed = statistics[:, 0]
    influences = {
        name: _spread_skill_influence(observed[:, i], observed[:, scales + i])
        for name, i in zip(names, fitting, strict=False)
    }
    finite = {name: values for name, values in influences.items() if values.isfinite().all()}
    errors = {name: mean_estimate(values, patients).se for name, values in finite.items()}
    return Calibration(
        dict(zip(names, checks, strict=False)) | {"tarp": checks[-1]},
        {name: errors.get(name) for name in influences},
        checks[len(names) : -1],
        curves[0].tolist(),
        finite,
    )


def crps(samples: Tensor, truth: Tensor) -> Tensor:
    """The continuous ranked probability score, over the pixels: (K ≥ 2, H, W), (H, W) → ().

        E|x̂ − x| − ½ E|x̂ − x̂′|

    x̂ and x̂′ are different samples, so that the true posterior scores best at any K (Ferro 2014).
    """
    k, ordered = len(samples), samples.double().sort(dim=0).values
    signs = 2 * torch.arange(k).to(ordered) - (k - 1)
    return (ordered - truth).abs().mean() - signs @ ordered.mean((1, 2)) / (k * (k - 1))


def can_reject(sinograms: int, samples: int, false_alarm: float) -> bool:
    """Whether the (K + 1)ⁿ ways to choose the truths are enough for any of them to be rare."""
    return sinograms * math.log(samples + 1) > math.log(2 / false_alarm)


def _spread_and_error(images: Tensor, block: int) -> Tensor:
    """Of the block means, leaving each member out in turn: (K + 1, H, W) → (2, K + 1)."""
    k = len(images) - 1
    if block > min(images.shape[1:]):
        return images.new_full((2, k + 1), math.nan)
    offsets = avg_pool2d(images - images[0], block).flatten(1)
    error = ((k + 1) / k) ** 2 * (offsets - offsets.mean(0)).square().mean(1)
    spread = (error.sum() * k / (k + 1) - error).clamp(min=0) / (k - 1)
    return torch.stack([spread, error])


def _rank_shares(members: Tensor) -> Tensor:
    """The share of P values at which member j has rank r: (K + 1, P) → (K + 1, K + 1).

    Members that tie share their ranks evenly.
    """
    values = members.T.contiguous()
    ordered = values.sort(dim=1).values
    first = torch.searchsorted(ordered, values).T
    beyond = torch.searchsorted(ordered, values, right=True).T
    weight = 1 / (beyond - first).to(members)
    steps = members.new_zeros(len(members), len(members) + 1)
    steps.scatter_add_(1, first, weight).scatter_add_(1, beyond, -weight)
    return steps.cumsum(1)[:, :-1] / len(values)


def _share_below(ranks: Tensor, quantiles: Tensor) -> Tensor:
    """The share below each of Q quantiles: (K + 1, K + 1), (Q,) → (K + 1, Q).

    Rank r is spread evenly over the quantiles r/(K + 1) to (r + 1)/(K + 1), so that a true
    posterior gives each quantile its nominal share however few the samples.
    """
    count = ranks.shape[1]
    return ranks @ (count * quantiles - torch.arange(count).to(ranks)[:, None]).clamp(0, 1)


def _permutation_means(statistics: Tensor, seed: int) -> Tensor:
    """Means over sinograms: (n, K + 1, S) → (1 + PERMUTATIONS, S), the observed one first."""
    generator = torch.Generator().manual_seed(seed % 2**63)
    totals = statistics.new_zeros(1 + PERMUTATIONS, statistics.shape[2])
    for sinogram in statistics:
        chosen = torch.randint(len(sinogram), (1 + PERMUTATIONS,), generator=generator)
        chosen[0] = 0
        totals += sinogram.index_select(0, chosen.to(sinogram.device))
    return totals / len(statistics)


def _spread_skill_influence(spread: Tensor, error: Tensor) -> Tensor:
    """The delta method for sqrt(mean spread / mean error): (n,). It is NaN if either mean is 0."""
    ratio = (spread.mean() / error.mean()).sqrt()
    return ratio / 2 * (spread / spread.mean() - error / error.mean())

"""Differences between two methods on the same sinograms, which cancel how hard each one is."""

import math
from collections.abc import Iterator, Sequence

import torch
from scipy.special import stdtrit

from svct_tools.metrics.estimate import mean_estimate
from svct_tools.metrics.scores import AVERAGED, Record, Score

LEVEL = 0.95


def paired_differences(first: Sequence[Score], second: Sequence[Score]) -> Iterator[Record]:
    """For each figure that both have: the mean of first − second, with Student's interval."""
    for key in AVERAGED:
        pairs = [(getattr(a, key), getattr(b, key)) for a, b in zip(first, second, strict=True)]
        pairs = [pair for pair in pairs if None not in pair and all(map(math.isfinite, pair))]
        if not pairs:
            continue
        a, b = torch.tensor(pairs, dtype=torch.double).T
        difference, se = mean_estimate(a - b)
        reach = None if se is None else se * float(stdtrit(len(pairs) - 1, (1 + LEVEL) / 2))
        yield {
            "figure": key,
            "n": len(pairs),
            "a": a.mean().item(),
            "b": b.mean().item(),
            "difference": difference,
            "se": se,
            "low": None if reach is None else difference - reach,
            "high": None if reach is None else difference + reach,
        }

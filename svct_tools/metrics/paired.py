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
        pairs = [pair for pair in zip(first, second, strict=True) if _both_have(key, pair)]
        if not pairs:
            continue
        a, b = torch.tensor(
            [[getattr(s, key) for s in pair] for pair in pairs], dtype=torch.double
        ).T
        patients = [score.patient for score, _ in pairs]
        difference, se = mean_estimate(a - b, patients)
        freedom = len(set(patients)) - 1 or len(pairs) - 1
        reach = None if se is None else se * float(stdtrit(freedom, (1 + LEVEL) / 2))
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


def _both_have(key: str, pair: tuple[Score, Score]) -> bool:
    values = [getattr(score, key) for score in pair]
    return None not in values and all(map(math.isfinite, values))

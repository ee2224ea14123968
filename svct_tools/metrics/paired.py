"""Differences between two methods on the same sinograms, which cancel how hard each one is."""

import math
from collections.abc import Iterator, Sequence

import torch
from scipy.special import stdtrit
from torch import Tensor

from svct_tools.metrics.estimate import mean_estimate
from svct_tools.metrics.scores import AVERAGED, Record, Score

LEVEL = 0.95


def paired_differences(first: Sequence[Score], second: Sequence[Score]) -> Iterator[Record]:
    """For each figure that both have: the mean of first − second, with Student's interval."""
    for key in (*AVERAGED, "energy_distance"):
        pairs = [pair for pair in zip(first, second, strict=True) if _both_have(key, pair)]
        if not pairs:
            continue
        a, b = torch.tensor(
            [[getattr(s, key) for s in pair] for pair in pairs], dtype=torch.double
        ).T
        patients = [score.patient for score, _ in pairs]
        record: Record = {"figure": key, "n": len(pairs)}
        record["a"], record["b"] = a.mean().item(), b.mean().item()
        record["difference"], record["se"] = mean_estimate(a - b, patients)
        record["low"], record["high"] = _interval(a - b, patients)
        record["a_low"], record["a_high"] = _interval(a, patients)
        record["b_low"], record["b_high"] = _interval(b, patients)
        yield record


def _interval(values: Tensor, patients: Sequence[int]) -> tuple[float, float] | tuple[None, None]:
    mean, se = mean_estimate(values, patients)
    if se is None:
        return None, None
    freedom = len(set(patients)) - 1 or len(values) - 1
    reach = se * float(stdtrit(freedom, (1 + LEVEL) / 2))
    return mean - reach, mean + reach


def _both_have(key: str, pair: tuple[Score, Score]) -> bool:
    values = [getattr(score, key) for score in pair]
    return None not in values and all(map(math.isfinite, values))

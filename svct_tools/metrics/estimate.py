"""A figure with its sampling error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

# More parts than these would lengthen a record, and hardly narrow an interval.
MAX_PARTS = 128


class Estimate(NamedTuple):
    """A value and its standard error, which is None where there are too few items to tell."""

    value: float
    se: float | None = None


def mean_estimate(values: Tensor, patients: Sequence[int] = ()) -> Estimate:
    """The mean of n values (n,), with standard error s/√n.

    Slices of one patient resemble each other. If the values come from two or more `patients`,
    the standard error is the cluster-robust one, unless chance has made that the smaller.
    """
    n, mean, count = len(values), values.mean().item(), len(set(patients))
    if n < 2:
        return Estimate(mean)
    se = values.std().item() / math.sqrt(n)
    if count > 1:
        _, which = values.new_tensor(patients).unique(return_inverse=True)
        residuals = values.new_zeros(count).index_add_(0, which, values - mean)
        se = max(se, math.sqrt(count / (count - 1)) * residuals.norm().item() / n)
    return Estimate(mean, se)


def error_parts(influence: Tensor, rows: Sequence[int], patients: Sequence[int]) -> list[float]:
    """A figure's sampling error, as a sum of independent parts.

    The figure varies as the mean of `influence` does, which has a value for each of these `rows`
    of `patients`. Each patient is a part or, if there is only one, each row. Two results on the
    same rows have matching parts, whose differences give the error of the paired difference.
    """
    units = torch.tensor(patients).unique(return_inverse=True)[1]
    if not units.any():
        units = torch.arange(len(patients))
    residuals = (influence - influence.mean()).cpu() / len(rows)
    parts = residuals.new_zeros(min(int(units.max()) + 1, MAX_PARTS))
    parts.index_add_(0, units[list(rows)] % MAX_PARTS, residuals)
    return [float(f"{part:.6g}") for part in parts.tolist()]

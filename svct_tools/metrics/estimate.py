"""A figure with its sampling error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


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

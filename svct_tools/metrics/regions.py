"""The mean, sum and size of a region in each sample, and what a few samples say of the truth's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.9


class Prediction(NamedTuple):
    """One sample gives only a value, and none gives nothing."""

    value: float | None = None
    sd: float | None = None
    low: float | None = None
    high: float | None = None

    def holds(self, truth: float | None) -> bool | None:
        if truth is None or self.low is None or self.high is None:
            return None
        return self.low <= truth <= self.high


def predict(values: np.ndarray) -> Prediction:
    """The truth is one more draw beside these K, so it lies in mean ± t(K − 1) sd √(1 + 1/K).

    That holds 90% of the time if they are Gaussian, however few they are.
    """
    count = len(values)
    if count < 2:
        return Prediction(*values.tolist())
    shifted = values - values[0]  # So that equal values have exactly their own mean, and no spread.
    mean, sd = float(values[0] + shifted.mean()), float(shifted.std(ddof=1))
    reach = float(stdtrit(count - 1, (1 + LEVEL) / 2)) * sd * math.sqrt(1 + 1 / count)
    return Prediction(mean, sd, mean - reach, mean + reach)


def totals(image: np.ndarray, mask: np.ndarray, above: float | None) -> tuple[float, int]:
    """The sum and the number of the pixels that are in the mask, and above the threshold."""
    inside = image[mask if above is None else mask & (image > above)]
    return float(inside.sum(dtype=np.float64)), inside.size


def quantities(sums: np.ndarray, sizes: np.ndarray) -> dict[str, np.ndarray]:
    """The mean of an empty region is NaN."""
    return {"mean": sums / np.where(sizes > 0, sizes, np.nan), "sum": sums, "size": sizes}


def thicknesses(positions: Sequence[float]) -> np.ndarray:
    """A slice reaches halfway to each neighbour, and one at an end as far outwards as inwards."""
    places, which, repeats = np.unique(positions, return_inverse=True, return_counts=True)
    widths = np.gradient(places) if len(places) > 1 else np.ones(1)
    return (widths / repeats)[which]

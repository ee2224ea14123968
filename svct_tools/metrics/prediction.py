"""Student's intervals, in which a few samples predict one more value."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.9


class Prediction(NamedTuple):
    """With one sample only `value` is known, and with no samples every field is None."""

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


def inside_interval(predicted: np.ndarray, measured: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Which measurements lie in the 90% interval of K ≥ 2 predictions (K, ...) plus their noise.

    The interval is mean ± t √((1 + 1/K) s² + σ²). Only s² is estimated from the few samples, so t
    has Welch and Satterthwaite's degrees of freedom.
    """
    count = len(predicted)
    spread = (1 + 1 / count) * predicted.var(0, ddof=1, dtype=np.float64)
    total = spread + noise**2
    freedom = (count - 1) * (total / np.maximum(spread, 1e-3 * total)) ** 2
    half_width = stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(total)
    return np.abs(measured - predicted.mean(0)) <= half_width

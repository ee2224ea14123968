"""The samplers by name, and their noise levels. Nothing here imports torch."""

import math
from dataclasses import dataclass
from functools import lru_cache

from svct_tools.errors import SvctError

# Noise this many e-folds above or below a mode's deviation has no effect on how it ends.
REACH = 8


@dataclass(frozen=True)
class Schedule:
    """`steps` noise levels fall geometrically from `highest` to `lowest`.

    With `warm_start`, those that a measurement makes needless are skipped. `revision` enters the
    recipe of whatever the sampler draws.
    """

    highest: float
    lowest: float
    steps: int
    second_order: bool = False
    warm_start: bool = False
    revision: int = 1


DEFAULT_SAMPLER = "second-order"
SAMPLERS = {
    "ancestral": Schedule(1348.0, 0.01, 100),
    # With many views the posterior is about 0.01 wide, so this one has to go well below that.
    "second-order": Schedule(60.0, 0.002, 32, second_order=True, revision=2),
    "warm-start": Schedule(60.0, 0.004, 20, second_order=True, warm_start=True),
}


def find_schedule(sampler: str) -> Schedule:
    if sampler not in SAMPLERS:
        raise SvctError(f"There is no sampler {sampler!r}. Choose from {', '.join(SAMPLERS)}.")
    return SAMPLERS[sampler]


def sampler_revision(sampler: str | None) -> int | None:
    return find_schedule(sampler).revision if sampler else None


def geometric(high: float, low: float, count: int) -> list[float]:
    return [high * (low / high) ** (i / max(count - 1, 1)) for i in range(count)]


def step_size(sampler: str, steps: int) -> float:
    """The share of the way to the denoised image that one step moves."""
    schedule = find_schedule(sampler)
    return 1 - (schedule.lowest / schedule.highest) ** (2 / max(steps - 1, 1))


@lru_cache(maxsize=256)
def extrapolation(ratio: float) -> float:
    """The γ for which second-order steps from σ to ratio · σ give a Gaussian its exact width.

    Geometric levels look alike from every scale, so one γ serves each mode of any Gaussian, the
    posterior as well as the prior. It tends to the usual ½ as the steps get short, and stays ½
    for steps so short that it makes no difference, or so long that no γ could be right.
    """
    if not 0.3 < ratio < 0.99:
        return 0.5
    low, high = 0.0, 1.0
    while high - low > 1e-5:
        middle = (low + high) / 2
        low, high = (middle, high) if _final_variance(ratio, middle) < 1 else (low, middle)
    return low


def _final_variance(ratio: float, gamma: float) -> float:
    """Follow the covariance of x and of the last denoised value, for a mode of variance 1."""
    c, sigma = 1 - ratio**2, math.exp(REACH)
    xx, xd, dd = 1 + sigma**2, 0.0, 0.0
    while sigma > math.exp(-REACH):
        gain = 1 / (1 + sigma**2)
        of_x, of_d = 1 - c + c * (1 + gamma) * gain, -c * gamma
        sigma *= ratio
        xx, xd, dd = (
            of_x**2 * xx + 2 * of_x * of_d * xd + of_d**2 * dd + c * sigma**2,
            gain * (of_x * xx + of_d * xd),
            gain**2 * xx,
        )
    return xx

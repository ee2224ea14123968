"""Find the lowest weight at which NMC reaches 1, or else the one at which it comes nearest.

NMC falls as the weight rises, until steps overshoot and it rises again. It may pass through 1 a
second time there, with images that are mostly artefacts, so only the first crossing counts.
"""

import math
from collections.abc import Callable
from itertools import pairwise

STRIDE = math.log(3)
MOST_STRIDES = 8
GOLDEN = (3 - math.sqrt(5)) / 2
TIE = 1.05  # Misses this close are a tie: a few images cannot tell them apart.


def search_weight(
    nmc_at: Callable[[float], float], guess: float, refinements: int
) -> dict[float, float]:
    """Walk from `guess` in factors of three, then narrow in. Returns each weight tried and its NMC.

    The search is over the logarithm, and minimises |log NMC|. It narrows by secants once a crossing
    is in sight, and by golden sections until then.
    """
    trials: dict[float, float] = {}

    def nmc(log_weight: float) -> float:
        weight = float(f"{math.exp(log_weight):.3g}")
        if weight not in trials:
            trials[weight] = nmc_at(weight)
        return trials[weight]

    def cost(log_weight: float) -> float:
        return _miss(nmc(log_weight))

    best = math.log(guess)
    for _ in range(MOST_STRIDES):
        # Fitting the noise and diverging are both reasons to go down.
        choices = [best, best - STRIDE, best + STRIDE] if 1 < nmc(best) < math.inf else []
        before, best = best, min(choices, key=nmc, default=best - STRIDE)
        nmc(best)
        if best == before or _crossing(trials) is not None:
            break
    low, high = best - STRIDE, best + STRIDE
    for _ in range(refinements):
        if (crossing := _crossing(trials)) is not None:
            nmc(crossing)
            continue
        probe = best + GOLDEN * ((high if high - best > best - low else low) - best)
        if cost(probe) < cost(best):
            best, probe = probe, best
        low, high = (probe, high) if probe < best else (low, probe)
    return trials


def best_weight(trials: dict[float, float]) -> float:
    """The lowest of those that tie: where steps overshoot, more weight only harms the image."""
    first_to_fit = min((weight for weight, nmc in trials.items() if nmc <= 1), default=math.inf)
    misses = {weight: _miss(nmc) for weight, nmc in trials.items() if weight <= first_to_fit}
    return min(weight for weight, miss in misses.items() if miss <= TIE * min(misses.values()))


def _crossing(trials: dict[float, float]) -> float | None:
    """The logarithm of the weight at which NMC first falls through 1, by interpolation."""
    for (low, above), (high, below) in pairwise(sorted(trials.items())):
        if above <= 1:
            break
        if 0 < below <= 1 and above < math.inf:
            return math.log(low) + math.log(high / low) * math.log(above) / math.log(above / below)
    return None


def _miss(nmc: float) -> float:
    return abs(math.log(nmc)) if 0 < nmc < math.inf else math.inf

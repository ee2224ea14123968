"""Search one positive option of a method for the value that serves it best.

NMC alone is a poor guide. A weight so large that the steps overshoot can bring it to 1 with images
that are mostly artefacts. So only values whose PSNR is near the best are sound, and among those
the one with NMC nearest 1 is chosen.
"""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

STRIDE = 2.0
MAX_STRIDES = 12
SOUND = 1.0  # dB below the best PSNR
LEVEL = 0.1  # dB. A stride that gains less has reached the top.
TIE = 0.02  # in log NMC. A few images cannot tell misses this close apart.
CURVED = 1.0  # in log NMC. Further from 1 than this, it falls too steeply to interpolate.


class Trial(NamedTuple):
    """`nmc` is infinite if a sample diverged. `psnr` is None then, and without truths."""

    nmc: float
    psnr: float | None = None

    @property
    def miss(self) -> float:
        return abs(math.log(self.nmc)) if 0 < self.nmc < math.inf else math.inf


Trials = Mapping[float, Trial]


def search(
    trial_at: Callable[[float], Trial], guess: float, refinements: int, aim: str = "nmc"
) -> Trials:
    """Stride out from `guess` until the best lies inside what was tried, then narrow in."""
    trials: dict[float, Trial] = {}

    def attempt(value: float) -> None:
        value = float(f"{value:.3g}")
        if value not in trials:
            trials[value] = trial_at(value)

    attempt(guess)
    for _ in range(MAX_STRIDES):
        if (beyond := _beyond(trials, aim)) is None:
            break
        attempt(beyond)
    for _ in range(refinements):
        if (between := _between(trials, aim)) is None:
            break
        attempt(between)
    return trials


def best_value(trials: Trials, aim: str = "nmc") -> float:
    """Of values that tie, the one with the better image, or else the lower."""
    sound = _sound(trials)
    least = min(trials[value].miss for value in sound)
    tied = [value for value in sound if aim == "psnr" or trials[value].miss <= least + TIE]
    return max(tied, key=lambda value: trials[value].psnr or 0)


def _sound(trials: Trials) -> list[float]:
    """Ascending. Without truths, all that can be said is that the first fit to the data is best."""
    values = sorted(trials)
    quality = {value: psnr for value in values if (psnr := trials[value].psnr) is not None}
    if quality:
        return [value for value in quality if quality[value] >= max(quality.values()) - SOUND]
    first_fit = next((value for value in values if trials[value].nmc <= 1), math.inf)
    return [value for value in values if value <= first_fit]


def _beyond(trials: Trials, aim: str) -> float | None:
    """A stride past an end of the range at which the image or the fit is still getting better."""
    values, best = sorted(trials), best_value(trials, aim)
    if trials[best].nmc == math.inf or len(values) == 1:
        return values[0] / STRIDE
    quality = [-math.inf if (psnr := trials[v].psnr) is None else psnr for v in values]
    sound = _sound(trials)
    for end, inner, stride in ((0, 1, 1 / STRIDE), (-1, -2, STRIDE)):
        outer, beside = trials[values[end]], trials[values[inner]]
        rising = quality[end] == max(quality) and quality[end] > quality[inner] + LEVEL
        nearing = aim == "nmc" and values[end] in sound and not _straddle(outer, beside)
        nearing &= values[end] == best and outer.miss < beside.miss - TIE and outer.miss > TIE
        overfit = end == 0 and max(quality) == -math.inf and outer.nmc < 1
        if rising or nearing or overfit:
            return values[end] * stride
    return None


def _between(trials: Trials, aim: str) -> float | None:
    """Where NMC crosses 1 among sound values, or else halfway from the best to a neighbour."""
    best = best_value(trials, aim)
    found = trials[best]
    beside = [a if b == best else b for a, b in pairwise(sorted(trials)) if best in (a, b)]
    if aim == "nmc":
        if found.miss <= TIE:
            return None
        for low, high in pairwise(_sound(trials)):
            if _straddle(trials[low], trials[high]):
                below, above = trials[low].miss, trials[high].miss
                fraction = below / (below + above) if max(below, above) < CURVED else 0.5
                return low * (high / low) ** fraction
        # A neighbour that fits better was passed over for its image, so the limit lies between.
        across = [value for value in beside if _straddle(found, trials[value])]
        beside = across or [value for value in beside if trials[value].miss < found.miss] or beside
    furthest = max(beside, key=lambda value: abs(math.log(value / best)), default=best)
    return math.sqrt(best * furthest)


def _straddle(one: Trial, other: Trial) -> bool:
    return max(one.miss, other.miss) < math.inf and (one.nmc > 1) != (other.nmc > 1)

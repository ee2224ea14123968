"""The plain verdict on a sampler, from its calibration and its fit to the data."""

from typing import NamedTuple

from svct_tools.metrics.calibration import Calibration, Check, spread_skill_key

CONSISTENT = "consistent with the true posterior"
TOO_NARROW = "too narrow"
TOO_WIDE = "too wide"
MISSHAPEN = "wrong in shape"
NOT_FITTING = "not fitting the data"

# Together, a true posterior fails at most 5% of the time.
CALIBRATION_FALSE_ALARM = 0.04
NMC_FALSE_ALARM = 0.01


class Verdict(NamedTuple):
    """`blocks` are the sides of the blocks at which the spread has this fault."""

    fault: str
    blocks: tuple[int, ...] = ()

    @property
    def scale(self) -> str | None:
        names = ("pixels" if block == 1 else f"{block}x{block}" for block in self.blocks)
        return ", ".join(names) or None


def failed_checks(calibration: Calibration, nmc: Check | None) -> list[str]:
    """The names of the figures that lie outside their ranges."""
    passed = {
        "nmc": nmc is None or nmc.passed,
        **{spread_skill_key(b): check.passed for b, check in calibration.spread_skill.items()},
        "coverage_50": calibration.coverage_50.passed,
        "coverage_90": calibration.coverage_90.passed,
        "rank_histogram": all(check.passed for check in calibration.rank_histogram),
        "tarp": calibration.tarp.passed,
    }
    return [name for name, inside in passed.items() if not inside]


def verdict(calibration: Calibration, nmc: Check | None) -> Verdict:
    """The main fault. Only a spread-skill that is out of its range shows a direction."""
    failed = failed_checks(calibration, nmc)
    if not failed:
        return Verdict(CONSISTENT)
    outside = {b: check for b, check in calibration.spread_skill.items() if not check.passed}
    if not outside:
        return Verdict(NOT_FITTING if "nmc" in failed else MISSHAPEN)
    worst = max(outside.values(), key=_factor)
    wide = worst.value > worst.high
    # Residuals are √NMC times too large: name the worse fault. Too wide a spread raises NMC too.
    if not wide and nmc and nmc.value > max(nmc.high, _factor(worst) ** 2):
        return Verdict(NOT_FITTING)
    alike = tuple(b for b, check in outside.items() if (check.value > check.high) == wide)
    return Verdict(TOO_WIDE if wide else TOO_NARROW, alike)


def _factor(spread_skill: Check) -> float:
    """How many times too large or too small the error bars are."""
    return max(spread_skill.value, 1 / max(spread_skill.value, 1e-9))

"""The plain verdict on a sampler, from its calibration and its fit to the data."""

from svct_tools.metrics.calibration import BLOCKS, Calibration, Check, spread_skill_key

CONSISTENT = "consistent with the true posterior"
TOO_NARROW = "too narrow"
TOO_WIDE = "too wide"
MISSHAPEN = "wrong in shape"
NOT_FITTING = "not fitting the data"

# Together, a true posterior fails at most 5% of the time.
CALIBRATION_FALSE_ALARM = 0.04
NMC_FALSE_ALARM = 0.01


def failed_checks(calibration: Calibration, nmc: Check | None) -> list[str]:
    """The names of the figures that lie outside their ranges."""
    passed = {
        "nmc": nmc is None or nmc.passed,
        **{name: check.passed for name, check in calibration.checks.items()},
        "rank_histogram": all(check.passed for check in calibration.rank_histogram),
    }
    return [name for name, inside in passed.items() if not inside]


def verdict(calibration: Calibration, nmc: Check | None) -> tuple[str, str | None]:
    """The main fault, and the sizes of block at which the spread has it.

    Only a spread-skill that is out of its range shows a direction.
    """
    failed = failed_checks(calibration, nmc)
    if not failed:
        return CONSISTENT, None
    outside = {b: calibration.checks[key] for b in BLOCKS if (key := spread_skill_key(b)) in failed}
    if not outside:
        return NOT_FITTING if "nmc" in failed else MISSHAPEN, None
    worst = max(outside.values(), key=_factor)
    wide = worst.value > worst.high
    # Residuals are √NMC times too large: name the worse fault. Too wide a spread raises NMC too.
    if not wide and nmc and nmc.value > max(nmc.high, _factor(worst) ** 2):
        return NOT_FITTING, None
    alike = (b for b, check in outside.items() if (check.value > check.high) == wide)
    scales = ", ".join("pixels" if block == 1 else f"{block}x{block}" for block in alike)
    return TOO_WIDE if wide else TOO_NARROW, scales


def _factor(spread_skill: Check) -> float:
    """How many times too large or too small the error bars are."""
    return max(spread_skill.value, 1 / max(spread_skill.value, 1e-9))

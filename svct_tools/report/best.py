"""Whether one result in a row of a table is better than all the others, beyond chance."""

import math
from collections.abc import Sequence

from svct_tools.report.records import BEST_HIGH, IDEALS, Record

LEVEL = 0.95


def best(row: Sequence[Record], key: str) -> Record | None:
    """The record whose paired difference from each other one shows it to be better, if any.

    A result with diverged samples cannot win.
    """
    rivals = [record for record in row if isinstance(record.get(key), int | float)]
    if len(rivals) < 2:
        return None
    leader, *others = sorted(rivals, key=lambda record: _shortfall(key, record[key]))
    clear = not leader.get("diverged") and all(_beats(leader, other, key) for other in others)
    return leader if clear else None


def _shortfall(key: str, value: float) -> float:
    """How far a figure is from the best that it could be, so that a lower result is better."""
    if IDEALS.get(key) == 1:
        return abs(math.log(value)) if value > 0 else math.inf
    return -value if key in BEST_HIGH else abs(value)


def _beats(leader: Record, other: Record, key: str) -> bool:
    parts_a, parts_b = ((each.get("error_parts") or {}).get(key, ()) for each in (leader, other))
    paired = leader.get("experiment") and leader["experiment"] == other.get("experiment")
    if not (paired and len(parts_a) == len(parts_b) > 1):
        return False
    a, b, parts = leader[key], other[key], list(zip(parts_a, parts_b, strict=True))
    if not _differs_from_zero(a - b, [x - y for x, y in parts]):
        return False
    # Two figures can differ, and yet lie equally far from the ideal, on either side of it.
    if IDEALS.get(key) == 1 and min(a, b) > 0:
        return _differs_from_zero(math.log(a * b), [x / a + y / b for x, y in parts])
    return IDEALS.get(key) != 0 or _differs_from_zero(a + b, [x + y for x, y in parts])


def _differs_from_zero(value: float, error_parts: Sequence[float]) -> bool:
    """Student's test."""
    from scipy.special import stdtrit

    count = len(error_parts)
    se = math.hypot(*error_parts) * math.sqrt(count / (count - 1))
    return abs(value) > se * float(stdtrit(count - 1, (1 + LEVEL) / 2))

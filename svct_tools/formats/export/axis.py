"""The coordinates along one axis of an export."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple


class Axis(NamedTuple):
    values: Sequence[float]
    unit: str = ""

    @property
    def step(self) -> float | None:
        """The distance from each value to the next, if that is always the same and is not 0."""
        steps = [after - before for before, after in pairwise(self.values)]
        even = steps and steps[0] and all(math.isclose(s, steps[0], rel_tol=1e-6) for s in steps)
        return steps[0] if even else None

    def ascending(self) -> "Axis":
        return Axis(sorted(self.values), self.unit)

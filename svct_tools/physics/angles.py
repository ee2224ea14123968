"""Lists of view angles, in radians, and the arc that each view stands for."""

import math
from collections.abc import Sequence

import numpy as np

# Directions closer than this are one: 0 and a float32 π differ by 1e-7.
SAME_DIRECTION = 1e-5
# A gap this many times wider than any other is a wedge that the scan left out.
WEDGE_RATIO = 4.0


def even_angles(views: int, *, fan: bool = False) -> list[float]:
    return [i * (2 * math.pi if fan else math.pi) / views for i in range(views)]


def arcs(angles: Sequence[float], period: float) -> tuple[np.ndarray, tuple[float, float] | None]:
    """The arc that each angle stands for, and the start and length of all if a wedge is missing."""
    folded = np.mod(angles, period)
    folded[folded > period - SAME_DIRECTION] -= period
    order = np.argsort(folded)
    is_new = np.diff(folded[order], prepend=-math.inf) > SAME_DIRECTION
    directions = folded[order][is_new]
    gaps, covered = np.diff(directions, append=directions[0] + period), None
    if len(gaps) > 1 and gaps.max() > WEDGE_RATIO * (usual := np.sort(gaps)[-2]):
        wedge = gaps.argmax()
        covered = directions[wedge] + gaps[wedge] - usual / 2, period - gaps[wedge] + usual
        gaps[wedge] = usual
    spans = (gaps + np.roll(gaps, 1)) / 2
    direction_of_view = (np.cumsum(is_new) - 1)[np.argsort(order)]
    return (spans / np.bincount(direction_of_view))[direction_of_view], covered

"""The axial side of a circular cone beam, as an immutable value. It does not import torch."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from svct_tools.physics.geometry import Geometry

# Of the source's distance. The rows that see a point nearer to the source fan out without limit.
WIDEST_SPREAD = 0.75


@dataclass(frozen=True)
class Cone:
    """The detector's `rows` that were read, ascending, and the volume's `slices` that are wanted.

    Both are numbered alike: row k meets the axis in slice k, at the height k − `middle` above the
    source's plane. A point at the height z lands at z times its zoom in `Geometry.landing`.
    `pitch` is the distance between slices, in pixels.
    """

    middle: float
    rows: tuple[int, ...]
    slices: tuple[int, ...]
    pitch: float = 1.0

    @classmethod
    def from_attribute(cls, stated: Mapping[str, Any]) -> Self:
        return cls(stated["middle"], tuple(stated["rows"]), tuple(stated["slices"]))

    def as_attribute(self) -> dict[str, Any]:
        return {"middle": self.middle, "rows": list(self.rows), "slices": list(self.slices)}

    def rows_seeing(self, slices: Sequence[int], spread: float) -> range:
        """Those whose rays touch these slices, or any between them, whether read or not."""
        ends = min(slices) - 1, max(slices) + 1
        low, high = self._scaled(ends, 1 / (1 + spread), 1 / (1 - spread))
        return range(math.floor(low) + 1, math.ceil(high))

    def slices_crossed(self, rows: Sequence[int], spread: float) -> range:
        """Those that the rays of these rows touch, whether wanted or not."""
        low, high = self._scaled(rows, 1 - spread, 1 + spread)
        return range(math.floor(low), math.ceil(high) + 1)

    def _scaled(self, indices: Sequence[int], least: float, most: float) -> tuple[float, float]:
        heights = np.outer(np.subtract(indices, self.middle), (least, most))
        return self.middle + heights.min(), self.middle + heights.max()

    def only(self, slices: Iterable[int], spread: float) -> Self:
        """These slices, with the rows that see them."""
        slices = tuple(slices)
        seeing = {row for index in slices for row in self.rows_seeing([index], spread)}
        return replace(self, rows=tuple(sorted(seeing.intersection(self.rows))), slices=slices)

    def completed(self, spread: float) -> Self:
        """With all the slices that it takes to explain its rows."""
        return replace(self, slices=tuple(self.slices_crossed(self.rows, spread)))

    def explained(self, spread: float) -> list[int]:
        """The rows that cross none but its slices."""
        held = set(self.slices)
        return [row for row in self.rows if held.issuperset(self.slices_crossed([row], spread))]

    def obliquity(self, geometry: Geometry) -> np.ndarray:
        """A ray's length over that of its shadow in the source's plane, (rows, 1, detectors)."""
        rise = np.subtract(self.rows, self.middle) * self.pitch * geometry.curvature
        return np.hypot(1, rise[:, None, None] * np.cos(geometry.fan_angles()))


def spread_of(geometry: Geometry) -> float:
    """The share of its height by which a ray rises or falls within the image's circle."""
    radius = math.hypot(*geometry.origin) + geometry.size / 2
    return min(radius * geometry.curvature, WIDEST_SPREAD)


def nearest(held: Sequence[int], wanted: Iterable[int]) -> list[int]:
    """For each that is wanted, the position in `held` of the closest."""
    return np.abs(np.subtract.outer(list(wanted), held)).argmin(1).tolist()

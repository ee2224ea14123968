"""Which rows of a detector see which slices of a volume. This module does not import torch."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import DECIMALS, Geometry
from svct_tools.physics.vectors import cross, inner, length

# Points further from the axis than this share of the source's distance are left out, since the
# rows that see a point near the source fan out without limit.
MAX_SPREAD = 0.75
# The rays at this many columns, and the one through the axis, bound those of a whole row.
PROBED_COLUMNS = 17


@dataclass(frozen=True)
class Cone:
    """The detector's `rows` that were read, ascending, and the volume's `slices` that are wanted.

    Both are numbered from one `middle`, which is Z = 0 and the row of the detector's reference
    point. So in a circular scan, row k meets the axis in slice k. `pitch` is the distance between
    slices, in pixels. A parallel beam needs a cone too, if a tilt or a drift couples its rows.
    """

    middle: float
    rows: tuple[int, ...]
    slices: tuple[int, ...]
    pitch: float = 1.0

    @classmethod
    def from_attribute(cls, stated: Mapping[str, Any]) -> Self:
        rows, slices = (tuple(map(int, stated[name])) for name in ("rows", "slices"))
        cone = cls(float(stated["middle"]), rows, slices, float(stated.get("pitch", 1)))
        if not (rows and slices and math.isfinite(cone.middle) and 0 < cone.pitch < math.inf):
            raise SvctError("The attribute cone needs rows, slices, and a finite middle and pitch.")
        return cone

    def as_attribute(self) -> dict[str, Any]:
        stated = {"middle": self.middle, "rows": list(self.rows), "slices": list(self.slices)}
        return stated if self.pitch == 1 else stated | {"pitch": self.pitch}

    def sightings(self, geometry: Geometry) -> np.ndarray:
        """Whether each row's rays touch each slice, (slices, rows). The nearest row always does."""
        low, high = self._extents(geometry)
        slices = np.array(self.slices)[:, None]
        seen = (low < slices + 1) & (high > slices - 1)
        seen[range(len(slices)), nearest(self.rows, self.slices)] = True
        return seen

    def needed(self, geometry: Geometry) -> Self:
        """Keep only the rows that see its slices."""
        rows = np.compress(self.sightings(geometry).any(0), self.rows)
        return replace(self, rows=tuple(rows.tolist()))

    def with_crossed_slices(self, geometry: Geometry, radius: float | None = None) -> Self:
        """Take all the slices that its rays touch, within the image's circle or this radius."""
        low, high = self._extents(geometry, radius)
        return replace(self, slices=tuple(_touched(low.min(), high.max())))

    def explained_rows(self, geometry: Geometry) -> tuple[int, ...]:
        """The rows that are level with one of its slices, and touch no slice that it lacks."""
        held, extents = set(self.slices), zip(self.rows, *self._extents(geometry), strict=True)
        return tuple(row for row, *ends in extents if held.issuperset([row, *_touched(*ends)]))

    def _extents(self, geometry: Geometry, radius: float | None = None) -> np.ndarray:
        """The lowest and the highest slice number on each row's rays, (2, rows)."""
        if radius is None:
            radius = math.hypot(*geometry.origin) + geometry.size / 2
            radius = min(radius, MAX_SPREAD * (geometry.source or math.inf))
        extent = _extent_finder(geometry, radius)
        heights = np.transpose([extent(row - self.middle) for row in self.rows])
        return np.round(heights + self.middle, DECIMALS)


@lru_cache(maxsize=4)
def _extent_finder(geometry: Geometry, radius: float) -> Callable[[float], tuple[float, float]]:
    """A function from a row to the range of Z on its rays, within this radius of the axis.

    A ray that passes further out counts where it comes closest, so a tilted row counts to its ends.
    """
    first, last = geometry.columns[[0, -1]]
    columns = np.append(np.linspace(first, last, PROBED_COLUMNS), 0)

    @cache
    def extent(row: float) -> tuple[float, float]:
        points, directions = geometry.unturned.rays(columns, row)
        directions = directions / length(directions)[..., None]
        squared_chord = radius**2 - cross(points, directions) ** 2
        middle = points[..., 2] - inner(points, directions) * directions[..., 2]
        climb = np.abs(directions[..., 2]) * np.sqrt(squared_chord.clip(min=0))
        return (middle - climb).min(), (middle + climb).max()

    return extent


def _touched(low: float, high: float) -> range:
    return range(math.floor(low), math.ceil(high) + 1)


def nearest(held: Sequence[int], wanted: Iterable[int]) -> list[int]:
    """For each wanted number, the position in `held` of the closest one."""
    return np.abs(np.subtract.outer(list(wanted), held)).argmin(1).tolist()

"""Cameras in a laboratory's own coordinates, as in ASTRA's `cone_vec`. It imports no torch."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry

# The least share of a row step that must point along the axis: that of a roll of 45°.
MIN_ALONG = 0.5**0.5
DIGITS = 7


@dataclass(frozen=True, eq=False)
class World:
    """`table` is (views, 4, 3) in mm, with its coordinates reordered so that Z is the axis.

    The axis is the one of the world's that the detectors' rows follow each other along. The other
    two keep their order, so with Z as the axis a volume is ASTRA's own array.
    """

    name: str
    table: np.ndarray
    axes: tuple[str, str, str]
    """The world's axes along an image's columns and rows, and along the slices."""

    @classmethod
    def of(cls, name: str, vectors: ArrayLike) -> Self:
        table = np.array(vectors, float).reshape(-1, 4, 3)
        source, point, column, row = table.swapaxes(0, 1)
        normal = np.cross(column, row)
        between = (normal * source).sum(1) * (normal * (source - point)).sum(1) > 0
        if not between.all():
            raise SvctError(
                f"In row {between.argmin() + 1} of {name}, the source does not face the detector "
                "past the origin.\nGive the source, the detector's middle, and the steps to the "
                "next column and row."
            )
        steps = row / np.linalg.norm(row, axis=1, keepdims=True)
        axis = int(np.abs(steps).sum(0).argmax())
        sign = 1 if steps[:, axis].sum() >= 0 else -1
        if (np.abs(steps[:, axis]) < MIN_ALONG).any():
            raise SvctError(
                f"The last three numbers of each row of {name}, which step to the detector's next "
                "row, must all lie within 45° of one of X, Y and Z."
            )
        first, second = (other for other in range(3) if other != axis)
        names = "XYZ"[first], "XYZ"[second], "-" * (sign < 0) + "XYZ"[axis]
        return cls(name, table[..., [first, second, axis]] * (1, 1, sign), names)

    @property
    def pixel(self) -> float:
        """The width of a typical camera's pixel, as seen at the axis."""
        return self._at_axis(self.table[:, 2])

    @property
    def row_height(self) -> float:
        return self._at_axis(self.table[:, 3])

    @property
    def middle_height(self) -> float:
        """The Z that a typical camera's middle sees at the axis."""
        source, point = self.table[:, 0, 2], self.table[:, 1, 2]
        return float(np.median(source + (point - source) * self._shrinking()))

    def lowered(self, height: float) -> Self:
        """The same cameras, with Z = 0 at this height."""
        return replace(self, table=self.table - np.outer([1, 1, 0, 0], [0, 0, height]))

    def binned(self, middle: float, columns: int, rows: int) -> Self:
        """Detectors whose middle is this many columns on, and whose pixels are so many of these."""
        table = self.table * np.array([1, 1, columns, rows])[:, None]
        table[:, 1] += middle * self.table[:, 2]
        return replace(self, table=table)

    def geometry(self, size: int, detectors: int, pixel: float, slice_height: float) -> Geometry:
        """For a volume about the origin, whose voxels have this width and height in mm."""
        try:
            return Geometry.from_vectors(size, self.table / (pixel, pixel, slice_height), detectors)
        except SvctError:
            raise SvctError(
                f"The cameras of {self.name} must see the {self.axes[2][-1]} axis on their "
                f"{detectors} columns, from outside the volume.\nPut the origin inside the object, "
                "and give all lengths in mm."
            ) from None

    def _shrinking(self) -> np.ndarray:
        """The axis's distance from each source, over the detector's."""
        source, point = self.table[:, 0, :2], self.table[:, 1, :2]
        normal = self.table[:, 2, 1::-1] * (1, -1)
        return (normal * source).sum(1) / (normal * (source - point)).sum(1)

    def _at_axis(self, steps: np.ndarray) -> float:
        return float(f"{np.median(np.linalg.norm(steps, axis=1) * self._shrinking()):.{DIGITS}g}")

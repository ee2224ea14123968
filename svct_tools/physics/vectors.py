"""The rays of any set of views, from four vectors for each view. It does not import torch.

X runs along the image's rows and Y down its columns, in pixels from the axis of rotation. Z runs
along the axis, in slices. A place on the detector is a number of columns and of rows from the
detector's reference point.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike


class Hit(NamedTuple):
    """Where the ray through a point meets the detector. The parts are arrays or tensors."""

    column: Any
    zoom: Any
    """The detector's distance from the source, over the point's. It is 1 in a parallel beam."""
    rise: Any
    """The share of the way to the source at which the point lies, measured from the detector."""


@dataclass(frozen=True, eq=False)
class Vectors:
    """Each view's source, its detector's reference point, and the steps to the next column and row.

    Each is (views, 3). In a `parallel` beam, `source` is the direction in which it lies. A `curved`
    detector is bent into an arc about the source, and touches the flat one at the reference point.
    """

    source: np.ndarray
    detector: np.ndarray
    column_step: np.ndarray
    row_step: np.ndarray
    parallel: bool
    curved: bool = False

    @classmethod
    def of(cls, table: ArrayLike, parallel: bool, curved: bool = False) -> Self:
        """From 12 numbers for each view, in the order of ASTRA's `cone_vec`."""
        source, detector, column, row = np.array(table, float).reshape(-1, 4, 3).swapaxes(0, 1)
        return cls(source, detector, column, row, parallel, curved)

    @cached_property
    def table(self) -> np.ndarray:
        """All four, as (views, 4, 3)."""
        return np.stack([self.source, self.detector, self.column_step, self.row_step], 1)

    def __getitem__(self, views: Any) -> Self:
        return self.of(self.table[views], self.parallel, self.curved)

    def turned(self, angles: np.ndarray) -> Self:
        """Each view, or copies of a single one, turned about the axis by these angles."""
        cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
        x, y, z = np.moveaxis(self.table, -1, 0)
        parts = np.broadcast_arrays(x * cos + y * sin, y * cos - x * sin, z)
        return self.of(np.stack(parts, -1), self.parallel, self.curved)

    @property
    def upright(self) -> bool:
        """Whether the detector's columns run up the axis in every view."""
        return not self.row_step[:, :2].any() and bool((self.row_step[:, 2] > 0).all())

    def rays(self, columns: np.ndarray, row: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The detector's pixels, and the directions of their rays, each (views, columns, 3).

        `columns` is (columns,), or (views, columns) for other ones in each view.
        """
        along, points = columns[..., None], (self.detector + row * self.row_step)[:, None]
        if self.curved:
            pitch = self.angular_pitch()[:, None, None]
            radius = (self.detector - self.source)[:, None] * (1, 1, 0)
            points = points + radius * (np.cos(along * pitch) - 1)
            along = np.sin(along * pitch) / pitch
        points = points + along * self.column_step[:, None]
        return points, np.broadcast_to(self.direction_at(points), points.shape)

    def direction_at(self, points: np.ndarray) -> np.ndarray:
        """The direction of the ray through each point (views, n, 3), away from the source."""
        return -self.source[:, None] if self.parallel else points - self.source[:, None]

    def angular_pitch(self) -> np.ndarray:
        """The angle between the columns at the reference point, seen from the source: (views,)."""
        return length(self.column_step) / length(self.detector - self.source)

    def moved(self, columns: np.ndarray, rows: np.ndarray) -> Self:
        """The same detectors, with each view's reference point at this place on its own."""
        point, step = self.rays(columns[:, None])[0][:, 0], self.column_step
        if self.curved:
            # 1 for a view whose columns count up in the direction in which its angle does.
            sign = np.sign(cross(step, self.source - self.detector))
            step = self.turned(sign * columns * self.angular_pitch()).column_step
        return replace(self, detector=point + rows[:, None] * self.row_step, column_step=step)

    def matrices(self) -> np.ndarray:
        """(views, 2, 3): from (X, Y, 1) to a `Hit`'s column over its zoom, and to its rise."""
        source, point, step = self.source, self.detector, self.column_step
        back = -self.direction_at(point[:, None])[:, 0]
        column = [back[:, 1], -back[:, 0], cross(source, point)]
        rise = [-step[:, 1], step[:, 0], cross(point, step)]
        return np.array([column, rise]).transpose(2, 0, 1) / cross(step, back)[:, None, None]

    def hit(self, x: Any, y: Any, library: Any = np) -> Hit:
        """Project points (X, Y), as seen along the axis. Each part is (views, *their shape).

        `library` is numpy for arrays and torch for tensors.
        """
        spare = (1,) * max(np.ndim(x), np.ndim(y))

        def per_view(values: np.ndarray) -> Any:
            values = values.reshape(*values.shape, *spare)
            return values if library is np else x.new_tensor(values)

        matrices = per_view(self.matrices().transpose(1, 2, 0))
        column, rise = (by_x * x + (by_y * y + constant) for by_x, by_y, constant in matrices)
        if self.parallel:
            return Hit(column, library.ones_like(rise), rise)
        depth = 1 - rise
        if not self.curved:
            zoom = library.reciprocal(depth, out=depth)
            column *= zoom
            return Hit(column, zoom, rise)
        pitch = per_view(self.angular_pitch())
        distance = library.hypot(column * pitch, depth)
        return Hit(library.arctan2(column * pitch, depth) / pitch, 1 / distance, 1 - distance)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cross product of vectors as seen along the axis."""
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The inner product of vectors as seen along the axis."""
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def length(vectors: np.ndarray) -> np.ndarray:
    """The length of vectors as seen along the axis."""
    return np.sqrt(inner(vectors, vectors))

"""The grid, the detector and the views, as an immutable value. It does not import torch."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from svct_tools.errors import SvctError
from svct_tools.physics.angles import arcs, even_angles
from svct_tools.physics.vectors import Vectors, cross, length

# Vectors are rounded to these decimals, so that equal geometries compare as equal.
DECIMALS = 9


@dataclass(frozen=True)
class Geometry:
    """A size x size image, and the `vectors` that place the source and the detector in each view.

    A view is a camera that is turned about the axis by its angle. In a circular scan all views
    have the same camera: the axis lands on the detector coordinate `center`, a detector pixel is
    as wide as an image pixel there, and `source` is the distance from the axis to the source, or
    None for a parallel beam. Otherwise `cameras` has the 12 numbers of each, which `shifted`,
    `tilted` and `from_vectors` work out, and `center` and `source` only sum them up.

    `origin` is the (X, Y) of the image's middle. A `curved` detector is an arc about the source.
    """

    size: int
    angles: tuple[float, ...]
    detectors: int
    center: float
    source: float | None = None
    origin: tuple[float, float] = (0.0, 0.0)
    curved: bool = False
    cameras: tuple[tuple[float, ...], ...] | None = None

    def __post_init__(self) -> None:
        if self.size < 1 or self.views < 1 or self.detectors < 2:
            raise SvctError(
                f"A scan needs a pixel, a view and two detector pixels at least; got size "
                f"{self.size}, {self.views} views and {self.detectors} detector pixels."
            )
        if not all(map(math.isfinite, self.angles)):
            raise SvctError("Some angles are NaN or infinite. Give finite ones with --angles.")
        if self.cameras and len(self.cameras) != self.views:
            raise SvctError(f"There are {self.views} angles, but {len(self.cameras)} vectors.")
        if not -0.5 <= self.center <= self.detectors - 0.5:
            raise SvctError(
                f"The axis of rotation, at {self.center:g}, is off the detector. "
                f"Give --center between 0 and {self.detectors - 1}."
            )
        if self.source is not None and not self.reach < self.source < math.inf:
            raise SvctError(
                f"The source, {self.source:.4g} pixels from the axis, must lie beyond the image's "
                f"corners at {self.reach:.4g}. Check --source-to-axis, and its unit."
            )
        if self.curved and self.source is None:
            raise SvctError("A curved detector is an arc about the source. Give --source-to-axis.")
        if self.curved and np.abs(self.fan_angles()).max() >= math.pi / 2:
            raise SvctError(
                "The curved detector reaches around behind the source. Check --source-to-axis."
            )
        if self.curved and not self.unturned.upright:
            raise SvctError("A curved detector cannot be tilted against the axis of rotation.")

    @classmethod
    def even(cls, size: int, views: int, source: float | None = None) -> Self:
        """A centred detector of `size` pixels, and θᵢ = iπ/views. A fan takes a full turn."""
        return cls.of(size, even_angles(views, fan=source is not None), source=source)

    @classmethod
    def of(
        cls,
        size: int,
        angles: Iterable[float],
        detectors: int | None = None,
        center: float | None = None,
        source: float | None = None,
        *,
        curved: bool = False,
    ) -> Self:
        """A circular scan. By default the detector has `size` pixels, and is centred."""
        detectors = int(size if detectors is None else detectors)
        center = float((detectors - 1) / 2 if center is None else center)
        source = None if source is None else float(source)
        return cls(int(size), tuple(map(float, angles)), detectors, center, source, curved=curved)

    @classmethod
    def from_vectors(
        cls, size: int, vectors: ArrayLike, detectors: int, *, parallel: bool = False
    ) -> Self:
        """Any views, each of 12 numbers: the source, the detector's middle, and its two steps."""
        given = Vectors.of(vectors, parallel)
        source, point, column, row = given.table.swapaxes(0, 1)
        back = source if parallel else source - point
        if not np.isfinite(given.table).all() or not cross(column, back).all():
            raise SvctError("In each view, the vectors must be finite and the rays cross the rows.")
        # Along its rays the detector may stand anywhere, so it is moved to the axis.
        axis = given.hit(0.0, 0.0)
        scale = 1 / axis.zoom[:, None]
        point = point + axis.rise[:, None] * back
        given = Vectors(source, point, column * scale, row * scale, parallel)
        offset = np.round(np.median(axis.column), DECIMALS)
        given = given.moved(np.full(len(source), offset), np.zeros(len(source)))
        angles = np.unwrap(np.arctan2(source[:, 0], source[:, 1]))
        distance = None if parallel else np.round(length(source).min(), DECIMALS)
        circle = cls.of(size, angles, detectors, (detectors - 1) / 2 + offset, distance)
        return circle.with_vectors(given.table)

    @property
    def views(self) -> int:
        return len(self.angles)

    @cached_property
    def unturned(self) -> Vectors:
        """The cameras at angle zero. A circular scan has only one."""
        return Vectors.of(self.cameras or self._circle_camera, self.source is None, self.curved)

    @cached_property
    def vectors(self) -> Vectors:
        """The vectors of every view. The detector's reference point is at the column `center`."""
        return self.unturned.turned(np.array(self.angles))

    @property
    def is_circle(self) -> bool:
        return self.cameras is None

    @property
    def couples_rows(self) -> bool:
        """Whether a tilt, or a drift along the axis, takes a row out of the slice of its number."""
        cameras = self.unturned
        return bool(cameras.table[:, :3, 2].any() or (cameras.row_step != (0, 0, 1)).any())

    @property
    def reach(self) -> float:
        """The distance from the axis to the image's furthest corner."""
        return math.hypot(*(abs(part) + self.size / 2 for part in self.origin))

    @property
    def curvature(self) -> float:
        return 1 / self.source if self.source else 0.0

    @property
    def columns(self) -> np.ndarray:
        """Each detector pixel's distance from `center`."""
        return np.arange(self.detectors) - self.center

    def fan_angles(self) -> np.ndarray:
        """The angle from the central ray to each detector pixel's, in a circular scan."""
        along = self.columns * self.curvature
        return along if self.curved else np.arctan(along)

    def coordinates(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The detector coordinate of points (X, Y), and their magnification: (views, *shape)."""
        hit = self.vectors.hit(np.asarray(x), np.asarray(y))
        return hit.column + self.center, (hit.zoom.T / length(self.vectors.column_step)).T

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """φ and s, (views, detectors), of the lines x cos φ − y sin φ = s about the middle."""
        points, directions = self.unturned.rays(self.columns)
        angle = np.array(self.angles)[:, None] + np.arctan2(
            -directions[..., 0], -directions[..., 1]
        )
        offset = cross(directions, points) / length(directions)
        return angle, offset - self.origin[0] * np.cos(angle) + self.origin[1] * np.sin(angle)

    def coverage(self) -> np.ndarray:
        """The angle that each view stands for, (views,), summing to π.

        θ and θ + π see the same lines, so directions are taken modulo π. Each reaches halfway to
        its neighbours, and views that repeat a direction share it equally. A missing wedge is not
        handed to the two views at its edges, which would streak, but spread over all of them.
        """
        shares, _ = arcs(self.angles, math.pi)
        return shares * (math.pi / shares.sum())

    def select(self, views: Sequence[int] | np.ndarray) -> Self:
        """The geometry of only these views."""
        cameras = self.cameras and tuple(self.cameras[view] for view in views)
        return replace(self, angles=tuple(self.angles[view] for view in views), cameras=cameras)

    def cropped(self, first: int, stop: int) -> Self:
        """The geometry of only these detector pixels. Numbers beyond its ends widen it."""
        return replace(self, detectors=stop - first, center=self.center - first)

    def resampled(self, size: int, detectors: int, column_zoom: float | None = None) -> Self:
        """The same image in `size` pixels, and each detector pixel cut into `column_zoom` parts.

        By default, the new detector is as wide as the old.
        """
        zoom, column_zoom = size / self.size, column_zoom or detectors / self.detectors
        table = self.unturned.table * (zoom, zoom, 1)
        table[:, 2] /= column_zoom
        origin = (self.origin[0] * zoom, self.origin[1] * zoom)
        center, source = (self.center + 0.5) * column_zoom - 0.5, self.source and self.source * zoom
        circle = type(self)(size, self.angles, detectors, center, source, origin, self.curved)
        return circle._with_unturned(table)

    def shifted(self, columns: ArrayLike, rows: ArrayLike = 0.0) -> Self:
        """Move each view's picture by this many detector pixels, as drift does."""
        cameras = self.unturned.turned(np.zeros(self.views))
        shifts = (-np.broadcast_to(shift, self.views) for shift in (columns, rows))
        return self._with_unturned(cameras.moved(*shifts).table)

    def with_cameras(self, centers: ArrayLike, magnifications: ArrayLike) -> Self:
        """Give each view of a circle its own: what landed at `center` + s lands at cᵥ + mᵥ s."""
        table = self.unturned.turned(np.zeros(self.views)).table.copy()
        table[:, 2] /= np.reshape(magnifications, (-1, 1))
        center = round(float(np.asarray(centers).mean()), DECIMALS)
        return (
            replace(self, center=center)._with_unturned(table).shifted(np.subtract(centers, center))
        )

    @property
    def magnification(self) -> float:
        """The detector pixels that an image pixel at the axis covers, in a typical view."""
        return float(np.median(1 / length(self.unturned.column_step)))

    def tilted(self, angle: float, pitch: float = 1.0) -> Self:
        """Put the axis at this angle to the columns. `pitch` is a row's height, in columns."""
        cameras, cos, sin = self.unturned, math.cos(angle), math.sin(angle)
        column = cos * cameras.column_step + sin * cameras.row_step / pitch
        row = cos * cameras.row_step - sin * cameras.column_step * pitch
        return self._with_unturned(replace(cameras, column_step=column, row_step=row).table)

    def upright(self) -> Self:
        """The same sources, with detectors whose row k is level, and meets the axis in slice k."""
        cameras, step = self.unturned, self.unturned.column_step
        column = step * (1, 1, 0) * (np.linalg.norm(step, axis=1) / length(step))[:, None]
        parts = cameras.source, cameras.detector * (1, 1, 0), column, (0, 0, 1)
        return self._with_unturned(np.stack(np.broadcast_arrays(*parts), 1))

    @cached_property
    def planar(self) -> Self:
        """The upright geometry with level sources, in which each slice has its own sinogram."""
        table = self.upright().unturned.table.copy()
        table[:, 0, 2] = 0
        return self._with_unturned(table)

    def with_vectors(self, table: ArrayLike) -> Self:
        """The same scan with this table as its `vectors`, as a store records them."""
        vectors = Vectors.of(table, self.source is None, self.curved)
        if len(vectors.table) != self.views or not np.isfinite(vectors.table).all():
            raise SvctError(f"Each of the {self.views} views needs vectors of 12 finite numbers.")
        geometry = self._with_unturned(vectors.turned(-np.array(self.angles)).table)
        # Each source lies at its view's angle, and the nearest at the distance `source`.
        across, distance, _ = geometry.unturned.source.T / (self.source or 1)
        if not np.allclose([*across, distance.min() - 1], 0, atol=1e-6):
            raise SvctError(
                "These sinograms have vectors that do not match their angles or source distance. "
                "Give --angles and --source-to-axis to `svct prepare`, with the scan's own file."
            )
        return geometry

    @property
    def _circle_camera(self) -> ArrayLike:
        """The view of a circular scan at angle zero, with its detector moved to the axis."""
        return (0, self.source or 1, 0), (0, 0, 0), (1, 0, 0), (0, 0, 1)

    def _with_unturned(self, table: np.ndarray) -> Self:
        table = np.broadcast_to(table, (self.views, 4, 3)).copy()
        if self.source is None:
            table[:, 0] /= length(table[:, 0])[:, None]
        if np.allclose(table, self._circle_camera, rtol=0, atol=10**-DECIMALS):
            return replace(self, cameras=None)
        rows = table.round(DECIMALS).reshape(-1, 12).tolist()
        return replace(self, cameras=tuple(map(tuple, rows)))

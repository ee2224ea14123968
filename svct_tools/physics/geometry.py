"""The grid and the beam, as an immutable value. This module does not import torch."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from svct_tools.errors import SvctError

# Directions closer than this (radians) are one: 0 and a float32 π differ by 1e-7.
SAME_DIRECTION = 1e-5
# A gap this many times wider than any other is a wedge that the scan left out.
WEDGE_RATIO = 4.0


@dataclass(frozen=True)
class Geometry:
    """A size x size image, seen from `angles` (radians) about an axis of rotation.

    With X and Y in pixels from the axis, to the right and down, a point lands on detector

        (X cos θ − Y sin θ) / (1 − (X sin θ + Y cos θ) / source) + center

    `source` is the distance from the axis to the source of a fan, or None for a parallel beam.
    Pixels are one unit wide, and so are detectors as seen at the axis. `origin` is the (X, Y) of
    the image's middle.
    """

    size: int
    angles: tuple[float, ...]
    detectors: int
    center: float
    source: float | None = None
    origin: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        if self.size < 1 or self.views < 1 or self.detectors < 2:
            raise SvctError(
                f"A scan needs a pixel, a view and two detectors at least; got size {self.size}, "
                f"{self.views} views and {self.detectors} detectors."
            )
        if not all(map(math.isfinite, self.angles)):
            raise SvctError("Some angles are NaN or infinite. Give finite ones with --angles.")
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

    @classmethod
    def even(cls, size: int, views: int, source: float | None = None) -> Self:
        """`size` centred detectors, and the paper's θᵢ = iπ/views. A fan takes a full turn."""
        return cls.of(size, even_angles(views, fan=source is not None), source=source)

    @classmethod
    def of(
        cls,
        size: int,
        angles: Iterable[float],
        detectors: int | None = None,
        center: float | None = None,
        source: float | None = None,
    ) -> Self:
        """Any angles. By default there are `size` detectors, with the axis at their middle."""
        detectors = size if detectors is None else detectors
        center = (detectors - 1) / 2 if center is None else center
        source = None if source is None else float(source)
        return cls(int(size), tuple(map(float, angles)), int(detectors), float(center), source)

    @property
    def views(self) -> int:
        return len(self.angles)

    @property
    def reach(self) -> float:
        """From the axis to the image's furthest corner."""
        return math.hypot(*(abs(part) + self.size / 2 for part in self.origin))

    @property
    def curvature(self) -> float:
        return 1 / self.source if self.source else 0.0

    def fan_angles(self) -> np.ndarray:
        """Between each detector's ray and that through the axis, (detectors,)."""
        return np.arctan((np.arange(self.detectors) - self.center) * self.curvature)

    def landing(
        self, x: np.ndarray, y: np.ndarray, angle: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The detector on which the point (X, Y) lands, and its magnification over the axis's."""
        zoom = 1 / (1 - (x * np.sin(angle) + y * np.cos(angle)) * self.curvature)
        return (x * np.cos(angle) - y * np.sin(angle)) * zoom + self.center, zoom

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """φ and s, (views, detectors), of the lines x cos φ − y sin φ = s about the middle."""
        fan = self.fan_angles()
        angle = np.array(self.angles)[:, None] - fan
        offset = (np.arange(self.detectors) - self.center) * np.cos(fan)
        return angle, offset - self.origin[0] * np.cos(angle) + self.origin[1] * np.sin(angle)

    def zoomed(self, size: int, detectors: int) -> Self:
        """The same scanner, with `size` pixels across the same image, and detectors to match."""
        zoom, (x, y) = size / self.size, self.origin
        center = (self.center + 0.5) * size / self.size - 0.5
        source = self.source and self.source * zoom
        return type(self)(size, self.angles, detectors, center, source, (x * zoom, y * zoom))

    def coverage(self) -> np.ndarray:
        """The angle that each view stands for, (views,), summing to π.

        θ and θ + π see the same lines, so directions are taken modulo π. Each reaches halfway to
        its neighbours, and views that repeat a direction share it equally. A missing wedge is not
        handed to the two views at its edges, which would streak, but spread over all of them.
        """
        shares, _ = arcs(self.angles, math.pi)
        return shares * (math.pi / shares.sum())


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

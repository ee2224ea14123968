"""Parallel-beam geometry, as an immutable value. This module does not import torch."""

import math
from collections.abc import Iterable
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
    """A size x size image, centred on the axis of rotation, seen from `angles` (radians).

    With X = column − (size−1)/2 and Y = row − (size−1)/2, a point lands on detector
    X cos θ − Y sin θ + center. Pixels and detectors are one unit wide.
    """

    size: int
    angles: tuple[float, ...]
    detectors: int
    center: float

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

    @classmethod
    def even(cls, size: int, views: int) -> Self:
        """The paper's geometry: θᵢ = iπ/views, and `size` centred detectors."""
        return cls.of(size, (i * math.pi / views for i in range(views)))

    @classmethod
    def of(
        cls,
        size: int,
        angles: Iterable[float],
        detectors: int | None = None,
        center: float | None = None,
    ) -> Self:
        """Any angles. By default there are `size` detectors, with the axis at their middle."""
        detectors = size if detectors is None else detectors
        center = (detectors - 1) / 2 if center is None else center
        return cls(int(size), tuple(map(float, angles)), int(detectors), float(center))

    @property
    def views(self) -> int:
        return len(self.angles)

    def coverage(self) -> np.ndarray:
        """The angle that each view stands for, (views,), summing to π.

        θ and θ + π see the same lines, so directions are taken modulo π. Each reaches halfway to
        its neighbours, and views that repeat a direction share it equally. A missing wedge is not
        handed to the two views at its edges, which would streak, but spread over all of them.
        """
        folded = np.mod(self.angles, math.pi)
        folded[folded > math.pi - SAME_DIRECTION] -= math.pi
        order = np.argsort(folded)
        is_new = np.diff(folded[order], prepend=-math.inf) > SAME_DIRECTION
        directions = folded[order][is_new]
        gaps = np.diff(directions, append=directions[0] + math.pi)
        if len(gaps) > 1:
            next_widest = np.sort(gaps)[-2]
            gaps[gaps > WEDGE_RATIO * next_widest] = next_widest
        spans = gaps + np.roll(gaps, 1)
        direction_of_view = (np.cumsum(is_new) - 1)[np.argsort(order)]
        shares = (spans / np.bincount(direction_of_view))[direction_of_view]
        return shares * (math.pi / shares.sum())

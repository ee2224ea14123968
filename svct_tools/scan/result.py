"""A measured scan, once all that it leaves open has been settled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.estimates.noise import NoiseModel
from svct_tools.scan.findings import Report
from svct_tools.scan.stack import Stack

_STARVED_NOISE = 1.0
"""The noise of a line integral that a count of about one photon gives."""


@dataclass(frozen=True)
class Scan:
    """Sinograms with one geometry, one noise model and one scale, in the file's units.

    `circle` is the geometry without any tilt or drift, and `field` the width of a grid that holds
    the whole object. `spacing` is a pixel's width in mm. Images, divided by `scale`, lie nominally
    in [0, 1].
    """

    stack: Stack
    circle: Geometry
    field: int
    spacing: float | None
    noise: NoiseModel
    scale: float
    report: Report
    frames: Sequence[int] = ()
    """The numbers of the chosen frames of a series."""

    @cached_property
    def _stored(self) -> tuple[Acquisition, np.ndarray]:
        stack, at, height = self.stack, self.stack.alignment, self.stack.rows.height
        geometry = self.circle.tilted(stack.tilt, stack.rows.pitch * height)
        geometry = geometry.shifted(at.across / stack.bin, at.along / height)
        share = (self.noise.smooth / self.noise.typical) ** 2
        acquisition = Acquisition(geometry, "integrals", self.noise.typical, share)
        acquisition = acquisition.with_gains(stack.gains)
        if stack.corrections.values == "deflections":
            acquisition = replace(acquisition, values="deflections")
        return stack.rows.stored(acquisition, self.field, at.pivot)

    @property
    def acquisition(self) -> Acquisition:
        return self._stored[0]

    @property
    def rows(self) -> np.ndarray:
        """The first row of the file in each sinogram."""
        return self._stored[1]

    @cached_property
    def _frame(self) -> Callable[[int], Stack]:
        return lru_cache(1)(self.stack.at)

    def read(self, index: int, frame: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Sinogram `index` and its noise levels, which are infinite where it is interpolated.

        In a series, `frame` is a place among the chosen frames.
        """
        stack = self._frame(self.frames[frame]) if self.frames else self.stack
        first = int(self.rows[index])
        if row := stack.slice(first):
            sigma = np.maximum(self.noise.sigma(row), _STARVED_NOISE * row.starved)
            return row.sinogram.astype("f4"), np.where(row.dead, np.inf, sigma).astype("f4")
        if not (self.acquisition.coupled and any(map(stack.slice, self.rows.tolist()))):
            when = f" of frame {self.frames[frame]}" if self.frames else ""
            raise SvctError(
                f"Slice {first}{when} of {stack.frames.raw.name} has no usable measurement. "
                f"Leave it out with {'--frames or ' if when else ''}--slices."
            )
        sides = [stack.slice(first + step * stack.rows.height) for step in (-1, 1)]
        blank = np.zeros((self.circle.views, self.circle.detectors), "f4")
        between = sum(side.sinogram for side in sides if side) / 2 if all(sides) else 0
        return (blank + between).astype("f4"), blank + np.inf

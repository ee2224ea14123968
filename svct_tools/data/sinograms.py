"""Sinograms with their geometry and noise, from a store's attributes or from options."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array, follow, read_rows
from svct_tools.errors import SvctError

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.physics.geometry import Geometry


def read_angles(spec: str) -> list[float]:
    """The value of `--angles`, in radians."""
    from svct_tools.formats.scans.angles import parse_angles
    from svct_tools.scan.angles import to_radians

    values, stated = parse_angles(spec)
    radians, used, doubt = to_radians(values, stated)
    hint = "" if stated else " (end --angles with deg or rad to say which)"
    say(f"Angles: {len(radians)}, read as {used}{hint}")
    if doubt:
        warn(doubt)
    return radians.tolist()


@dataclass(frozen=True)
class Sinograms:
    """`noise` holds each reading's standard deviation where they differ, and inf where dead.

    `sigma_y` is then their typical value. It is None if nothing states it.
    """

    array: Array
    angles: Sequence[float] | None
    sigma_y: float | None
    noise: Array | None

    @classmethod
    def of(
        cls, array: Array, sigma_y: float | None = None, angles: str | None = None
    ) -> "Sinograms":
        """`sigma_y` and `angles` are the user's options, which override the attributes."""
        radians = read_angles(angles) if angles else array.attributes.get("angles")
        if radians is not None and len(radians) != array.shape[1]:
            raise SvctError(
                f"{array.path} has {array.shape[1]} views, but there are {len(radians)} angles. "
                "Check --angles."
            )
        if sigma_y is not None:
            check_sigma_y(sigma_y)
            return cls(array, radians, sigma_y, None)
        noise = follow(array, "noise", "--sigma-y") if "noise" in array.links else None
        return cls(array, radians, array.attributes.get("sigma_y"), noise)

    @property
    def geometry(self) -> "Geometry":
        """Without angles, views are evenly spaced over half a turn."""
        from svct_tools.physics.geometry import Geometry

        _, views, detectors = self.array.shape
        if self.angles is None:
            return Geometry.even(detectors, views)
        return Geometry.of(detectors, self.angles, center=self.array.attributes.get("center"))

    def read(self, rows: Sequence[int]) -> tuple["np.ndarray", "np.ndarray | None"]:
        """Ascending rows, and their `noise` if it differs between readings."""
        noise = None if self.noise is None else read_rows(self.noise, rows, finite=False)
        return read_rows(self.array, rows), noise


def check_sigma_y(sigma_y: float) -> None:
    if not 0 <= sigma_y < float("inf"):
        raise SvctError(f"--sigma-y must be a finite number from 0 up, not {sigma_y}.")

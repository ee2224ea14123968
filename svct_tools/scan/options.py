"""What a user may say about a scan instead of leaving it to be estimated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from svct_tools.errors import SvctError
from svct_tools.physics.responses import Response

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.formats.scans.raw_scan import AngleUnit

Values = Literal["counts", "transmission", Response]
Sense = Literal["forward", "reverse"]
Selection = slice | Sequence[int]
STEEPEST_LEAN = 15


@dataclass(frozen=True)
class ScanOptions:
    """Every field left as None is estimated. Indices count from 0, in the file's own order."""

    angles: np.ndarray | None = None
    """One for each view in the file, or one for each view chosen by `views`."""
    angle_unit: AngleUnit | None = None
    axes: str | None = None
    """A letter for each axis of the data: v views, s slices, d detectors."""
    slices: Selection | None = None
    views: Selection | None = None
    """The other views are dropped before anything is estimated."""
    values: Values | None = None
    center: float | None = None
    """The detector coordinate of the axis of rotation; the middle is (detectors - 1)/2."""
    sigma_y: float | None = None
    """The noise standard deviation of every line integral."""
    scale: float | None = None
    """The image value, in line-integral units per pixel, that a prior sees as 1."""
    pixel_size: float | None = None
    """A detector's width in mm. It is never estimated."""
    keep_stripes: bool = False
    """Subtract nothing from the line integrals: neither stripes nor the level in air."""
    dead: Sequence[int] | None = None
    """The dead detectors; an empty list says that there are none."""
    source_to_axis: float | None = None
    """In detector widths, or in mm with `pixel_size`. Infinity states a parallel beam."""
    source_to_detector: float | None = None
    sense: Sense | None = None
    """Whether the angles are taken as they stand, or negated."""
    lean: float | None = None
    """Degrees by which the axis turns towards higher detectors as the rows go on."""
    align: bool | None = None
    bin: int | None = None
    hardening: tuple[float, ...] | Literal["auto"] | None = None
    """a, b, ... of the line integral y + a y² + b y³ + ... that a reading y stands for."""
    flats: Path | None = None
    darks: Path | None = None
    array: str | None = None
    cone: bool | None = None
    """Whether the rows are one cone beam, or each a fan of its own."""
    center_row: float | None = None
    """The row that is level with a cone's source."""

    def __post_init__(self) -> None:
        if self.pixel_size is not None and not 0 < self.pixel_size < math.inf:
            raise SvctError(f"--pixel-size must be above zero, not {self.pixel_size}.")
        if self.values not in (None, *get_args(Values)):
            raise SvctError(f"--values must be one of {', '.join(get_args(Values))}.")
        if self.lean is not None and not abs(self.lean) <= STEEPEST_LEAN:
            raise SvctError(f"--lean must be within ±{STEEPEST_LEAN}°, not {self.lean:g}.")

    def binned(self, place: float) -> float:
        """A detector coordinate of the file, as one of the binned detector."""
        return (place + 0.5) / (self.bin or 1) - 0.5

    def unbinned(self, place: float) -> float:
        return (place + 0.5) * (self.bin or 1) - 0.5

    def as_recipe(self) -> dict[str, Any]:
        """Flats and darks enter by their contents, with the data's files."""
        given = {name: _plain(value) for name, value in vars(self).items()}
        return given | {"keep_stripes": self.keep_stripes or None, "flats": None, "darks": None}


def check_distances(to_axis: float, to_detector: float) -> None:
    if not 0 < to_axis <= to_detector < math.inf:
        raise SvctError(
            f"--source-to-axis, here {to_axis:g}, must be above zero and no more than "
            f"--source-to-detector, here {to_detector:g}. Both are measured from the source."
        )


def _plain(value: Any) -> object:
    """An option as JSON."""
    if isinstance(value, slice):
        return ":".join("" if n is None else str(n) for n in (value.start, value.stop, value.step))
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value

"""What a user may state about a scan instead of leaving it to be estimated."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from svct_tools.errors import SvctError
from svct_tools.physics.responses import Response
from svct_tools.store.recipe import flag

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.formats.scans.camera_table import ViewTable
    from svct_tools.formats.scans.raw_scan import AngleUnit

Values = Literal["counts", "transmission", "phase", Response]
Sense = Literal["forward", "reverse"]
Selection = slice | Sequence[int]
MAX_TILT = 15
IN_VECTORS: tuple[str, ...]
IN_VECTORS = ("angles", "center", "pixel_size", "source_to_axis", "source_to_detector", "curved")
IN_VECTORS += ("sense", "cone", "center_row")
"""The options that --vectors answers."""


@dataclass(frozen=True)
class ScanOptions:
    """The options of `svct prepare`, whose --help describes them. None leaves one open.

    Indices and detector coordinates count the file's own pixels, from 0.
    """

    angles: np.ndarray | None = None
    angle_unit: AngleUnit | None = None
    axes: str | None = None
    slices: Selection | None = None
    views: Selection | None = None
    detector: tuple[int, int | None] | None = None
    values: Values | None = None
    center: float | None = None
    sigma_y: float | None = None
    scale: float | None = None
    pixel_size: float | None = None
    units: tuple[float, float, str] | None = None
    keep_stripes: bool | None = None
    air: float | None = None
    dead: Sequence[int] | None = None
    source_to_axis: float | None = None
    source_to_detector: float | None = None
    curved: bool | None = None
    sense: Sense | None = None
    lean: float | None = None
    align: bool | None = None
    bin: int | None = None
    hardening: Sequence[float] | Literal["auto"] | None = None
    flats: Sequence[Path] | None = None
    darks: Sequence[Path] | None = None
    array: str | None = None
    cone: bool | None = None
    center_row: float | None = None
    like: Path | None = None
    frames: Selection | None = None
    frame_rate: float | None = None
    other_cameras: Sequence[Path] | None = None
    """The paths after the first, where a series has one for each camera."""
    cameras: ViewTable | Literal["auto"] | None = None
    vectors: ViewTable | None = None

    def __post_init__(self) -> None:
        for option, value in (
            ("--pixel-size", self.pixel_size),
            ("--scale", self.scale),
            ("--frame-rate", self.frame_rate),
        ):
            if value is not None and not 0 < value < math.inf:
                raise SvctError(f"{option} must be above zero, not {value}.")
        if not 0 <= (self.sigma_y or 0) < math.inf:
            raise SvctError(f"--sigma-y must be a finite number from 0 up, not {self.sigma_y}.")
        if not math.isfinite(self.air or 0):
            raise SvctError(f"--air must be a finite number, not {self.air}.")
        if not abs(self.lean or 0) <= MAX_TILT:
            raise SvctError(f"--lean must be within ±{MAX_TILT}°, not {self.lean:g}.")
        if self.has_rig:
            if self.lean or self.align:
                raise SvctError("--lean and --align do not go with --cameras or --vectors.")
            check_tables(None if self.cameras == "auto" else self.cameras, self.vectors, vars(self))

    @property
    def has_rig(self) -> bool:
        """Whether each view has a camera of its own."""
        return bool(self.cameras or self.vectors)

    @property
    def table(self) -> ViewTable | None:
        return self.vectors or (None if self.cameras == "auto" else self.cameras)

    @property
    def in_mm(self) -> bool:
        """Whether the user gave lengths in mm, so that the result's values are per mm."""
        return bool(self.pixel_size or self.vectors)

    @property
    def first_column(self) -> int:
        return self.detector[0] if self.detector else 0

    def binned(self, place: float) -> float:
        """A detector coordinate of the file, on the cropped and binned detector."""
        return (place - self.first_column + 0.5) / (self.bin or 1) - 0.5

    def unbinned(self, place: float) -> float:
        return (place + 0.5) * (self.bin or 1) - 0.5 + self.first_column

    def as_recipe(self) -> dict[str, Any]:
        """The options as JSON, without those that name files, which count by their contents."""
        return {name: _plain(value) for name, value in vars(self).items()}


def check_distances(to_axis: float, to_detector: float) -> None:
    if not 0 < to_axis <= to_detector < math.inf:
        raise SvctError(
            f"--source-to-axis, here {to_axis:g}, must be above zero and no more than "
            f"--source-to-detector, here {to_detector:g}. Both are measured from the source."
        )


def check_tables(
    cameras: ViewTable | None, vectors: ViewTable | None, options: Mapping[str, Any]
) -> None:
    """Refuse to have anything stated twice."""
    columns = set(cameras.columns if cameras else ())
    if vectors and cameras and columns != {"gain"}:
        raise SvctError(f"{vectors.name} places the cameras, so {cameras.name} may have only gain.")
    answered = [n for n, c in (("angles", "angle_deg"), ("center", "center")) if c in columns]
    for name in IN_VECTORS if vectors else answered:
        if options.get(name) is not None and (table := vectors or cameras):
            raise SvctError(f"{table.name} answers {flag(name)} already. Leave that option out.")


def _plain(value: Any) -> object:
    if hasattr(value, "as_recipe"):
        return value.as_recipe()
    if isinstance(value, Path) or (isinstance(value, list) and value and _plain(value[0]) is None):
        return None
    if isinstance(value, slice):
        return ":".join("" if n is None else str(n) for n in (value.start, value.stop, value.step))
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if isinstance(value, tuple):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value

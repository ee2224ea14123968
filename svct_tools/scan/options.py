"""What a user may say about a scan instead of leaving it to be estimated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.formats.scans.raw_scan import AngleUnit

Values = Literal["counts", "transmission", "integrals", "deflections"]
Selection = slice | Sequence[int]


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

    @classmethod
    def of(cls, angles: str | None, axes: str | None, unit: AngleUnit | None = None) -> ScanOptions:
        """From the texts of `--angles` and `--axes`. `unit` overrides one that `angles` ends in."""
        values, stated = None, None
        if angles is not None:
            from svct_tools.formats.scans.angles import parse_angles

            values, stated = parse_angles(angles)
        return cls(values, unit or stated, axes and axes.lower())

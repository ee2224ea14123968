"""What a sinogram file holds, before anything is inferred from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

AngleUnit = Literal["degrees", "radians"]


class LazyArray(Protocol):
    """An array whose shape is known at once, and which is read only when sliced."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: Any) -> np.ndarray: ...


@dataclass(frozen=True)
class Exported:
    """The record of sinograms from `svct export`, with the noise levels from beside them."""

    record: dict[str, Any]
    pixel_size: float | None
    levels: LazyArray | None
    is_whole: bool
    """Whether it states the whole acquisition."""


@dataclass(frozen=True)
class Lengths:
    """What a file states of its scanner, in mm. A detector with no distance is at the axis."""

    detector: float | None = None
    """The width of one column of the data, at the detector."""
    source_to_axis: float | None = None
    source_to_detector: float | None = None
    diverges: bool = False
    """Whether it calls its beam a fan or a cone, with or without distances."""
    is_fan: bool = False
    """Whether it calls it a fan, so that each row is one."""
    aspect: float = 1.0
    """A row's height over a column's width."""
    off_middle: float = 0.0
    """How far the source's row is from the middle, either way, over the detector's height."""


@dataclass(frozen=True)
class RawScan:
    """A 2-D sinogram or a 3-D stack of them, with whatever the file says about it.

    `axes` has a letter for each axis of `data` (v views, s slices, d detectors), and is None
    where the format does not fix them. `flats` and `darks` are one frame (the axes of `data`
    without the views) or several (with frames in the place of the views). `notes` are one-line
    messages about how the file was read.
    """

    name: str
    data: LazyArray
    axes: str | None = None
    angles: np.ndarray | None = None
    angle_unit: AngleUnit | None = None
    flats: LazyArray | None = None
    darks: LazyArray | None = None
    notes: tuple[str, ...] = ()
    sigma_y: float | None = None
    files: tuple[Path, ...] = ()
    """Every file or Zarr folder that the values come from."""
    unknown_lists: tuple[str, ...] = ()
    """Arrays that are as long as an axis of `data`, and might be the angles."""
    exported: Exported | None = None
    """Set if svct wrote the file, whose record then gave the axes, angles and noise."""
    corrections: tuple[str, ...] = ()
    """As for `FileArray`, of the data, the angles, the flats and the darks."""
    lengths: Lengths = Lengths()
    view_axis: int | None = None
    """The axis of `data` that holds the views, where that is known and `axes` is not."""

    @property
    def whole_record(self) -> dict[str, Any] | None:
        """That of an export which states its whole acquisition."""
        return self.exported.record if self.exported and self.exported.is_whole else None

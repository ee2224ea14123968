"""What a scan's files state, before anything is inferred from the measurements."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np

from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.recipe import Recipe

AngleUnit = Literal["degrees", "radians"]


class LazyArray(Protocol):
    """An array whose shape is known at once, and which is read only when sliced."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: Any) -> np.ndarray: ...


@dataclass(frozen=True)
class Lengths:
    """What a file states of its scanner, in mm. A detector with no distance is at the axis."""

    detector: float | None = None
    """The width of one column of the data, at the detector."""
    source_to_axis: float | None = None
    source_to_detector: float | None = None
    diverges: bool = False
    """Whether the beam is a fan or a cone, with or without distances."""
    is_fan: bool = False
    """Whether each row is a fan of its own."""
    is_parallel: bool = False
    is_curved: bool = False
    """Whether the detector is an arc about the source, with its columns at equal angles."""
    aspect: float = 1.0
    """A row's height over a column's width."""
    source_row: float | None = None
    """The row of the data that is level with the source."""


@dataclass(frozen=True, eq=False)
class Series:
    """`count` frames in time. `read` gives one of them as (views, rows, columns)."""

    count: int
    read: Callable[[int], np.ndarray]
    axes: str
    """The order of the axes in the files."""
    sampled: Mapping[int, np.ndarray] = field(default_factory=dict)
    """The few frames that the estimates come from, by their numbers."""


@dataclass(frozen=True)
class RawScan:
    """A 2-D sinogram or a 3-D stack of them, with whatever its files say about it.

    `axes` has a letter for each axis of `data` (v views, s slices, d detector pixels), and is None
    where the format does not fix them. `flats` and `darks` are one frame (the axes of `data`
    without the views) or several (with frames in the place of the views). `notes` are one-line
    warnings about how the files were read.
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
    other_angles: dict[str, np.ndarray] = field(default_factory=dict)
    """Lists that might be the angles, by name. Beside `angles`, they contradict those."""
    lengths: Lengths = Lengths()
    view_axis: int | None = None
    """The axis of `data` that holds the views, where that is known and `axes` is not."""
    series: Series | None = None
    """In a series, `data` stands for one frame, and each view has its own flat and dark."""

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=tuple(dict.fromkeys(self.notes + notes)))

    def identity(self) -> str:
        """A hash for recipes: of the files' contents, and of all that was read from their names."""
        arrays = (self.data, self.flats, self.darks)
        lists = (self.angles, *self.other_angles.values())
        stated = {
            "shapes": [None if array is None else list(map(int, array.shape)) for array in arrays],
            "angles": [None if angles is None else angles.tolist() for angles in lists],
            "layout": [self.axes, self.view_axis, self.angle_unit],
            "lengths": asdict(self.lengths),
            "sigma_y": self.sigma_y,
        }
        return Recipe("scan", stated, {"files": fingerprint(self.files)}).id

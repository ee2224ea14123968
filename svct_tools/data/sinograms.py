"""Sinograms with their acquisition, from a store's attributes and the user's options."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array, follow, read_rows
from svct_tools.errors import SvctError
from svct_tools.seeds import stream_of
from svct_tools.store.metadata import Conversion, Positive, parsed
from svct_tools.store.store import Frame

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from svct_tools.physics.acquisition import Acquisition

TOO_THIN = "each ray also crosses slices that the result lacks; give more --slices"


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


def check_sigma_y(sigma_y: float) -> None:
    if not 0 <= sigma_y < math.inf:
        raise SvctError(f"--sigma-y must be a finite number from 0 up, not {sigma_y}.")


@dataclass(frozen=True)
class KeptLikeness:
    """How alike the slices are in all frames of a series. Unrelated ones have no anisotropy."""

    anisotropy: Positive | None
    constant: float


@dataclass(frozen=True)
class Prepared:
    """What `svct prepare` records beside the acquisition. The defaults suit simulated sinograms."""

    scale: float = 1.0
    """The image value that a prior sees as 1."""
    sign: int = 1
    """-1 if the object is negative."""
    field: int = 0
    """The width of a grid that holds the whole object, if that is wider than the detector."""
    pixel_size: float | None = None
    """In mm, if values are per mm."""
    bin: int = 1
    positions: tuple[float, ...] = ()
    """Each row's place along the axis, in pixels of the result."""
    views: tuple[int, ...] = ()
    """Each view's index in the scan's file."""
    stream: int | None = None
    likeness: KeptLikeness | None = None
    findings: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)


@dataclass(frozen=True)
class Sinograms:
    """`changes` has the options that override the store's attributes, which a recipe must name.
    As options, they are in the units of the scan's file.

    In a series, the acquisition and the counts are those of each frame. Rows and items are
    numbered through all frames, unless they are read from one `frame`.
    """

    array: Array
    acquisition: "Acquisition"
    prepared: Prepared
    changes: dict[str, Any]
    series: "Sinograms | None" = None
    """The series that these are a frame of."""

    @classmethod
    def of(
        cls,
        array: Array,
        sigma_y: float | None = None,
        angles: str | None = None,
        size: int | None = None,
        source: float | None = None,
        scale: float | None = None,
        units: Conversion | None = None,
    ) -> Self:
        from svct_tools.physics.acquisition import Acquisition

        views, detectors = array.shape[-2:]
        stored = {"size": detectors} | {k: v for k, v in array.attributes.items() if v is not None}
        given: dict[str, Any] = {"angles": angles and read_angles(angles), "size": size}
        given |= {"source": source, "units": units and list(units)}
        changes = {k: v for k, v in given.items() if v not in (None, stored.get(k))}
        attributes: dict[str, Any] = stored | changes
        if (count := len(attributes.get("angles") or range(views))) != views:
            raise SvctError(
                f"{array.path} has {views} views, but there are {count} angles. Check --angles."
            )
        acquisition = Acquisition.from_attributes(attributes, views, detectors)
        prepared = parsed(attributes, Prepared, array.path)
        unit = cls(array, acquisition, prepared, changes).unit_length
        if sigma_y is not None:  # It also evens out the noise, so any value is a change.
            check_sigma_y(sigma_y)
            changes["sigma_y"] = sigma_y
            acquisition = replace(
                acquisition, sigma_y=sigma_y / unit, smooth_share=0.0, photons=None
            )
        if scale is not None:  # The user states it for one of the file's pixels.
            changes["scale"] = scale
            prepared = replace(prepared, scale=scale * acquisition.unit_length(prepared.bin) / unit)
        return cls(array, acquisition, prepared, changes)

    @property
    def frames(self) -> Sequence[int]:
        """The numbers of a series' frames. It is empty if these are no series."""
        return self.array.frames

    def frame(self, index: int) -> Self:
        """The frame at this place in a series. Other sinograms are their own only frame."""
        return replace(self, array=self.array.frame(index), series=self) if self.frames else self

    @property
    def rows(self) -> int:
        """The number of detector rows."""
        return self.array.shape[-3]

    @property
    def count(self) -> int:
        """The number of slices in a result. Tilted rays need more rows than that to see them."""
        return self.acquisition.item_count(self.rows)

    @property
    def total(self) -> int:
        """The number of slices in all frames of a result."""
        return self.count * (len(self.frames) or 1)

    @property
    def views(self) -> int:
        return self.array.shape[-2]

    @property
    def size(self) -> int:
        """The width of the result."""
        return self.acquisition.geometry.size

    @property
    def sigma_y(self) -> float | None:
        return self.acquisition.sigma_y

    @property
    def measured(self) -> bool:
        """Whether they come from a scan's file, and not from `svct project`."""
        return bool(self.prepared.findings)

    @property
    def unit_length(self) -> float:
        """What stored measurements are multiplied by, to be in the units of the scan's file."""
        return self.acquisition.unit_length(self.prepared.pixel_size or self.prepared.bin)

    @property
    def row_positions(self) -> Sequence[float]:
        return self.prepared.positions or range(self.rows)

    @cached_property
    def positions(self) -> list[float]:
        """Each slice's place along the axis, in pixels of the result."""
        return [self.row_positions[row] for row in self.acquisition.level_rows(range(self.count))]

    @property
    def too_thin(self) -> bool:
        """Whether no measurement can be predicted from the result's slices alone."""
        from svct_tools.physics.blocks import predicting

        return not any(predicting(self.acquisition, self.count, 1))

    @cached_property
    def stream(self) -> int:
        """The number that gives these sinograms random numbers of their own."""
        return self.prepared.stream or stream_of(read_rows((self.series or self).array, [0]))

    @cached_property
    def noise(self) -> Array | None:
        """Each measurement's standard deviation, with inf where it is dead, unless all agree."""
        return self._stored_noise if any(self.uneven) else None

    @cached_property
    def uneven(self) -> list[bool]:
        """Whether the noise differs within each frame. Solvers take a quicker way where it is even.

        Every batch must agree on that, so all of a frame's rows count, and no other frame's.
        """
        levels, usual = self._stored_noise, self.sigma_y or 0.0

        def differs(row: int) -> bool:
            return bool(levels and abs(self._levels(levels, [row]) - usual).max() > 1e-5 * usual)

        starts = range(0, self.rows * (len(self.frames) or 1), self.rows)
        return [any(map(differs, range(start, start + self.rows))) for start in starts]

    @cached_property
    def _stored_noise(self) -> Array | None:
        if self.series and isinstance(self.array, Frame):
            return (whole := self.series._stored_noise) and whole.frame(self.array.index)
        if "noise" not in self.array.links or self.acquisition.photons:
            return None
        try:
            return follow(self.array, "noise", "--sigma-y")
        except SvctError:
            if "sigma_y" not in self.changes:
                raise
            warn(f"the noise levels of {self.array.path} are lost, so no pixel counts as dead.")
            return None

    def read(self, rows: Sequence[int]) -> "np.ndarray":
        return read_rows(self.array, rows)

    def read_with_noise(self, rows: Sequence[int]) -> tuple["np.ndarray", "np.ndarray | None"]:
        """The measurements, and the noise of each unless it is `sigma_y` for all."""
        y = self.read(rows)
        if self.noise and any(self.uneven[row // self.rows] for row in rows):
            return y, self._levels(self.noise, rows)
        return y, self.acquisition.noise_levels(y)

    def _levels(self, stored: Array, rows: Sequence[int]) -> "np.ndarray":
        """`--sigma-y` replaces the stored levels, but a dead measurement stays dead."""
        levels = read_rows(stored, rows, finite=False)
        if "sigma_y" in self.changes or not self.sigma_y:
            levels[levels < math.inf] = self.sigma_y or 0
        return levels

    def integrals(self, items: Sequence[int]) -> "Tensor":
        """The line integrals level with slices of a result, which bound the values to expect."""
        import torch

        level = self.acquisition.level_rows([item % self.count for item in items])
        rows = [
            item // self.count * self.rows + row for item, row in zip(items, level, strict=True)
        ]
        y = torch.from_numpy(self.read(rows))
        return self.acquisition.planar.operator().integrals(y)

"""Which detector rows make the chosen slices, and whether they are one cone beam."""

from dataclasses import dataclass, replace

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.cone import MAX_SPREAD, Cone
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.layout import ScanFrames, select
from svct_tools.scan.options import ScanOptions

MAX_SHIFT = 0.5
"""In slices. Rows are taken as fans if that puts no point of the chosen slices further off."""


@dataclass(frozen=True)
class Rows:
    """A slice is the mean of `height` of the file's `count` rows, and is named by the first."""

    slices: np.ndarray
    height: int
    count: int
    pitch: float
    """The distance between two of the file's rows, in pixels of the result."""
    source_row: float | None = None
    """The row that is level with the source, if the rows are one cone beam."""
    level: tuple[int, ...] = ()
    """In a cone beam, the slice that is level with the source, if the file has one."""

    @property
    def bins(self) -> np.ndarray:
        """All the slices that the file holds, in step with the chosen ones."""
        return np.arange(self.slices[0] % self.height, self.count - self.height + 1, self.height)

    def stored(
        self, acquisition: Acquisition, field: int, pivot: float
    ) -> tuple[Acquisition, np.ndarray]:
        """The acquisition with its rows, and the slices of the file that it has to hold.

        Where the rows are coupled, those are all that see the chosen slices on a grid `field`
        pixels wide. A tilted axis is then at `center` in the row `pivot`.
        """
        geometry, bins = acquisition.geometry, self.bins
        if self.source_row is None and not geometry.couples_rows:
            return acquisition, self.slices
        middle = pivot if self.source_row is None else self.source_row
        middle = float(middle - bins[0] - (self.height - 1) / 2) / self.height
        wanted = tuple(np.searchsorted(bins, self.slices).tolist())
        cone = Cone(middle, tuple(range(len(bins))), wanted, self.pitch * self.height)
        cone = cone.needed(replace(geometry, size=field))
        return replace(acquisition, cone=cone), bins[list(cone.rows)]


def choose_rows(
    frames: ScanFrames, source: float | None, options: ScanOptions
) -> tuple[Rows, Found]:
    """`source` is in pixels of the result, and None for a parallel beam."""
    bin, count, lengths = options.bin or 1, frames.size["s"], frames.raw.lengths
    chosen = select(options.slices, count, "--slices")
    rows = Rows(chosen, 1, count, lengths.aspect / bin)
    if len(chosen) >= bin and (np.diff(chosen) == 1).all():
        rows = replace(rows, slices=chosen[: len(chosen) // bin * bin : bin], height=bin)
    if source is None or count < 2 * bin:
        if options.cone or options.center_row is not None:
            option = "--cone" if options.cone else "--center-row"
            raise SvctError(f"{option} needs --source-to-axis, and {2 * bin} rows or more.")
        return rows, []
    stated = lengths.source_row if options.center_row is None else options.center_row
    middle = (count - 1) / 2 if stated is None else stated
    if not abs(middle - count / 2) * rows.pitch < source:
        raise SvctError(f"--center-row {middle:g} tilts the rays by over 45°. Give it in rows.")
    spread = min(frames.detectors / bin / 2 / source, MAX_SPREAD)

    def shifts(slices: np.ndarray, height: int) -> np.ndarray:
        """The most by which a fan misplaces a point of each of these slices."""
        return np.abs(slices + (height - 1) / 2 - middle) / bin * spread / (1 - spread)

    shift = shifts(rows.slices, rows.height).max()
    is_cone = shift > MAX_SHIFT and (options.center_row is not None or not lengths.is_fan)
    if not (is_cone if options.cone is None else options.cone):
        return rows, []
    if options.values == "deflections":
        raise SvctError("A cone beam is for line integrals. For deflections, give --no-cone.")
    if rows.height < bin:
        binned = np.minimum(chosen // bin, count // bin - 1) * bin
        rows = replace(rows, slices=np.array(list(dict.fromkeys(binned))), height=bin)
    off_plane = shifts(rows.bins, bin)
    has_level = off_plane.min() <= MAX_SHIFT / (1 - spread)
    level = (int(rows.bins[off_plane.argmin()]),) if has_level else ()
    text = (
        f"Cone: the source is taken to be level with row {middle:g}. As fans (--no-cone), the "
        f"rows would move points by up to {shift:.2g} pixels"
    )
    finding = Finding("cone", middle, text, "--center-row", stated is not None)
    return replace(rows, source_row=middle, level=level), [finding]

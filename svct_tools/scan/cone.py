"""Whether a stack's rows are fans of their own or one cone beam, and which of them that needs."""

from dataclasses import dataclass

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.physics.cone import WIDEST_SPREAD, Cone, spread_of
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.findings import Notes
from svct_tools.scan.layout import slices_of
from svct_tools.scan.options import ScanOptions

MOST_SHIFT = 0.5
"""In pixels. Rows are taken as fans if that puts no point of the chosen slices further off."""
_OFF_MIDDLE = 2
"""In rows. A file that puts the source further from the middle gets a warning."""
UNTESTED = (
    "No row that is level with the source shows the object. So the geometry is not tested, and "
    "the noise leaves out any contradiction between views. Check the image by --method fbp."
)
UNSTATED = (
    "The rows are taken as fans, which blurs the outer slices. For a cone beam, state the "
    "scanner's --source-to-axis and --source-to-detector."
)


@dataclass(frozen=True)
class Rows:
    """The file's rows, in the bins that a cone numbers. Bin 0 begins at the row `offset`."""

    cone: Cone
    offset: int
    bin: int
    spread: float

    def first(self, index: int) -> int:
        return self.offset + index * self.bin

    @property
    def slices(self) -> np.ndarray:
        return np.array([self.first(index) for index in self.cone.slices])

    @property
    def level(self) -> tuple[int, ...]:
        """The first row of the bin that is nearest to the source's plane, if that is a fan."""
        index = min(self.cone.rows, key=lambda index: abs(index - self.cone.middle))
        height = max(abs(index - self.cone.middle) - 0.5, 0)
        return (self.first(index),) if _shift(height, self.spread) <= MOST_SHIFT else ()

    def needed(self, geometry: Geometry, field: int) -> Cone:
        """With only the rows that see the chosen slices, on a grid `field` pixels wide."""
        spread = min(spread_of(geometry) * field / geometry.size, WIDEST_SPREAD)
        return self.cone.only(self.cone.slices, spread)


def find_rows(
    raw: RawScan, options: ScanOptions, size: dict[str, int], source: float | None, notes: Notes
) -> Rows | None:
    """None for fans or a parallel beam. `source` is in binned detectors."""
    bin, (chosen, rows_a_slice) = options.bin or 1, slices_of(options, size)
    if source is None or size["s"] < 2 * bin:
        if options.cone or options.center_row is not None:
            option = "--cone" if options.cone else "--center-row"
            raise SvctError(f"{option} needs --source-to-axis, and {2 * bin} rows or more.")
        return None
    middle = _middle(raw, options, size["s"], notes)
    if options.cone is False or middle is None:
        return None
    if options.center_row is not None and not abs(middle - size["s"] / 2) < source * bin:
        raise SvctError(f"--center-row {middle:g} tilts the rays by over 45°. Give it in rows.")
    spread = min(size["d"] / bin / 2 / source, WIDEST_SPREAD)
    shift = _shift(np.abs(chosen + (rows_a_slice - 1) / 2 - middle).max() / bin, spread)
    if shift <= MOST_SHIFT and not options.cone:
        return None
    if options.values == "deflections":
        raise SvctError("A cone beam is for line integrals. For deflections, give --no-cone.")
    text = (
        f"Cone: the source is taken to be level with row {middle:g}. As fans (--no-cone), the "
        f"rows would move points by up to {shift:.2g} pixels"
    )
    notes.add("cone", middle, text, "--center-row", given=options.center_row is not None)
    notes.correct("cone", True)
    offset = int(chosen[0]) % rows_a_slice
    count = (size["s"] - offset) // bin
    slices = dict.fromkeys(np.clip((chosen - offset) // bin, 0, count - 1).tolist())
    cone = Cone((middle - offset - (bin - 1) / 2) / bin, tuple(range(count)), tuple(slices))
    return Rows(cone, offset, bin, spread)


def _shift(height: float, spread: float) -> float:
    """The most by which a fan at this height misplaces a point."""
    return height * spread / (1 - spread)


def _middle(raw: RawScan, options: ScanOptions, rows: int, notes: Notes) -> float | None:
    """The row that is level with the source, or None for separate fans."""
    if options.center_row is not None:
        return options.center_row
    record, middle = raw.whole_record, (rows - 1) / 2
    if record is None or not record.get("cone"):
        if options.cone is not False and (off := raw.lengths.off_middle * rows) > _OFF_MIDDLE:
            notes.warn(
                f"{raw.name} puts the source {off:.3g} rows from the middle, and svct cannot tell "
                f"which way. Give --center-row {middle - off:.1f} or {middle + off:.1f}."
            )
        return middle if options.cone or not (record or raw.lengths.is_fan) else None
    cone = Cone.from_attribute(record["cone"])
    if cone.rows != tuple(range(cone.rows[0], cone.rows[0] + rows)) and options.cone is not False:
        raise SvctError(
            f"{raw.name} holds rows of a cone beam with gaps between them. Reconstruct the store "
            "or the scan that it was exported from."
        )
    return cone.middle - cone.rows[0]

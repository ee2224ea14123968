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


@dataclass(frozen=True)
class Rows:
    """The file's rows, in the bins that a cone numbers. Bin 0 begins at the row `offset`."""

    cone: Cone
    offset: int
    bin: int

    def first(self, index: int) -> int:
        return self.offset + index * self.bin

    @property
    def slices(self) -> np.ndarray:
        return np.array([self.first(index) for index in self.cone.slices])

    @property
    def level(self) -> int:
        """The first row of the bin that is nearest to the source's plane."""
        return self.first(min(self.cone.rows, key=lambda index: abs(index - self.cone.middle)))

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
        if options.cone:
            raise SvctError(f"--cone needs --source-to-axis, and {2 * bin} rows or more.")
        return None
    middle = _middle(raw, options, size["s"])
    if options.cone is False or middle is None:
        return None
    spread = min(size["d"] / bin / 2 / source, WIDEST_SPREAD)
    height = np.abs(chosen + (rows_a_slice - 1) / 2 - middle).max() / bin
    shift = height * spread / (1 - spread)
    if shift <= MOST_SHIFT and not options.cone:
        return None
    if options.values == "deflections":
        raise SvctError("A cone beam is for line integrals. For deflections, give --no-cone.")
    text = (
        f"Cone: the source is level with row {middle:g}, and taking rows as fans (--no-cone) "
        f"would move points by up to {shift:.2g} pixels"
    )
    notes.add("cone", middle, text, "--center-row", given=options.center_row is not None)
    notes.correct("cone", True)
    offset = int(chosen[0]) % rows_a_slice
    count = (size["s"] - offset) // bin
    slices = np.minimum((chosen - offset) // bin, count - 1).tolist()
    cone = Cone((middle - offset - (bin - 1) / 2) / bin, tuple(range(count)), tuple(slices))
    return Rows(cone, offset, bin)


def _middle(raw: RawScan, options: ScanOptions, rows: int) -> float | None:
    """The row that is level with the source, or None for an export of separate fans."""
    if options.center_row is not None:
        if not abs(options.center_row) < np.inf:
            raise SvctError(f"--center-row must be a finite number, not {options.center_row}.")
        return options.center_row
    record = raw.whole_record
    if record is None or not record.get("cone"):
        return (rows - 1) / 2 if record is None or options.cone else None
    cone = Cone.from_attribute(record["cone"])
    if cone.rows != tuple(range(cone.rows[0], cone.rows[0] + rows)) and options.cone is not False:
        raise SvctError(
            f"{raw.name} holds rows of a cone beam with gaps between them. Reconstruct the store "
            "or the scan that it was exported from."
        )
    return cone.middle - cone.rows[0]

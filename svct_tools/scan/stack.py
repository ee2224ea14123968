"""The slices of a scan: the file's rows, corrected and binned, and read one at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from svct_tools.scan.agreement import Views
from svct_tools.scan.corrections.normalise import normalise
from svct_tools.scan.corrections.row import CleanRow, Corrections, correct, mean_row
from svct_tools.scan.corrections.steady import Steady, find_steady
from svct_tools.scan.layout import ScanFrames
from svct_tools.scan.measures import peak, shifted
from svct_tools.scan.rows import Rows

_LEVEL_SHOWS = 0.25
"""Of the probes' peak. A level row with less misses the object."""


@dataclass(frozen=True)
class Alignment:
    """How the views lie against an upright and steady axis, in the file's own pixels.

    Each view has drifted `across` the axis and `along` it. The axis is at the column `center` in
    the row `pivot`, and moves by `slope` columns a row.
    """

    across: np.ndarray | float = 0.0
    along: np.ndarray | float = 0.0
    center: float | None = None
    slope: float = 0.0
    pivot: float = 0.0


@dataclass(frozen=True)
class Stack:
    """For a series, it is the mean of the sampled frames, and `at` gives any one frame."""

    frames: ScanFrames
    rows: Rows
    corrections: Corrections
    bin: int
    probed: tuple[int, ...]
    alignment: Alignment = Alignment()
    gains: np.ndarray | float = 1.0
    steady: Callable[[int], Steady] | None = None
    """In one frame of a series, what each of the file's rows shares with the other frames."""

    @property
    def tilt(self) -> float:
        """The angle between the axis and the detector's columns."""
        return float(np.arctan(self.alignment.slope / self.frames.raw.lengths.aspect))

    def row(self, index: int) -> CleanRow | None:
        """One of the file's rows, corrected."""
        if index not in (latest := self._latest):
            if len(latest) > len(self.probed):
                del latest[next(iter(latest))]
            latest[index] = self._corrected(index)
        return latest[index]

    @cached_property
    def _latest(self) -> dict[int, CleanRow | None]:
        """A cached method would refer to its stack, and keep old frames of a series in memory."""
        return {}

    def _corrected(self, index: int) -> CleanRow | None:
        at = self.alignment
        axis = None if at.center is None else at.center + at.slope * (index - at.pivot)
        if self.frames.raw.series and not self.steady:
            live = [row for each in self.instants if (row := each.row(index))]
            return mean_row(live) if live else None
        steady = self.steady(index) if self.steady else None
        return correct(self.frames.row(index), self.corrections, axis, steady)

    def at(self, time: int) -> "Stack":
        return replace(self, frames=self.frames.at(time), steady=self._steady)

    @cached_property
    def instants(self) -> list["Stack"]:
        """The sampled frames of a series, or else the stack itself."""
        series = self.frames.raw.series
        return [self.at(time) for time in series.sampled] if series else [self]

    @cached_property
    def _steady(self) -> Callable[[int], Steady]:
        @cache
        def of_row(index: int) -> Steady:
            frames = [each.frames.row(index) for each in self.instants]
            steady = find_steady(frames, self.corrections.values)
            mean = correct(self.frames.row(index), self.corrections, None, steady)
            return replace(steady, air=mean.air) if mean else steady

        return of_row

    def masses(self, index: int) -> np.ndarray:
        """Each view's sum in one row, without the slow corrections."""
        return np.nansum(normalise(self.frames.row(index), self.corrections.values)[0], axis=1)

    def slice(self, first: int) -> CleanRow | None:
        """The slice that begins at this row, or None if it has no usable measurement."""
        rows = [
            self.row(i) for i in range(first, first + self.rows.height) if 0 <= i < self.rows.count
        ]
        live = [row for row in rows if row is not None]
        return _binned(live, self.bin) if live else None

    def _straightened(self, first: int) -> CleanRow | None:
        """The slice as an upright and steady detector would see it. Only estimates need this."""
        at, height, own = self.alignment, self.rows.height, self.slice(first)
        if own is None or not (at.slope or np.any(at.across) or np.any(at.along)):
            return own
        columns = (np.arange(own.sinogram.shape[1]) + 0.5) * self.bin - 0.5 - (at.center or 0)
        tilt = at.slope / self.frames.raw.lengths.aspect**2 * columns
        heights = (np.reshape(at.along, (-1, 1)) - tilt) / height
        heights = heights.clip(-(first // height), (self.rows.count - first) // height - 1)
        sinogram = np.zeros_like(own.sinogram)
        for step in range(int(np.floor(heights.min())), int(np.ceil(heights.max())) + 1):
            if (weights := (1 - np.abs(heights - step)).clip(min=0)).any():
                sinogram += weights * (self.slice(first + step * height) or own).sinogram
        across = at.across + at.slope * (first + (height - 1) / 2 - at.pivot)
        return replace(own, sinogram=shifted(sinogram, across / self.bin))

    @cached_property
    def probes(self) -> dict[int, CleanRow]:
        """The probed slices, straightened, without any that are blank."""
        found = {first: self._straightened(first) for first in self.probed}
        return {first: row for first, row in found.items() if row and peak(row.sinogram) > 0}

    @cached_property
    def planar(self) -> dict[int, CleanRow]:
        """The slices whose views must agree. Rays that rise or fall cross several slices."""
        if self.rows.source_row is None or not self.probes:
            return self.probes
        least = _LEVEL_SHOWS * max(peak(row.sinogram) for row in self.probes.values())
        found = {first: self._straightened(first) for first in self.rows.level}
        return {first: row for first, row in found.items() if row and peak(row.sinogram) > least}

    def views(self, *rows: CleanRow) -> Views:
        """The line integrals of these slices' sum, which has less noise than each of them."""
        sinogram, usable = sum(row.sinogram for row in rows), [row.usable for row in rows]
        sinogram = sinogram / np.reshape(self.gains, (-1, 1))
        shared = np.all(usable, axis=0)
        if self.corrections.values == "deflections":
            # Noise would add up to a slope across the detector.
            level = sinogram - np.mean(sinogram, axis=1, keepdims=True)
            sinogram = level.cumsum(axis=1) - level / 2
        return Views(np.asarray(sinogram), np.flatnonzero(shared if shared.any() else usable[0]))

    @cached_property
    def each(self) -> list[Views]:
        return [self.views(probe) for probe in self.probes.values()]

    @cached_property
    def total(self) -> Views:
        return self.views(*(self.planar or self.probes).values())


def _binned(rows: list[CleanRow], bin: int) -> CleanRow:
    """Pixels left over at the end are dropped. A bin is dead if all of it is, or a whole row."""
    if bin == len(rows) == 1:
        return rows[0]

    def mean(name: str) -> np.ndarray:
        whole = np.mean([getattr(row, name) for row in rows], axis=0)
        whole = whole[..., : whole.shape[-1] // bin * bin]
        return whole.reshape(*whole.shape[:-1], -1, bin).mean(axis=-1)

    lost = np.any([row.dead.all(axis=1) for row in rows], axis=0)[:, None]
    masks = {"dead": (mean("dead") == 1) | lost, "starved": mean("starved") > 0}
    return replace(rows[0], sinogram=mean("sinogram"), beam=mean("beam"), **masks)

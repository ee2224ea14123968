"""The slices that are reconstructed: the file's rows, aligned, straightened and binned."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.scan.alignment import Alignment
from svct_tools.scan.misfit import Views
from svct_tools.scan.slices import Slice, SliceReader

_LEVEL_SHOWS = 0.25
"""Of the probes' peak. A level row with less misses the object."""
_STEEPEST_CURVE = 1000


@dataclass(frozen=True)
class Stack:
    """A slice is the mean of `rows_a_slice` rows, and is named by the first of them."""

    reader: SliceReader
    probed: tuple[int, ...]
    """The slices that shared estimates come from."""
    rows_a_slice: int = 1
    alignment: Alignment | None = None
    hardening: tuple[float, ...] = ()
    level: tuple[int, ...] | None = None
    """In a cone beam, the slice that is level with the source, if the file has one."""

    @cached_property
    def row(self) -> Callable[[int], Slice | None]:
        """One of the file's, as it lies there."""
        spanned = self.alignment.rows_spanned(self.reader.size["d"]) if self.alignment else 0
        return lru_cache(max(spanned, len(self.probed)))(self.reader.read)

    def read(self, index: int) -> Slice | None:
        rows = [self._straight(row) for row in range(index, index + self.rows_a_slice)]
        live = [found for found in rows if found is not None]
        return _binned(live, self.reader.options.bin or 1) if live else None

    def _straight(self, row: int) -> Slice | None:
        if self.alignment:
            found = self.alignment.read(self.row, row, self.reader.size["s"])
        else:
            found = self.row(row)
        if found is None or not self.hardening:
            return found
        return replace(found, sinogram=self._curve(found.sinogram))

    @property
    def _curve(self) -> np.polynomial.Polynomial:
        return np.polynomial.Polynomial([0, 1, *self.hardening])

    def check_hardening(self) -> None:
        rows = filter(None, map(self.row, self.probed if self.hardening else ()))
        most = max((float(row.sinogram.max()) for row in rows), default=0.0)
        slopes = self._curve.deriv()(np.linspace(0, most))
        if not 0 < slopes.min() <= slopes.max() < _STEEPEST_CURVE:
            raise SvctError(
                f"The curve of --hardening must rise, and gently, over the readings of 0 to "
                f"{most:.3g}. Its slope there is {slopes.min():.3g} to {slopes.max():.3g}."
            )

    @cached_property
    def probes(self) -> dict[int, Slice]:
        """Those of `probed` that show an object."""
        found = {index: self.read(index) for index in self.probed}
        return {i: probe for i, probe in found.items() if probe and Views(probe.sinogram).peak > 0}

    @cached_property
    def outlines(self) -> list[Slice]:
        return [self.reader.outline(probe) for probe in self.probes.values()]

    @cached_property
    def usable(self) -> np.ndarray:
        """A mask of the views that all probes have."""
        masks = [probe.usable for probe in self.probes.values()]
        return shared if (shared := np.all(masks, axis=0)).any() else masks[0]

    @cached_property
    def planar(self) -> dict[int, Slice]:
        """Those whose views must agree. In a cone, the other rows' views cross different slices."""
        if self.level is None:
            return self.probes
        least = _LEVEL_SHOWS * max(Views(probe.sinogram).peak for probe in self.probes.values())
        found = {index: self.read(index) for index in self.level}
        return {i: row for i, row in found.items() if row and Views(row.sinogram).peak > least}

    def views_of(self, *slices: Slice) -> Views:
        """A sum of slices is the sinogram of their sum, with less noise."""
        outlines = map(self.reader.outline, slices)
        return Views(np.sum([outline.sinogram[self.usable] for outline in outlines], axis=0))

    @cached_property
    def total(self) -> Views:
        return self.views_of(*(self.planar or self.probes).values())


def _binned(rows: list[Slice], bin: int) -> Slice:
    """Detectors left over at the far end are dropped. A bin is dead only if all of it is."""
    if bin == len(rows) == 1:
        return rows[0]

    def mean(values: list[np.ndarray]) -> np.ndarray:
        whole = np.mean(values, axis=0)[..., : values[0].shape[-1] // bin * bin]
        return whole.reshape(*whole.shape[:-1], -1, bin).mean(axis=-1)

    sinogram, dead, beam = (
        mean([getattr(row, name) for row in rows]) for name in ("sinogram", "dead", "beam")
    )
    return replace(rows[0], sinogram=sinogram, dead=dead == 1, beam=beam, levels=None)

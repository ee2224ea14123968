"""One slice's way from the file to clean line integrals."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.physics.responses import RESPONSES
from svct_tools.scan.background import air_level, find_background, is_object
from svct_tools.scan.dead import (
    blank_views,
    fill,
    mean_frame,
    saturated,
    stuck_detectors,
    wild_detectors,
    zingers,
)
from svct_tools.scan.layout import read_plane
from svct_tools.scan.measures import EXTREMES
from svct_tools.scan.options import ScanOptions, Values
from svct_tools.scan.stripes import find_stripes
from svct_tools.scan.values import line_integrals, open_beam

_SHADE_SMOOTHING = 3
"""In detectors, so that a reading's own noise does not set its noise level."""


@dataclass(frozen=True)
class Slice:
    """Line integrals (views, detectors), interpolated where `dead`, and what was done to them."""

    sinogram: np.ndarray
    dead: np.ndarray
    beam: np.ndarray
    """(detectors,) the open beam, in counts; ones for other values."""
    stripes: np.ndarray
    """(detectors,) subtracted."""
    background: np.ndarray
    """(views,) subtracted."""
    levels: np.ndarray | None = None
    """The noise of each reading, if the file states it."""
    corrections: frozenset[str] = frozenset()
    """As for `Notes`."""

    @property
    def usable(self) -> np.ndarray:
        """A mask of the views that were not lost for the most part."""
        live = (~self.dead).sum(axis=1)
        return live > live.max() / 2

    @property
    def shade(self) -> np.ndarray:
        """How dark each entry is: for counts, −ln(counts / typical open beam), lightly smoothed."""
        lit = self.beam > 0
        beam = np.where(lit, self.beam / np.median(self.beam[lit]), 1.0)
        return ndimage.uniform_filter1d(self.sinogram, _SHADE_SMOOTHING) - np.log(beam)


@dataclass(frozen=True)
class SliceReader:
    """Reads the `views` of a slice, in that order, and corrects that slice's own faults."""

    raw: RawScan
    axes: str
    views: np.ndarray
    values: Values
    options: ScanOptions

    @property
    def size(self) -> dict[str, int]:
        """The file's views, slices and detectors, by their letters."""
        return {"s": 1} | dict(zip(self.axes, self.raw.data.shape, strict=True))

    def masses(self, index: int) -> np.ndarray:
        """Each view's sum in one row."""
        readings = read_plane(self.raw.data, self.axes, index)[self.views]
        sinogram = np.nan_to_num(self._line_integrals(readings, index)[0])
        return sinogram.sum(axis=1)

    def read(self, index: int) -> Slice | None:
        """Slice `index` of the file, or None if it holds no usable reading."""
        readings = read_plane(self.raw.data, self.axes, index)[self.views]
        sinogram, beam, struck = self._line_integrals(readings, index)
        dead = ~np.isfinite(sinogram)
        levels = self._recorded_levels(index)
        if levels is not None:
            dead |= ~np.isfinite(levels)
        if self.options.dead is None:
            dead |= stuck_detectors(readings)
        else:
            dead[:, self._listed_dead(readings.shape[1])] = True
        if dead.all():
            return None
        # A round object's deflections have a peak at its edge in every view, as a fault has.
        has_integrals = self.values != "deflections"
        corrections = {"zingers"} if struck else set()
        if self.options.dead is None and has_integrals:
            dead |= wild_detectors(fill(sinogram, dead))
            bright = saturated(readings) & ~dead & (self.values == "counts")
            bright |= zingers(fill(sinogram, dead | bright), counted=self.values != "integrals")
            blank = blank_views(fill(sinogram, dead | bright))[:, None]
            dead |= bright | blank
            corrections |= {"zingers"} if bright.any() else set()
            corrections |= {"blank-views"} if blank.any() else set()
        sinogram = fill(sinogram, dead)

        background, stripes = (np.zeros(size) for size in sinogram.shape)
        if has_integrals and not self.options.keep_stripes:
            stripes = find_stripes(sinogram)
            background = find_background(sinogram - stripes)
            if self.options.hardening and not background.any():
                background += air_level(sinogram - stripes)
            if is_object(sinogram - stripes, background, beam_known=self._knows_open_beam):
                background = np.zeros_like(background)
                corrections.add("no-air")
            sinogram = fill(sinogram - stripes - background[:, None], dead)
        return Slice(sinogram, dead, beam, stripes, background, levels, frozenset(corrections))

    @property
    def _knows_open_beam(self) -> bool:
        flats = self.values == "counts" and self.raw.flats is not None
        return flats or self.values == "transmission"

    def _recorded_levels(self, index: int) -> np.ndarray | None:
        """They follow the record's `sigma_y`, which may have been edited."""
        exported = self.raw.exported
        if exported is None or exported.levels is None:
            return None
        levels = read_plane(exported.levels, self.axes, index)[self.views]
        return levels * ((self.raw.sigma_y or 0) / exported.record["noise_file"]["typical"])

    def outline(self, found: Slice) -> Slice:
        """As line integrals, from which the geometry and the scale are estimated."""
        if self.values != "deflections":
            return found
        import torch

        from svct_tools.physics.deflections import integrate

        # Noise would add up to a slope across the detector.
        level = found.sinogram - found.sinogram.mean(axis=1, keepdims=True)
        return replace(found, sinogram=integrate(torch.from_numpy(level)).numpy())

    def _line_integrals(
        self, readings: np.ndarray, index: int
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """Also the open beam, and whether the flats or darks had zingers."""
        beam, struck = np.ones(readings.shape[1]), False
        if self.values in RESPONSES:
            return readings, beam, struck
        if self.values == "counts":
            flats, darks = self.raw.flats, self.raw.darks
            level = float(np.quantile(np.nan_to_num(readings), EXTREMES[1]))
            dark = np.zeros_like(beam)
            if darks is not None:
                dark, struck = mean_frame(read_plane(darks, self.axes, index), level)
            readings = readings - dark
            if flats is None:
                beam *= open_beam(readings)
            else:
                flat, also = mean_frame(read_plane(flats, self.axes, index), level)
                beam, struck = flat - dark, struck or also
        return line_integrals(readings, beam), beam, struck

    def _listed_dead(self, detectors: int) -> list[int]:
        listed = list(self.options.dead or ())
        if any(not 0 <= detector < detectors for detector in listed):
            raise SvctError(f"--dead is out of range: the detectors run from 0 to {detectors - 1}.")
        return listed

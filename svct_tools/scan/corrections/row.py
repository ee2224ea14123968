"""One detector row's way from the file to clean line integrals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.scan.corrections.air import ends_are_level, find_air
from svct_tools.scan.corrections.mask import fill, find_dead
from svct_tools.scan.corrections.normalise import normalise
from svct_tools.scan.corrections.phase import ends_in_air
from svct_tools.scan.corrections.steady import Steady
from svct_tools.scan.corrections.stripes import find_stripes
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.layout import RawRow
from svct_tools.scan.options import ScanOptions, Values

_SHADE_SMOOTHING = 3
"""In pixels, so that a measurement's own noise does not set its noise level."""
_MAX_MASKED = 0.04
"""Of the detector. A view that has lost this much more than the others would mislead estimates."""
_MAX_LISTED = 8
_MAX_DEAD = 0.1
"""A larger share of dead measurements points to misread values rather than to a bad detector."""


@dataclass(frozen=True)
class Corrections:
    """What all rows share. `hardening` has a, b, ... of the curve y + a y² + b y³ + ..."""

    values: Values
    options: ScanOptions
    hardening: Sequence[float] = ()


@dataclass(frozen=True)
class CleanRow:
    """Line integrals (views, pixels), and what was done to them.

    They are interpolated where `dead`, and only a lower bound where `starved` of photons. `beam`
    is the open beam in counts, or ones. `stripes` (pixels,) and `air` (views,) were subtracted.
    """

    sinogram: np.ndarray
    dead: np.ndarray
    starved: np.ndarray
    beam: np.ndarray
    stripes: np.ndarray
    air: np.ndarray

    @classmethod
    def of(cls, sinogram: np.ndarray, dead: np.ndarray) -> "CleanRow":
        """Line integrals that need no correction."""
        views, pixels = sinogram.shape
        nothing = np.zeros_like(dead), np.ones(pixels), np.zeros(pixels), np.zeros(views)
        return cls(sinogram, dead, *nothing)

    @property
    def usable(self) -> np.ndarray:
        """A mask of the views that are about as complete as most."""
        lost = self.dead.mean(axis=1)
        return lost <= np.median(lost[lost < 1] if (lost < 1).any() else lost) + _MAX_MASKED

    @property
    def shade(self) -> np.ndarray:
        """How dark each measurement is: for counts, −ln(counts / typical open beam), smoothed."""
        lit = self.beam > 0
        beam = np.where(lit, self.beam / np.median(self.beam[lit]), 1.0)
        return ndimage.uniform_filter1d(self.sinogram, _SHADE_SMOOTHING) - np.log(beam)


def correct(
    raw: RawRow, settings: Corrections, axis: float | None, steady: Steady | None = None
) -> CleanRow | None:
    """The row, or None if it has no usable measurement. `axis` is that of rotation, if known.

    A frame of a series has `steady`. Its views are different cameras, which share no stripes.
    """
    values, options = settings.values, settings.options
    sinogram, beam, starved = normalise(raw, values, steady.levels if steady else None)
    dead = find_dead(
        sinogram, raw.values, starved, values, options, axis, steady.stuck if steady else None
    )
    if dead.all():
        return None
    sinogram = fill(sinogram, dead)
    air, stripes = np.full(len(sinogram), options.air or 0.0), np.zeros(sinogram.shape[1])
    if values != "deflections" and not options.keep_stripes:
        stripes = stripes if steady else find_stripes(sinogram, axis)
        if options.air is None and values != "phase":
            beam_known = values == "transmission" or (values == "counts" and raw.flats is not None)
            air = steady.air if steady else air
            rest = sinogram - stripes - air[:, None]
            air = air + find_air(rest, beam_known, however_faint=bool(options.hardening))
    sinogram = fill(sinogram - stripes - air[:, None], dead)
    sinogram = np.polynomial.polynomial.polyval(sinogram, [0, 1, *settings.hardening])
    return CleanRow(sinogram, dead, starved & ~dead, beam, stripes, air)


def mean_row(rows: Sequence[CleanRow]) -> CleanRow:
    """The mean over time. A measurement is dead or starved in it if it is so in most frames."""
    means = {name: np.mean([vars(row)[name] for row in rows], axis=0) for name in vars(rows[0])}
    return CleanRow(**means | {name: means[name] > 1 / 2 for name in ("dead", "starved")})


def describe_corrections(rows: list[CleanRow], settings: Corrections, raw: RawScan) -> Found:
    """What was done to these few rows of the scan."""
    values, options, first = settings.values, settings.options, settings.options.first_column
    text = {"integrals": "line integrals", "transmission": "transmission, 1 in air"}.get(values)
    if values == "phase":
        text = "phase, less each camera's constant and tilt in every row"
    elif values == "counts" and raw.flats is not None:
        text = "counts, corrected by the flats" + ("" if raw.darks is None else " and darks")
    elif values == "counts":
        beam = np.mean([np.nanmax(row.beam) for row in rows])
        text = f"counts with no flats; the detector's edges give an open beam of {beam:.4g}"
    given = options.values is not None or raw.flats is not None
    found: Found = [Finding("values", values, f"Values: {text or values}", "--values", given)]
    if (
        values == "counts"
        and raw.flats is None
        and not all(ends_are_level(row.sinogram) for row in rows)
    ):
        found.append(
            "The object may be wider than the detector, whose edges then miss the open beam. "
            "Give --flats, or divide by the open beam and give --values transmission."
        )
    if values == "phase" and not all(ends_in_air(row.sinogram) for row in rows):
        found.append(
            "The flow reaches an end of the detector, so a part of it is taken for the constant "
            "and the tilt. Remove those with a reference image, and give --values integrals."
        )

    columns = [row.dead.all(axis=0) for row in rows]
    dead = (first + np.flatnonzero(np.any(columns, axis=0))).tolist()
    text = ", ".join(map(str, dead[:_MAX_LISTED])) or "none"
    if len(dead) > _MAX_LISTED:
        text += f" and {len(dead) - _MAX_LISTED} more"
    if others := sum(row.dead[:, ~whole].sum() for row, whole in zip(rows, columns, strict=True)):
        text += f"; other unusable measurements: {others}"
    found.append(Finding("dead", dead, f"Dead pixels: {text}", "--dead", options.dead is not None))
    if (lost := np.mean([row.dead for row in rows])) > _MAX_DEAD:
        found.append(f"{lost:.0%} of the measurements are left out as dead or masked.")
    if starved := np.mean([row.starved for row in rows]):
        found.append(
            f"{starved:.2%} of the measurements counted nothing, so the densest parts are denser "
            "than the image shows."
        )

    keep = bool(options.keep_stripes)
    stripes, nothing = np.abs([row.stripes for row in rows]).max(), "kept" if keep else "none found"
    text = f"removed, up to {stripes:.2g}" if stripes else nothing
    if not raw.series:
        found.append(Finding("stripes", float(stripes), f"Stripes: {text}", "--keep-stripes", keep))
    air, given = np.concatenate([row.air for row in rows]), keep or options.air is not None
    span = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (air.min(), air.max())))
    text = "Offset in air: " + (f"removed, {span}" if air.any() else nothing)
    return [*found, Finding("background", float(air.mean()), text, "--air", given)]

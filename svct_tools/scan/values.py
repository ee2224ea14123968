"""Counts or line integrals, and the way from the first to the second."""

import numpy as np

from svct_tools.scan.findings import Notes
from svct_tools.scan.measures import EXTREMES, end_blocks, spread

_END = 0.03
"""The fraction of the detector, at either end, that is taken to see past the object."""
_MIN_LIVE_DETECTORS = 4
"""Two for either end."""
_LOWEST_COUNTS = -0.1
"""Of the open beam. Subtracting darks takes counts a little below zero, but no further."""
_CLEAR_CONTRAST = 0.1
"""Of the readings' deviation. Ends closer to the mean are neither brighter nor darker."""
_LEVEL_SLOPE = 0.05
"""Of the profile's range. An end that changes by more between two blocks is in the object."""


def looks_like_counts(readings: np.ndarray, notes: Notes) -> bool:
    """An object darkens the middle of the detector in counts, and brightens it in integrals."""
    profile = np.ma.median(np.ma.masked_invalid(readings), axis=0).compressed()
    if profile.size < _MIN_LIVE_DETECTORS:
        return False
    ends = float(np.median(end_blocks(profile[None], _END), axis=2).mean())
    low, high = np.nanquantile(readings, EXTREMES)
    if ends <= 0 or low < _LOWEST_COUNTS * ends:
        return False
    typical = np.clip(readings[np.isfinite(readings)], low, high)
    contrast = ends - typical.mean()
    if abs(contrast) < _CLEAR_CONTRAST * typical.std():
        notes.warn("The data does not show whether it is counts or line integrals. Give --values.")
    return bool(contrast > 0)


def open_beam(counts: np.ndarray) -> float:
    """The counts with nothing in the way, from the ends of the detector."""
    sides = [side[side > 0] for side in end_blocks(counts, _END).swapaxes(0, 1)]
    sides = [side for side in sides if side.size] or [counts[counts > 0]]
    if sides[0].size == 0:
        return np.nan
    levels = [float(np.median(side)) for side in sides]
    noise = min(spread(side - level) for side, level in zip(sides, levels, strict=True))
    # Where the object shades one end, the other is the better witness.
    return max(levels) if np.ptp(levels) > noise else float(np.mean(levels))


def ends_are_level(sinogram: np.ndarray) -> bool:
    """Whether an end of the detector looks like air, whatever the zero of the line integrals."""
    outer, inner = (np.median(end_blocks(sinogram, _END, depth), axis=(0, 2)) for depth in (0, 1))
    return bool(np.abs(inner - outer).min() < _LEVEL_SLOPE * np.ptp(np.median(sinogram, axis=0)))


def line_integrals(counts: np.ndarray, beam: np.ndarray) -> np.ndarray:
    """−ln(counts / beam), both already less the darks. NaN where either is not positive."""
    usable = (counts > 0) & (beam > 0)
    return -np.log(np.divide(counts, beam, out=np.full(counts.shape, np.nan), where=usable))

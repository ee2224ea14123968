"""Counts or line integrals, and the way from the first to the second."""

import numpy as np
from scipy import ndimage

from svct_tools.scan.findings import Notes
from svct_tools.scan.measures import EXTREMES, end_blocks, roughness, spread, white_noise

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
_FEWEST_SUMS = 5
_STEADY, _UNSTEADY = 2, 3
"""The views' sums scatter by less than the first of these times their noise, or by more."""
_SIGN_SMOOTHING, _SIGN_SIGMAS, _BALANCED = 3, 2, 0.2
_MOSTLY_NEGATIVE = 2
"""Noise and phase contrast take the minimum below zero, but not to this multiple of the maximum."""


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


def sits_on_a_constant(readings: np.ndarray) -> bool:
    """Whether what looks like counts has the same sum in every view as it is, and not in its log.

    Then it is a negative object on a constant, as the phase of a hot gas is.
    """
    whole = (readings == np.round(readings)).all()
    if whole or len(readings) < _FEWEST_SUMS or not (readings > 0).all():
        return False
    scatters = []
    for values in (readings, np.log(readings)):
        noise = np.sqrt(np.mean(roughness(values) ** 2) * values.shape[1])
        scatters.append(values.sum(axis=1).std() / max(noise, np.finfo(float).tiny))
    return bool(scatters[0] < _STEADY and scatters[1] > _UNSTEADY * max(scatters[0], 1))


def looks_like_deflections(sinogram: np.ndarray) -> bool:
    """Whether every view has as much below zero as above it, and clear of the noise."""
    smooth = ndimage.uniform_filter1d(sinogram, _SIGN_SMOOTHING)
    strong = np.where(np.abs(smooth) > _SIGN_SIGMAS * white_noise(sinogram), smooth, 0)
    return bool((np.abs(strong.sum(axis=1)) < _BALANCED * np.abs(strong).sum(axis=1)).all())


def is_negative(sinogram: np.ndarray) -> bool:
    return bool(sinogram.min() < -_MOSTLY_NEGATIVE * sinogram.max() and sinogram.sum() < 0)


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

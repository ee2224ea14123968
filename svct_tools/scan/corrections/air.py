"""The offset in air, where a line integral should be zero."""

import numpy as np

from svct_tools.scan.measures import TIP, end_blocks, is_truncated, spread, white_noise

_END = 0.05
"""The fraction of the detector, at either end, that may be air."""
_MIN_VIEWS, _MIN_VIEWS_FOR_DRIFT = 3, 4
_DRIFT_GAIN = 2
"""Removing a drift has to steady the views' means by this factor."""
_SIGMAS, _FAINT_SIGMAS = 5, 4
"""An offset stands out of the noise of its mean by the first. One with the object's sign may be
haze, unless it also stands out of a single measurement's noise by the second."""
_EVENNESS = 6
"""An offset is at least this many times the scatter of the air that shows it."""
_DARKEST_AIR = 0.7
"""A beam hardly ever dims by more since its flats were taken."""
_RISE, _RISE_IF_UNKNOWN = 0.005, 0.02
"""Of the contrast. An end that rises inwards by more is in the object."""
_APART = 0.05
"""Of the contrast. Ends that differ by more are not both air."""


def find_air(sinogram: np.ndarray, beam_known: bool, however_faint: bool) -> np.ndarray:
    """Each view's offset, which is exactly zero unless an end of the detector clearly shows one.

    With `beam_known`, flats have put air near zero already. `however_faint` is for an object that
    is known to stand in clear air.
    """
    offsets, noise = np.zeros(len(sinogram)), white_noise(sinogram)
    if len(sinogram) < _MIN_VIEWS:
        return offsets
    ends = end_blocks(sinogram, _END).mean(axis=2)
    middle = np.median(ends)
    sign = 1 if beam_known or sinogram.mean() >= middle else -1
    contrast = float(np.median((sign * (sinogram - middle)).max(axis=1)))
    width = end_blocks(sinogram, _END).shape[2]
    error = noise / np.sqrt(width)
    chance = _SIGMAS * error / np.sqrt(len(sinogram))

    outer, inner = (end_blocks(sinogram, _END / 2, depth).mean(axis=2) for depth in (0, 1))
    max_rise = max(2 * chance, (_RISE if beam_known else _RISE_IF_UNKNOWN) * contrast)
    heights = sign * np.median(ends, axis=0)
    is_air = sign * np.median(inner - outer, axis=0) <= max_rise
    is_air &= heights <= heights.min() + _APART * contrast
    if is_air.any() and not (beam_known and heights.min() > _DARKEST_AIR):
        air = ends[:, is_air]
        # A drifting beam moves a view's ends and its mean alike, and the mean should not move.
        drift, means = air.mean(axis=1), sinogram.mean(axis=1)
        steadied = means.std() > max(error, _DRIFT_GAIN * (means - drift).std())
        if steadied and len(sinogram) >= _MIN_VIEWS_FOR_DRIFT:
            return drift
        level = float(np.median(air))
        uneven = np.sqrt(max(spread(air - level) ** 2 - error**2, 0))
        if abs(level) > max(
            _FAINT_SIGMAS * noise if sign * level > 0 else chance, _EVENNESS * uneven
        ):
            return offsets + level
    # An object that absorbs cannot read less than air, however little air there is.
    floor = np.quantile(end_blocks(sinogram, TIP).mean(axis=2), 0.25)
    if sign > 0 and floor < -max(_SIGMAS * noise, _APART * contrast):
        return offsets + floor
    if however_faint and not is_truncated(sinogram):
        return offsets + np.median(end_blocks(sinogram, _END / 2))
    return offsets


def ends_are_level(sinogram: np.ndarray) -> bool:
    """Whether an end of the detector looks like air, whatever the zero of the line integrals."""
    outer, inner = (
        np.median(end_blocks(sinogram, _END / 2, depth), axis=(0, 2)) for depth in (0, 1)
    )
    return bool(np.abs(inner - outer).min() < _APART * np.ptp(np.median(sinogram, axis=0)))

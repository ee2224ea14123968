"""Phase from an interferometer, which is a line integral plus each camera's constant and tilt."""

import numpy as np
from scipy import ndimage

from svct_tools.errors import SvctError
from svct_tools.scan.corrections.mask import fill
from svct_tools.scan.measures import peak, white_noise

_END = 0.06
"""The fraction of the detector, at either end, that is taken to see past the flow."""
_SMOOTHING, _SIGMAS, _FAINT = 5, 2, 0.01
_KEPT = 0.6
"""Of the way from an end to where the flow shows. Its faint edge may reach further than that."""
_JUMP_SLACK, _FULL_RANGE, _ROUNDING = 1.0, 1.8 * np.pi, 1.001
_ENDS_APART = 0.05
"""Of the peak. An end that rises inwards by more is in the flow."""


def remove_ramps(phase: np.ndarray) -> np.ndarray:
    """Each view, less the straight line through the air at its two ends."""
    if (missing := ~np.isfinite(phase)).all():
        return phase
    known, width = fill(phase, missing), phase.shape[1]
    refuse_wrapped(known, is_phase=True)
    smooth = ndimage.median_filter(known, (1, 3), mode="nearest")
    pixels, least = np.arange(width), max(2, round(_END * width))
    level = smooth - _line_through(smooth, np.minimum(pixels, pixels[::-1]) < least)
    noise = white_noise(known - (smooth - level))
    shows = np.abs(ndimage.uniform_filter1d(level, _SMOOTHING))
    shows = shows > max(_SIGMAS * noise, _FAINT * peak(level))
    left, right = (
        np.maximum(_KEPT * side.argmax(axis=1), least)[:, None] for side in (shows, shows[:, ::-1])
    )
    # A hot pixel must not tilt the line.
    calm = np.where(np.abs(known - smooth) > 2 * _SIGMAS * noise, smooth, known)
    return phase - _line_through(calm, (pixels < left) | (pixels[::-1] < right))


def _line_through(views: np.ndarray, air: np.ndarray) -> np.ndarray:
    weights, pixels = air / air.sum(axis=-1, keepdims=True), np.arange(views.shape[1])
    offsets = pixels - (weights * pixels).sum(axis=-1, keepdims=True)
    slope = (weights * offsets * views).sum(axis=-1) / (weights * offsets**2).sum(axis=-1)
    return (weights * views).sum(axis=-1, keepdims=True) + slope[:, None] * offsets


def ends_in_air(sinogram: np.ndarray) -> bool:
    """Whether both ends are flat once the ramps are gone. Otherwise they took some of the flow."""
    width = max(2, round(_END * sinogram.shape[1]))
    rises = sinogram[:, [width, -width - 1]] - sinogram[:, [0, -1]]
    chance = 2 * _SIGMAS * white_noise(sinogram) * (2 / len(sinogram)) ** 0.5
    return bool(np.abs(rises.mean(axis=0)).max() < _ENDS_APART * peak(sinogram) + chance)


def refuse_wrapped(views: np.ndarray, *, is_phase: bool) -> None:
    """Wrapped phase spans no more than 2π, and jumps by nearly all of that between two pixels.

    Values that are not known to be phase have to fill that range, and to jump in most views.
    """
    steps = np.diff(views)
    before, step, after = steps[:, :-2], steps[:, 1:-1], steps[:, 2:]
    # Unlike the two steps of a hot pixel, a jump is 2π off the slope on either side of it.
    jumps = np.abs(np.abs([step - before, step - after]) - 2 * np.pi).max(axis=0) < _JUMP_SLACK
    wrapped = jumps.any(axis=1) & (np.ptp(views, axis=1) < 2 * np.pi * _ROUNDING)
    fills = _FULL_RANGE < np.ptp(views) < 2 * np.pi * _ROUNDING
    if wrapped.any() if is_phase else fills and wrapped.mean() > 1 / 2:
        raise SvctError(
            "These values are wrapped phase: they jump by 2π between neighbouring pixels.\nUnwrap "
            "each image, as skimage.restoration.unwrap_phase does, and give --values phase."
        )

"""The level in air, where a line integral should be zero."""

import numpy as np

from svct_tools.scan.measures import end_blocks, is_truncated, peak, white_noise

_END = 0.05
"""The fraction of the detector in each block that is taken for air."""
_MIN_VIEWS = 3
_MIN_VIEWS_FOR_DRIFT = 4
"""Fewer move together by chance."""
_DRIFT_GAIN = 2
"""Removing a drift has to steady the views' means by this factor."""
_POSITIVE_SIGMAS = 4
"""A positive level may be the object, so it has to stand out of a single reading's noise."""
_NEGATIVE_SIGMAS = 5
"""A negative level cannot be, so it has only to stand out of the noise of its mean."""
_LEVEL_OVER_UNEVENNESS = 6
"""Air is flat: ends that differ by more than this part of their level hold the object."""
_MOST_DIMMED, _DARKEST_AIR = 0.03, 0.7
"""A beam may well dim by the first since its flats were taken, and hardly ever by the second."""
_RISE, _RISE_IF_UNKNOWN = 0.005, 0.02
"""Of the contrast. Ends that both rise inwards by more are in the object."""


def find_background(sinogram: np.ndarray) -> np.ndarray:
    """Each view's offset, and exactly zero unless the ends of the detector clearly show one.

    A faint positive level is left alone: it may be real, and an image can explain it.
    """
    if len(sinogram) < _MIN_VIEWS:
        return np.zeros(len(sinogram))
    noise = white_noise(sinogram)
    blocks = np.hstack([end_blocks(sinogram, _END, depth) for depth in (0, 1)])
    levels = blocks.mean(axis=2)  # (views, 4)
    error = noise / np.sqrt(blocks.shape[2])

    # A drifting beam moves a view's ends and its mean alike; the mean should not move at all.
    drift, means = levels[:, :2].mean(axis=1), sinogram.mean(axis=1)
    steadied = means.std() > max(error, _DRIFT_GAIN * (means - drift).std())
    drifting = len(sinogram) >= _MIN_VIEWS_FOR_DRIFT and steadied
    level = drift if drifting else np.full(len(sinogram), drift.mean())
    unevenness = np.sqrt(max(np.mean((levels - level[:, None]) ** 2) - error**2, 0))
    if drifting:
        clear = unevenness < drift.std()
    else:
        if_negative = _NEGATIVE_SIGMAS * error / np.sqrt(len(sinogram))
        smallest = _POSITIVE_SIGMAS * noise if level[0] > 0 else if_negative
        clear = abs(level[0]) > max(smallest, _LEVEL_OVER_UNEVENNESS * unevenness)
    return level if clear else np.zeros(len(sinogram))


def air_level(sinogram: np.ndarray) -> float:
    """However faint, for an object that is known to stand in air."""
    return 0.0 if is_truncated(sinogram) else float(np.median(end_blocks(sinogram, _END / 2)))


def is_object(sinogram: np.ndarray, background: np.ndarray, *, beam_known: bool) -> bool:
    """Whether ends at this level are too uneven for air or, given the open beam, too dark."""
    level = float(background.mean())
    if level <= (_MOST_DIMMED if beam_known else 0):
        return False
    halves = [end_blocks(sinogram, _END / 2, depth) for depth in (0, 1)]
    rise = (halves[1] - halves[0]).mean(axis=(0, 2)).min()
    chance = _NEGATIVE_SIGMAS * white_noise(sinogram) / np.sqrt(halves[0].size / 4)
    least = (_RISE if beam_known else _RISE_IF_UNKNOWN) * (peak(sinogram) - level)
    return (beam_known and level > _DARKEST_AIR) or bool(rise > max(least, chance) and least > 0)

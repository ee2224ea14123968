"""From counts to line integrals: −ln((counts − dark) / (open beam − dark))."""

import numpy as np
from scipy import ndimage

from svct_tools.physics.responses import RESPONSES
from svct_tools.scan.corrections.mask import mean_frame
from svct_tools.scan.corrections.phase import remove_ramps
from svct_tools.scan.layout import RawRow
from svct_tools.scan.measures import EXTREMES, end_blocks, spread, white_noise
from svct_tools.scan.options import Values

_END = 0.03
"""The fraction of the detector, at either end, that is taken to see past the object."""
_UNLIT = 0.01
"""Of the open beam. A pixel that gets less lies outside the beam."""
_SMOOTHING, _SIGMAS = 5, 4
_MIN_SHADING = 0.03
"""Of the open beam. Ends that are dimmed by less are taken as even."""
_DIM, _DARKEST = 0.05, 1e-3
"""Of the open beam: where a count of zero is no surprise, and the most that it stands for."""


def normalise(
    raw: RawRow, values: Values, levels: tuple[np.ndarray, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Line integrals with NaN where there is none, the open beam, and a mask of starved rays.

    `levels` are those of `find_levels`, if they are known already.
    """
    counts, beam = raw.values, np.ones(raw.values.shape[1])
    if values in RESPONSES:
        return counts, beam, np.zeros(counts.shape, bool)
    if values == "phase":
        return remove_ramps(counts), beam, np.zeros(counts.shape, bool)
    if values == "counts":
        dark, beam = levels or find_levels(raw)
        counts = counts - dark
    passed = _ratio(counts, beam)
    starved = _starved(passed)
    if starved.any():
        passed[starved] = min(passed[passed > 0].min(initial=1) / 2, _DARKEST)
    return -np.log(np.where(passed > 0, passed, np.nan)), beam, starved


def find_levels(raw: RawRow) -> tuple[np.ndarray, np.ndarray]:
    """The counts in the dark, and those of the open beam above them."""
    bright = float(np.quantile(np.nan_to_num(raw.values), EXTREMES[1]))
    dark = np.zeros(raw.values.shape[1]) if raw.darks is None else mean_frame(raw.darks, bright)
    counts = raw.values - dark
    beam = open_beam(counts) if raw.flats is None else _flat(counts, raw.flats - dark, bright)
    lit = beam > _UNLIT * np.quantile(np.nan_to_num(beam), EXTREMES[1])
    return dark, np.where(lit, beam, np.nan)


def _ratio(counts: np.ndarray, beam: np.ndarray) -> np.ndarray:
    return counts / np.where(beam > 0, beam, np.nan)


def _flat(counts: np.ndarray, flats: np.ndarray, bright: float) -> np.ndarray:
    """Their mean or, in a blank scan, each ray's own: whichever leaves the counts smoother."""
    choices = [mean_frame(flats, bright), *([flats] if flats.shape == counts.shape else [])]
    return min(choices, key=lambda beam: white_noise(np.nan_to_num(_ratio(counts, beam))))


def _starved(passed: np.ndarray) -> np.ndarray:
    """A mask of the zeros that the object caused, as opposed to a fault.

    They lie among dim measurements, or in a shadow that an opaque part casts in most views.
    """
    zero = passed <= 0
    if not zero.any():
        return zero
    moving = zero & ~zero.all(axis=0) & ~zero.all(axis=1, keepdims=True)
    dim = ndimage.maximum_filter((passed > 0) & (passed < _DIM), (1, 3))
    pair = np.ones((1, 2), bool)
    runs = ndimage.label(ndimage.binary_opening(zero, pair), [[0, 0, 0], [1, 1, 1], [0, 0, 0]])[0]
    shadow = np.isin(runs, runs[moving]) & (runs > 0)
    return (moving & dim) | (shadow & (shadow.any(axis=1).mean() > 1 / 2))


def level_at_ends(counts: np.ndarray) -> float:
    """The counts at the ends of the lit detector, or NaN if none of it is lit."""
    lit = counts[:, (counts > 0).mean(axis=0) > 1 / 2]
    if lit.shape[1] < 2:
        return np.nan
    sides = [side[side > 0] for side in end_blocks(lit, _END).swapaxes(0, 1)]
    levels = [float(np.median(side)) for side in sides]
    noise = min(spread(side - level) for side, level in zip(sides, levels, strict=True))
    # Where the object shades one end, the other is the better witness.
    return max(levels) if np.ptp(levels) > noise else float(np.mean(levels))


def open_beam(counts: np.ndarray) -> np.ndarray:
    """The counts with nothing in the way, for a scan with no flats.

    The beam is even, unless it brightens inwards from an end, alike in every view. It is then what
    those pixels counted, and is interpolated between the two sides.
    """
    width, known = counts.shape[1], np.nan_to_num(counts)
    typical, noise = np.median(known, axis=0), _SIGMAS * white_noise(known)
    smooth = ndimage.median_filter(typical, _SMOOTHING, mode="mirror")
    dips = typical - np.quantile(known, 0.05, axis=0)
    steady = ndimage.median_filter(dips, _SMOOTHING, mode="mirror") <= noise
    margins, shaded = [], False
    for half in (np.arange(width // 2), np.arange(width - 1, (width - 1) // 2, -1)):
        run = half[np.logical_and.accumulate(steady[half])]
        # What brightens all the way to the middle is a round object.
        if run.size and (brightest := int(smooth[run].argmax())) < len(half) - _SMOOTHING:
            margins.append(run[: brightest + 1])
            top = smooth[run[brightest]]
            shaded |= top - smooth[run[0]] > max(_MIN_SHADING * top, noise)
    if not shaded:
        return np.full(width, level_at_ends(counts))
    edges = [margin[-1] for margin in margins]
    beam = np.interp(np.arange(width), edges, smooth[edges])
    # Wherever the object moves away, the brightest views show the beam too.
    brightest_views = np.quantile(known, 0.95, axis=0) - noise / 2
    beam = np.maximum(beam, ndimage.median_filter(brightest_views, _SMOOTHING, mode="mirror"))
    beam[np.concatenate(margins)] = typical[np.concatenate(margins)]
    return beam

"""Measurements that say nothing of the object, and values to stand in for them."""

import numpy as np
from scipy import ndimage

from svct_tools.errors import SvctError
from svct_tools.scan.corrections.stripes import isolated_stripes
from svct_tools.scan.measures import peak, shadow_ends, spread, white_noise
from svct_tools.scan.options import ScanOptions, Values

_MIN_VIEWS = 3
_LIVELY_SHARE = 0.75
_LIVELY_CHANGES = 8
"""A live pixel has a new value in most views, or this many, since integer counts repeat."""
_WILD_OFFSET = 0.25
"""Of the range of the line integrals. A pixel so far off is faulty, not just miscalibrated."""
_ZINGER_WINDOW, _MAX_TOGETHER = 5, 2
"""In views and pixels, and the number of dips that so many may hold by chance."""
_ZINGER_SIGMAS, _ZINGER_DEPTH = 7, 0.15
"""A zinger is this far beyond the noise, and this share of the peak, below its neighbours."""
_TOO_BRIGHT = -np.log(2)
"""No fringe counts twice the open beam."""
_SHADES, _SIGMAS_AT_NINE_TENTHS = 8, 1.645
_CEILING_GAP, _MAX_SATURATED = 1.1, 0.05
"""Saturated measurements are this many times the next highest. A larger share of them is air."""
_FRAME_ZINGER = 0.05
"""Of the open beam: what a zinger adds to a flat or a dark, at least."""
_BLANK, _NOT_BLANK = 0.15, 0.5
"""Of a typical view's root mean square. An object that turns out of sight fades between them."""
_NARROWEST_SHADOW = 0.25
"""Of the detector. A smaller object may leave it between one view and the next."""


def find_dead(
    sinogram: np.ndarray,
    raw: np.ndarray,
    starved: np.ndarray,
    values: Values,
    options: ScanOptions,
    axis: float | None,
    stuck: np.ndarray | None = None,
) -> np.ndarray:
    """A mask of the unusable line integrals. `raw` has the same measurements as the file does.

    Where the views are cameras that share no pixels, `stuck` has each one's faulty pixels.
    """
    dead = ~np.isfinite(sinogram)
    if options.dead is not None:
        columns = options.first_column + np.arange(sinogram.shape[1])
        if not options.detector and not np.isin(options.dead, columns).all():
            raise SvctError(f"--dead is out of range: the pixels run from 0 to {columns[-1]}.")
        return dead | np.isin(columns, options.dead)
    dead |= (stuck_pixels(raw) if stuck is None else stuck) & ~starved
    # A round object's deflections have a peak at its edge in every view, as a fault has.
    if dead.all() or values == "deflections":
        return dead
    if stuck is None:
        dead |= _wild_pixels(fill(sinogram, dead), axis)
    if values == "counts":
        dead |= _saturated(raw)
    if not dead.all():
        dead |= _zingers(fill(sinogram, dead), counted=values in ("counts", "transmission"))
        # Fixed cameras differ in gain, and each is blank only where it was masked or cut off.
        masked = np.asarray(~raw.any(axis=1) & raw.any())
        dead |= (masked if options.has_rig else _blank_views(fill(sinogram, dead)))[:, None]
    return dead


def stuck_pixels(measurements: np.ndarray) -> np.ndarray:
    """A mask of the pixels that never change, between neighbours that always do.

    Asking that of the neighbours spares noiseless air and a centred round object.
    """
    stuck = np.zeros(measurements.shape[1], dtype=bool)
    if len(measurements) < _MIN_VIEWS:
        return stuck
    changes = (np.diff(np.sort(measurements, axis=0), axis=0) > 0).sum(axis=0)
    lively = changes >= min(_LIVELY_SHARE * (len(measurements) - 1), _LIVELY_CHANGES)
    for (run,) in ndimage.find_objects(ndimage.label(changes == 0)[0]):
        inside = run.start > 0 and run.stop < stuck.size
        stuck[run] = inside and lively[run.start - 1] and lively[run.stop]
    return stuck


def _wild_pixels(sinogram: np.ndarray, axis: float | None) -> np.ndarray:
    """A mask of the pixels that are off by over a quarter of the object's line integrals."""
    if len(sinogram) < _MIN_VIEWS:
        return np.zeros(sinogram.shape[1], dtype=bool)
    offsets = isolated_stripes(sinogram, axis)
    return np.abs(offsets) > _WILD_OFFSET * np.ptp(sinogram - offsets)


def _saturated(counts: np.ndarray) -> np.ndarray:
    """A mask of the counts at the camera's ceiling, if they are few and all others well below."""
    top = counts == (ceiling := np.nanmax(counts))
    others = counts[counts < ceiling]
    few = 1 < top.sum() < _MAX_SATURATED * top.size and not top.all(axis=0).any()
    return top & bool(few and others.size and ceiling > _CEILING_GAP * others.max())


def mean_frame(frames: np.ndarray, beam: float) -> np.ndarray:
    """The mean of flats or darks, without their zingers."""
    if len(frames) < _MIN_VIEWS:
        return frames.mean(axis=0)
    usual = np.median(frames, axis=0)
    excess = np.nan_to_num(frames - usual)
    excess -= np.median(excess, axis=1, keepdims=True)
    struck = excess > max(2 * _ZINGER_SIGMAS * spread(excess), _FRAME_ZINGER * beam)
    # A beam that moves between frames changes whole stretches of the detector.
    struck &= ndimage.median_filter(excess, (1, _ZINGER_WINDOW), mode="mirror") < excess / 2
    return np.where(struck, usual, frames).mean(axis=0)


def _blank_views(sinogram: np.ndarray) -> np.ndarray:
    """A mask of the views with no object in them: frames of zeros, or open beam amid the views."""
    sizes = np.sqrt(np.mean(sinogram**2, axis=1))
    blank = sizes < _BLANK * np.median(sizes)
    if blank.any():
        first, last = shadow_ends(sinogram[~blank], white_noise(sinogram))
        wide = np.median(last - first) > _NARROWEST_SHADOW * sinogram.shape[1]
        blank &= wide and sizes[~blank].min() > _NOT_BLANK * np.median(sizes)
    return blank


def _zingers(sinogram: np.ndarray, *, counted: bool) -> np.ndarray:
    """A mask of single measurements that are far too bright, as when a stray photon saturates one.

    In a file of line integrals, such a dip may be a crack unless it goes well below air.
    """
    usual = ndimage.median_filter(sinogram, (1, _ZINGER_WINDOW), mode="mirror")
    depth = usual - sinogram
    scatter = np.maximum(white_noise(sinogram), _local_noise(depth, usual))
    least = np.maximum(_ZINGER_SIGMAS * scatter, _ZINGER_DEPTH * peak(usual))
    # The bright fringe of an edge has the object on one side, and goes on in the next views.
    sides = np.abs(ndimage.correlate1d(usual, [-1, 0, 0, 0, 1], mode="nearest"))
    found = (depth > least) & (sides < depth / 2)
    if not counted:
        air = min(0, np.median(sinogram[:, [0, -1]]))
        found &= (sinogram < air - least) & (usual.mean() > air)
    if found.any():
        near = ndimage.uniform_filter(1.0 * (depth > least / 2), _ZINGER_WINDOW, mode="constant")
        found &= near * _ZINGER_WINDOW**2 < _MAX_TOGETHER + 0.5
    return found | (counted & (depth > least) & (sinogram < _TOO_BRIGHT))


def _local_noise(depth: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The scatter among measurements of about each one's shade, since few counts scatter more."""
    shades = np.digitize(usual, np.quantile(usual, np.arange(1, _SHADES) / _SHADES))
    upper = [
        np.quantile(np.abs(depth[shades == n]), 0.9) if n in shades else 0 for n in range(_SHADES)
    ]
    return np.array(upper)[shades] / _SIGMAS_AT_NINE_TENTHS


def fill(sinogram: np.ndarray, dead: np.ndarray) -> np.ndarray:
    """Interpolate the dead entries along the detector, and wholly dead views along the views."""
    filled = sinogram.copy()
    lost = np.asarray(dead.all(axis=1))
    for view in np.flatnonzero(dead.any(axis=1) & ~lost):
        _interpolate(filled[view], dead[view])
    if lost.any():
        for column in filled.T:
            _interpolate(column, lost)
    return filled


def _interpolate(line: np.ndarray, missing: np.ndarray) -> None:
    line[missing] = np.interp(np.flatnonzero(missing), np.flatnonzero(~missing), line[~missing])

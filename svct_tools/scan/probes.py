"""The few slices that the estimates come from."""

import numpy as np
from scipy import ndimage

from svct_tools.errors import SvctError
from svct_tools.scan.layout import ScanFrames, read
from svct_tools.scan.measures import white_noise

_PROBES, _SURVEYED_VIEWS, _SURVEYED_ROWS = 3, 3, 256
_SMOOTHING = 5
_SIGMAS = 4
"""A smoothed row of noise spans less than this many deviations."""
_OF_TYPICAL, _OF_STRONGEST = 0.25, 0.1
"""A row shows the object if its contrast is at least these shares of the other rows'."""


def find_probes(frames: ScanFrames, slices: np.ndarray) -> tuple[int, ...]:
    """Three of these slices, spread over those that show the object, or else of the file's."""
    showing = slices
    if frames.size["s"] > 1:
        tried = (_showing(frames, rows) for rows in (slices, np.arange(frames.size["s"])))
        showing = next((rows for rows in tried if rows.size), slices)
    spaced = ((np.arange(_PROBES) + 0.5) * len(showing) / _PROBES).astype(int)
    probes = tuple(np.unique(showing[spaced]).tolist())
    values = np.stack([frames.row(probe).values for probe in probes])
    if not np.isfinite(values).any():
        raise SvctError(f"Every value of {frames.raw.name} is NaN or infinite. Check the file.")
    if np.nanmin(values) == np.nanmax(values):
        raise SvctError(f"The values of {frames.raw.name} are constant, so they show no object.")
    return probes


def _showing(frames: ScanFrames, slices: np.ndarray) -> np.ndarray:
    """Those that show the object, going by a few views of up to 256 of them."""
    raw, ordered = frames.raw, np.unique(slices)
    step = int(np.gcd.reduce(np.diff(ordered)) or 1) * -(-len(ordered) // _SURVEYED_ROWS)
    rows = slice(int(ordered[0]), int(ordered[-1]) + 1, step)
    views = frames.views[:: -(-len(frames.views) // _SURVEYED_VIEWS)].tolist()
    parts = [read(raw.data, frames.axes, rows, slice(v, v + 1), frames.columns) for v in views]
    survey = np.ma.masked_invalid(np.hstack(parts))
    if raw.flats is not None:
        own = [slice(view, view + 1) for view in views] if raw.series else [slice(1)]
        flats = [read(raw.flats, frames.axes, rows, view, frames.columns) for view in own]
        survey = (survey / np.hstack(flats)).clip(0, 2)
    filled = np.where(survey.mask, np.ma.median(survey, 2, keepdims=True).filled(0), survey.data)
    smooth = ndimage.uniform_filter1d(ndimage.median_filter(filled, (1, 1, 3)), _SMOOTHING)
    contrast = np.median(np.ptp(smooth, axis=2), axis=1)
    surveyed = np.arange(frames.size["s"])[rows]
    clear = np.isin(surveyed, slices) & (contrast > _SIGMAS * np.array([*map(white_noise, filled)]))
    if not clear.any():
        return surveyed[clear]
    least = max(_OF_TYPICAL * np.median(contrast[clear]), _OF_STRONGEST * contrast[clear].max())
    return surveyed[clear & (contrast > least)]

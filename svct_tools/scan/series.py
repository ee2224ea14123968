"""The frames of a series that are stored, and the few that the estimates come from."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from svct_tools.formats.scans.raw_scan import RawScan, Series
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.layout import NAMES, select
from svct_tools.scan.options import ScanOptions

_SAMPLED, _SURVEYED_FRAMES, _SURVEYED_ROWS = 8, 128, 8
_SMOOTHING = 5
_SHOWS = 0.25
"""A frame shows the flow if it has this share of the strongest frame's contrast."""
_GOLDEN = (5**0.5 - 1) / 2


def choose_frames(raw: RawScan, options: ScanOptions) -> tuple[tuple[RawScan, list[int]], Found]:
    """The scan with its sampled frames and their mean as its data, and the frames to store.

    The sample is of the whole file, so that no estimate depends on `--frames`.
    """
    if (series := raw.series) is None:
        return (raw, []), []
    chosen = np.unique(select(options.frames, series.count, "--frames")).tolist()
    sampled = {time: series.read(time) for time in _sample(raw, series)}
    values = np.ma.masked_invalid(np.array([*sampled.values()], np.float32), copy=False)
    mean = np.asarray(np.ma.filled(values.mean(axis=0), np.nan))
    raw = replace(raw, data=mean, series=replace(series, sampled=sampled))

    sizes = dict(zip("vsd", mean.shape, strict=True)) | {"t": series.count}
    text = "Axes: " + " x ".join(f"{sizes[axis]} {NAMES[axis]}" for axis in series.axes)
    if "v" not in series.axes:
        text += f", from each of {sizes['v']} cameras"
    listed = ", ".join(map(str, sampled))
    frames = f"Frames: {len(chosen):,} of {series.count:,}, with the estimates from {listed}"
    return (raw, chosen), [
        Finding("axes", series.axes, text, "--axes", given=True),
        Finding("frames", list(sampled), frames, "--frames", options.frames is not None),
    ]


def _sample(raw: RawScan, series: Series) -> list[int]:
    """A few frames that are spread over those which show the flow, with the strongest of them."""
    times = np.array(_spread(series.count, _SURVEYED_FRAMES))
    rows = slice(None), _spread(raw.data.shape[1], _SURVEYED_ROWS)
    dark = 0 if raw.darks is None else raw.darks[:][rows]
    beam: np.ndarray = np.ma.asarray(1 if raw.flats is None else raw.flats[:][rows] - dark)
    contrast = np.array([_contrast((series.read(t)[rows] * 1.0 - dark) / beam) for t in times])
    showing = times[contrast >= _SHOWS * contrast.max()]
    strongest = int(times[contrast.argmax()])
    return sorted({strongest, *showing[_spread(len(showing), _SAMPLED)].tolist()})


def _spread(count: int, most: int) -> list[int]:
    """One index in each of `most` stretches. Even steps could keep time with a periodic flow."""
    stretch = np.arange(min(count, most))
    starts = np.linspace(0, count, len(stretch) + 1).astype(int)
    return (starts[:-1] + (stretch * _GOLDEN + 0.5) % 1 * np.diff(starts)).astype(int).tolist()


def _contrast(values: np.ndarray) -> float:
    """The largest range of any row, in a typical view."""
    known = np.ma.masked_invalid(values).astype(float)
    level = np.ma.filled(known - known.mean(axis=2, keepdims=True), 0)
    smooth = ndimage.uniform_filter1d(ndimage.median_filter(level, (1, 1, 3)), _SMOOTHING)
    return float(np.median(np.ptp(smooth, axis=2).max(axis=1)))

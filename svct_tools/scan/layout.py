"""Which axis of a file's array holds the views, the slices and the detectors."""

from itertools import permutations

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import LazyArray, RawScan
from svct_tools.scan.findings import Notes
from svct_tools.scan.measures import EXTREMES
from svct_tools.scan.options import ScanOptions, Selection

MIN_DETECTORS = 8
_SAMPLES_PER_AXIS = {2: 1024, 3: 128}
_NAMES = {"v": "views", "s": "slices", "d": "detectors"}
_CLOSE_SCORE = 2
"""A layout within this factor of the best is not ruled out."""
_NO_VARIATION = 1e-12
"""Of the data's variance. Views that differ by less are copies, up to rounding."""


def find_axes(raw: RawScan, options: ScanOptions, notes: Notes) -> str:
    """A letter for each axis of `raw.data`, such as "vsd"."""
    shape = tuple(raw.data.shape)
    if len(shape) not in (2, 3) or 0 in shape:
        raise SvctError(f"{raw.name} has shape {shape}, but a sinogram has 2 axes and a stack 3.")
    layouts = ["".join(order) for order in permutations("vd" if len(shape) == 2 else "vsd")]
    stated = options.axes or raw.axes
    if stated and stated not in layouts:
        raise SvctError(f"For shape {shape}, --axes must be one of {', '.join(layouts)}.")
    if raw.view_axis is not None and not stated:
        layouts = [axes for axes in layouts if axes.index("v") == raw.view_axis]
    possible = _possible_layouts([stated] if stated else layouts, raw, options)
    axes = possible[0] if len(possible) == 1 else _layout_from_data(possible, raw, notes)
    sizes = " x ".join(f"{n} {_NAMES[letter]}" for n, letter in zip(shape, axes, strict=True))
    notes.add("axes", axes, f"Axes: {sizes}", "--axes", given=bool(stated))
    return axes


def select(selection: Selection | None, size: int, option: str) -> np.ndarray:
    """The indices that an option chooses from an axis of this size."""
    indices = np.arange(size)
    if isinstance(selection, slice):
        indices = indices[selection]
    elif selection is not None:
        if any(not -size <= index < size for index in selection):
            raise SvctError(f"{option} is out of range: the indices run from 0 to {size - 1}.")
        indices = indices[list(selection)]
    if indices.size == 0:
        raise SvctError(f"{option} chooses nothing: the indices run from 0 to {size - 1}.")
    return indices


def slices_of(options: ScanOptions, size: dict[str, int]) -> tuple[np.ndarray, int]:
    """The first row of each slice, and the rows in one. An unbroken run of rows is binned too."""
    rows, bin = select(options.slices, size["s"], "--slices"), options.bin or 1
    if size["d"] // bin < MIN_DETECTORS:
        raise SvctError(f"--bin {bin} leaves fewer than {MIN_DETECTORS} of {size['d']} detectors.")
    if len(rows) < bin or (np.diff(rows) != 1).any():
        return rows, 1
    return rows[: len(rows) // bin * bin : bin], bin


def read_plane(array: LazyArray, axes: str, index: int) -> np.ndarray:
    """Slice `index` of the data, flats or darks, as (views or frames, detectors)."""
    if len(array.shape) < len(axes):
        axes = axes.replace("v", "")
    plane = np.asarray(array[tuple(index if letter == "s" else slice(None) for letter in axes)])
    return _as_real(plane.T if axes.replace("s", "") == "dv" else np.atleast_2d(plane))


def _as_real(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "biuf":
        raise SvctError(f"The data is of type {values.dtype}. A sinogram holds real numbers.")
    return np.where(np.isfinite(values), values.astype(np.float64), np.nan)


def _possible_layouts(layouts: list[str], raw: RawScan, options: ScanOptions) -> list[str]:
    shape = tuple(raw.data.shape)
    layouts = [axes for axes in layouts if shape[axes.index("d")] >= MIN_DETECTORS]
    if not layouts:
        raise SvctError(
            f"{raw.name} is too small: shape {shape} gives fewer than {MIN_DETECTORS} detectors. "
            "Check --axes."
        )
    angles = raw.angles if options.angles is None else options.angles
    if angles is not None:
        count = np.size(angles)
        layouts = [axes for axes in layouts if shape[axes.index("v")] == count] or [
            axes for axes in layouts if _chosen(options.views, shape[axes.index("v")]) == count
        ]
        if not layouts:
            raise SvctError(
                f"{count} angles do not match the views of {raw.name}, of shape {shape}. "
                "Check --angles and --axes."
            )
    if options.values in (None, "counts"):
        for frames in (raw.flats, raw.darks):
            if frames is None:
                continue
            layouts = [axes for axes in layouts if _frames_fit(frames, shape, axes.index("v"))]
            if not layouts:
                raise SvctError(
                    f"Flats or darks of shape {tuple(frames.shape)} do not fit data of shape "
                    f"{shape}. Check --axes."
                )
    return layouts


def _chosen(selection: Selection | None, size: int) -> int:
    if isinstance(selection, slice):
        return len(range(size)[selection])
    return size if selection is None else len(selection)


def _frames_fit(frames: LazyArray, shape: tuple[int, ...], view_axis: int) -> bool:
    frame = list(frames.shape)
    if len(frame) == len(shape):
        del frame[view_axis]
    return tuple(frame) == shape[:view_axis] + shape[view_axis + 1 :]


def _layout_from_data(layouts: list[str], raw: RawScan, notes: Notes) -> str:
    """Every view of a slice has the same sum over its detectors."""
    shape = tuple(raw.data.shape)
    steps = [-(-n // _SAMPLES_PER_AXIS[len(shape)]) for n in shape]
    sample = _as_real(np.asarray(raw.data[tuple(slice(None, None, step) for step in steps)]))
    known = sample[np.isfinite(sample)]
    if known.size == 0 or np.ptp(known) == 0:
        return layouts[0]  # Refused with its cause once a slice is read.
    low, high = np.quantile(known, EXTREMES)
    if low < high:
        sample = np.clip(sample, low, high)  # A hot detector must not decide.
    masked = np.ma.masked_invalid(sample)
    scores = {axes: _mass_variation(masked, axes) for axes in layouts}
    close = [axes for axes in layouts if scores[axes] <= _CLOSE_SCORE * min(scores.values())]
    if len(close) == 1:
        return close[0]
    if len(shape) == 2:
        raise SvctError(
            f"Cannot tell the views of {raw.name}, of shape {shape}, from its detectors. "
            "Give --axes vd if each row is a view, or --axes dv."
        )
    usual = max(close, key=lambda axes: (axes[-1] == "d", shape[axes.index("v")]))
    notes.warn(f"The axes could be {' or '.join(close)}; {usual} is assumed. Check --axes.")
    return usual


def _mass_variation(sample: np.ma.MaskedArray, axes: str) -> float:
    """The part of the data's variation that changes a view's sum, from 0 to 1."""
    views, detectors = axes.index("v"), axes.index("d")
    change = sample - sample.mean(axis=views, keepdims=True)
    # Neighbouring slices have equal sums too, but unlike views they hardly differ at all.
    variation = sample.var() if sample.ndim == 2 else (change**2).mean()
    if variation <= _NO_VARIATION * sample.var():
        return 1.0
    return float(np.sqrt((change.mean(axis=detectors) ** 2).mean() / variation))

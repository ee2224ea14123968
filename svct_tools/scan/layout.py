"""Which axis of a file's array holds the views, the slices and the detector pixels."""

from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from svct_tools.errors import SvctError
from svct_tools.formats.containers.limits import check_size
from svct_tools.formats.scans.raw_scan import LazyArray, RawScan
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.judge import UNUSUAL, USUAL, winners
from svct_tools.scan.measures import EXTREMES
from svct_tools.scan.options import ScanOptions, Selection

MIN_DETECTORS = 8
ALL = slice(None)
_SAMPLES_PER_AXIS = {2: 1024, 3: 128}
_SAMPLED_ROWS = 3
NAMES = {"t": "frames", "v": "views", "s": "slices", "d": "detector pixels"}
_MARGIN = 2
_SMOOTHING = 0.1
"""Of the detector. It keeps noise from passing for a change between views."""
_NO_VARIATION = 1e-12
"""Of the data's variance. Views that differ by less are copies, up to rounding."""


class RawRow(NamedTuple):
    """One detector row of the file: (views, pixels), with its flats and darks (frames, pixels)."""

    values: np.ndarray
    flats: np.ndarray | None
    darks: np.ndarray | None


@dataclass(frozen=True)
class ScanFrames:
    """The chosen `views` and `columns` of a file, which is read a few rows at a time."""

    raw: RawScan
    axes: str
    views: np.ndarray
    columns: slice

    @property
    def size(self) -> dict[str, int]:
        """The length of each axis of the file, by its letter."""
        return {"s": 1} | dict(zip(self.axes, self.raw.data.shape, strict=True))

    @property
    def detectors(self) -> int:
        return len(range(self.size["d"])[self.columns])

    def sample(self) -> np.ndarray:
        """A few whole sinograms of the file, whatever is chosen of it."""
        step = -(-self.size["s"] // _SAMPLED_ROWS)
        return read(self.raw.data, self.axes, slice(step // 2, None, step), ALL, ALL)

    def at(self, time: int) -> "ScanFrames":
        """One frame of a series."""
        series = self.raw.series
        assert series is not None
        data = series.sampled[time] if time in series.sampled else series.read(time)
        return replace(self, raw=replace(self.raw, data=data))

    def row(self, index: int) -> RawRow:
        def part(array: LazyArray | None) -> np.ndarray | None:
            if array is None:
                return None
            plane = read(array, self.axes, slice(index, index + 1), ALL, self.columns)[0]
            return plane[self.views] if array.shape == self.raw.data.shape else plane

        values = part(self.raw.data)
        assert values is not None
        return RawRow(values, part(self.raw.flats), part(self.raw.darks))


def read(array: LazyArray, axes: str, rows: slice, views: slice, columns: slice) -> np.ndarray:
    """A part of the data, the flats or the darks, as (rows, views or frames, columns)."""
    if len(array.shape) < len(axes):
        axes = axes.replace("v", "")
    part = _as_real(array[tuple({"s": rows, "v": views, "d": columns}[axis] for axis in axes)])
    order = "".join(axis for axis in "sv" if axis not in axes) + axes
    return np.array(part, ndmin=3).transpose([order.index(axis) for axis in "svd"]).copy()


def _as_real(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "biuf":
        raise SvctError(f"The data is of type {values.dtype}. A sinogram holds real numbers.")
    return np.where(np.isfinite(values), values.astype(np.float64), np.nan)


def find_layout(raw: RawScan, options: ScanOptions) -> tuple[ScanFrames, Found]:
    shape = tuple(raw.data.shape)
    if len(shape) not in (2, 3) or 0 in shape:
        raise SvctError(f"{raw.name} has shape {shape}, but a sinogram has 2 axes and a stack 3.")
    layouts = ["".join(order) for order in permutations("vd" if len(shape) == 2 else "vsd")]
    stated = raw.axes if raw.series else options.axes or raw.axes
    if stated and stated not in layouts:
        raise SvctError(f"For shape {shape}, --axes must be one of {', '.join(layouts)}.")
    if raw.view_axis is not None and not stated:
        layouts = [axes for axes in layouts if axes.index("v") == raw.view_axis]
    possible = _possible_layouts([stated] if stated else layouts, raw, options)
    axes = possible[0] if len(possible) == 1 else _layout_from_data(possible, raw)
    views = select(options.views, shape[axes.index("v")], "--views")
    frames = ScanFrames(raw, axes, views, slice(*options.detector or [None]))
    check_size(raw.name, (frames.size["s"], len(views), frames.detectors), "svd", options.bin or 1)
    if frames.detectors // (options.bin or 1) < MIN_DETECTORS:
        raise SvctError(
            f"--detector and --bin leave fewer than {MIN_DETECTORS} of the detector's "
            f"{frames.size['d']} pixels."
        )
    sizes = " x ".join(f"{n} {NAMES[letter]}" for n, letter in zip(shape, axes, strict=True))
    finding = Finding("axes", axes, f"Axes: {sizes}", "--axes", bool(stated))
    return frames, [] if raw.series else [finding]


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


def _possible_layouts(layouts: list[str], raw: RawScan, options: ScanOptions) -> list[str]:
    """Those that suit the number of angles and the shapes of the flats and darks."""
    shape = tuple(raw.data.shape)
    layouts = [axes for axes in layouts if shape[axes.index("d")] >= MIN_DETECTORS]
    if not layouts:
        raise SvctError(
            f"{raw.name} is too small: shape {shape} gives fewer than {MIN_DETECTORS} detector "
            "pixels. Check --axes."
        )
    angles = raw.angles if options.angles is None else options.angles
    if count := len(options.table or (() if angles is None else np.ravel(angles))):
        layouts = [axes for axes in layouts if shape[axes.index("v")] == count] or [
            axes for axes in layouts if _chosen(options.views, shape[axes.index("v")]) == count
        ]
        if not layouts and options.table:
            raise SvctError(
                f"{options.table.name} has {count} rows, which do not match the views of "
                f"{raw.name}, of shape {shape}."
            )
        if not layouts:
            raise SvctError(
                f"{count} angles do not match the views of {raw.name}, of shape {shape}. "
                "Check --angles and --axes."
            )
    for frames in (raw.flats, raw.darks):
        if frames is not None:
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
    frame = np.delete(frames.shape, view_axis) if len(frames.shape) == len(shape) else frames.shape
    return np.array_equal(frame, np.delete(shape, view_axis))


def _layout_from_data(layouts: list[str], raw: RawScan) -> str:
    """The angles are not known yet, but every view of a slice has the same sum at any angle."""
    shape = tuple(raw.data.shape)
    steps = [-(-n // _SAMPLES_PER_AXIS[len(shape)]) for n in shape]
    sample = _as_real(raw.data[tuple(slice(None, None, step) for step in steps)])
    known = sample[np.isfinite(sample)]
    if known.size == 0 or np.ptp(known) == 0:
        return layouts[0]  # It is refused, with its cause, once a slice is read.
    low, high = np.quantile(known, EXTREMES)
    if low < high:
        sample = np.clip(sample, low, high)  # A hot pixel must not decide.
    masked = np.ma.masked_invalid(sample)
    scored = {}
    for axes in layouts:
        # Frames are usually saved with the axis of rotation upright.
        usual = len(axes) == 2 or (axes[-1] == "d" and shape[axes.index("v")] > 1)
        scored[axes] = _mass_variation(masked, axes), USUAL if usual else UNUSUAL
    best, *tied = winners(scored, lambda *_: _MARGIN)
    if tied:
        raise SvctError(
            f"The data does not show which axis of {raw.name}, of shape {shape}, holds the views. "
            f"Give --axes {best} or {tied[0]}, for v(iews), s(lices) and d(etector pixels)."
        )
    return best


def _mass_variation(sample: np.ma.MaskedArray, axes: str) -> float:
    """The part of the data's variation that changes a view's sum, from 0 to 1."""
    views, detector = axes.index("v"), axes.index("d")
    change = (sample - sample.mean(axis=views, keepdims=True)).filled(0)
    smooth = ndimage.uniform_filter1d(
        change, 1 + int(_SMOOTHING * change.shape[detector]), detector
    )
    # Neighbouring slices have equal sums too, but unlike views they hardly differ at all.
    variation = sample.var() if len(axes) == 2 else np.mean(smooth**2)
    if variation <= _NO_VARIATION * sample.var():
        return 1.0
    return float(np.sqrt(np.mean(change.mean(axis=detector) ** 2) / variation))

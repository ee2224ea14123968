"""Open-beam and dark frames at the ends of one run, told from the views by their content."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from svct_tools.formats.scans.raw_scan import LazyArray, RawScan
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.layout import ALL, read
from svct_tools.scan.options import ScanOptions

_ROWS = 3
_BLOCKS = 32
"""A frame is judged by the medians of this many blocks in each row, which zingers do not move."""
_MIN_VIEWS = 4
_MIDDLE = (0.4, 0.45, 0.5, 0.55, 0.6)
"""The places in the run whose frames are taken to be views."""
_DARK_LEVEL = 0.5
"""Of the views' brightest part. A camera's offset is lower, even in a weak beam."""
_DARK_RELIEF = 0.05
"""Of the beam. A dark frame that varies by more shows something."""
_SAME_FLAT = 0.3
"""Of the object's shadow. Open-beam frames differ from each other by less."""
_MAX_TRANSMISSION = 1.15
"""No view is brighter than the open beam, but for noise and drift."""
_FAINTEST_SHADOW = 0.01
"""Of the beam, as a standard deviation across a view."""
_SUDDEN = 2
"""An object that is put in changes the frame this many times more than its next step does. One
that turns into view does not."""
_FULL_VIEW = 0.5
"""The first view has at least this part of a typical view's shadow, and of its light."""
_NET_SHADOW = 0.7
"""Of a view's difference from the open beam, at least this much is darkening."""
_SAME_MASS = 0.05
"""The views of one slice agree on its mass to within this part."""

Frame = Callable[[int], np.ndarray]


def split_references(
    raw: RawScan, options: ScanOptions
) -> tuple[tuple[RawScan, ScanOptions], Found]:
    """The scan with such frames as its flats and darks. They would mislead every later step.

    The angles of the file or the options may be those of the whole run, or of its views only.
    """
    shape, stated = raw.data.shape, options.axes or raw.axes
    axes = stated or ("vsd" if len(shape) == 3 else "vd")
    is_valid = sorted(axes) == sorted("vds"[: len(shape)]) and len(shape) in (2, 3)
    if options.values not in (None, "counts") or not is_valid or raw.flats is not None:
        return (raw, options), []
    axis = axes.index("v")
    flats, darks = _find(raw.data, axes, is_guess=not stated and raw.view_axis is None)
    if not (flats or darks):
        return (raw, options), []
    kept = np.setdiff1d(np.arange(shape[axis]), flats + darks)

    def of_views(angles: Any) -> Any:
        return angles[kept] if angles is not None and len(angles) == shape[axis] else angles

    raw = replace(
        raw,
        data=_Part(raw.data, axis, kept),
        angles=of_views(raw.angles),
        other_angles={name: of_views(angles) for name, angles in raw.other_angles.items()},
        flats=_Part(raw.data, axis, np.array(flats)) if flats else None,
        darks=_Part(raw.data, axis, np.array(darks)) if darks and raw.darks is None else raw.darks,
        view_axis=axis,
    )
    text = f"Frames at the ends of the run: {len(flats)} open-beam and {len(darks)} dark"
    finding = Finding("references", {"flats": flats, "darks": darks}, text, "--flats")
    return (raw, replace(options, angles=of_views(options.angles))), [finding]


def _find(data: LazyArray, axes: str, is_guess: bool) -> tuple[list[int], list[int]]:
    """The indices of the flats and the darks. `is_guess` says that the axes are only assumed."""
    count, frame = data.shape[axes.index("v")], cache(partial(_profile, data, axes))
    if count <= _MIN_VIEWS or 0 in data.shape:
        return [], []
    views = np.stack([frame(int(place * count)) for place in _MIDDLE])
    if views.min() < -_DARK_RELIEF * views.max():
        return [], []
    reach = int(_MIDDLE[0] * count)
    start = _walk(frame, range(reach + 2), views)
    end = _walk(frame, range(count - 1, count - reach - 3, -1), views)
    flats, darks = sorted(start[0] + end[0]), sorted(start[1] + end[1])
    if count - len(flats + darks) < _MIN_VIEWS:
        return [], []
    # The air in a transposed sinogram of line integrals looks like dark frames.
    may_be_air = is_guess and len(axes) == 2
    if darks and not flats and (may_be_air or not _is_counts(views - frame(darks[0]))):
        return [], []
    if is_guess and flats and not darks and _are_slices(views / frame(flats[0])):
        return [], []
    return flats, darks


def _is_counts(views: np.ndarray) -> bool:
    """Line integrals are lowest at the ends of the detector, where counts are highest."""
    profile = views.mean(axis=(0, 1))
    return bool(max(profile[0], profile[-1]) > profile.mean())


def _profile(data: LazyArray, axes: str, index: int) -> np.ndarray:
    """(rows, blocks) of one frame."""
    step = -(-data.shape[axes.index("s")] // _ROWS) if "s" in axes else 1
    rows = read(data, axes, slice(step // 2, None, step), slice(index, index + 1), ALL)[:, 0]
    blocks = np.array_split(np.nan_to_num(rows), min(_BLOCKS, rows.shape[1]), axis=1)
    return np.stack([np.median(block, axis=1) for block in blocks], axis=1)


def _walk(frame: Frame, indices: range, views: np.ndarray) -> tuple[list[int], list[int]]:
    """The flats and the darks from one end inwards, as far as the first view."""
    flats: list[int] = []
    darks: list[int] = []
    for place, index in enumerate(indices[:-1]):
        if _is_dark(frame(index), views):
            darks.append(index)
        elif _is_open(frame(index), frame(flats[0]) if flats else None, views):
            flats.append(index)
        else:
            first, second = frame(index), frame(indices[place + 1])
            break
    else:
        return [], []
    dark = frame(darks[0]) if darks else np.zeros(())
    if flats and not _is_put_in(*(x - dark for x in (frame(flats[-1]), first, second, views))):
        # Those were views, and only the darks outside them are left.
        first = frame(flats[0])
        darks, flats = [i for i in darks if indices.index(i) < indices.index(flats[0])], []
    is_lit = (first - dark).mean() > _FULL_VIEW * (views - dark).mean()
    return (flats, darks) if is_lit else ([], [])


def _is_dark(frame: np.ndarray, views: np.ndarray) -> bool:
    relief = _DARK_RELIEF * (views.max() - frame.mean())
    is_low = frame.mean() < _DARK_LEVEL * views.max() and (frame < views + relief).all()
    return bool(is_low and np.ptp(frame) < relief)


def _is_open(frame: np.ndarray, flat: np.ndarray | None, views: np.ndarray) -> bool:
    """Whether it is at least as bright as the views everywhere, and like any `flat` before it."""
    if frame.min() <= 0 or (views > _MAX_TRANSMISSION * frame).any():
        return False
    if flat is None:
        return True
    return bool((frame / flat).std() < _SAME_FLAT * (views / flat).std(axis=(1, 2)).mean())


def _is_put_in(flat: np.ndarray, first: np.ndarray, second: np.ndarray, views: np.ndarray) -> bool:
    """Whether the whole object appears at once, between `flat` and the `first` view."""
    if flat.min() <= 0:
        return False
    # A change of gain leaves the ratio even, and a change of offset the difference.
    for beam in (flat, flat.mean()):
        shadow, step = ((flat - first) / beam).std(), ((second - first) / beam).std()
        if shadow < max(_SUDDEN * step, _FAINTEST_SHADOW):
            return False
    # All views hold one mass, so against another view their shadows would cancel.
    shadows = -np.log(np.maximum(views / flat, _FAINTEST_SHADOW))
    if shadows.mean() < _NET_SHADOW * np.abs(shadows).mean():
        return False
    shaded = 1 - (first / flat).mean() > _FULL_VIEW * (1 - (views / flat).mean())
    return bool(shaded and _is_counts(views / flat))


def _are_slices(passed: np.ndarray) -> bool:
    """Whether (frames, rows, blocks) are sinograms, so that the open ones lie above the object."""
    if passed.shape[1] == 1:
        return False
    integrals = -np.log(np.maximum(passed, _FAINTEST_SHADOW))
    mass = integrals.sum(axis=2)
    same_in_frames, same_in_rows = (
        mass.std(axis=axis).mean() < _SAME_MASS * abs(mass.mean()) for axis in (0, 1)
    )
    rows_turn = integrals.std(axis=1).mean() > _SUDDEN * integrals.std(axis=0).mean()
    return bool(same_in_rows and (rows_turn or not same_in_frames))


@dataclass(frozen=True, eq=False)
class _Part:
    """Some of the frames of `whole`, read only when sliced."""

    whole: LazyArray
    axis: int
    indices: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self.whole.shape
        return (*shape[: self.axis], len(self.indices), *shape[self.axis + 1 :])

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        """`key` has a slice for each axis."""
        indices = self.indices[key[self.axis]]
        step = key[self.axis].step or 1
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != step) + 1)
        spans = [slice(int(run[0]), int(run[-1]) + 1, step) for run in runs]
        pieces = [self.whole[(*key[: self.axis], span, *key[self.axis + 1 :])] for span in spans]
        return np.concatenate(pieces, axis=self.axis)

"""A series in time: one array with a time axis, or one stack or folder for each camera."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise, zip_longest
from pathlib import Path
from statistics import mode

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import Frames, describe
from svct_tools.formats.containers.limits import check_series
from svct_tools.formats.scans.any_container import is_folder
from svct_tools.formats.scans.names import Reference
from svct_tools.formats.scans.raw_scan import LazyArray, RawScan, Series
from svct_tools.formats.scans.sinograms import open_scan

_LETTERS = [sorted(axes) for axes in ("tvsd", "tvd", "tsd", "td")]


def open_series(
    paths: Sequence[Path],
    axes: str,
    array: str | None,
    flats: Sequence[Path],
    darks: Sequence[Path],
) -> RawScan:
    """One path whose `axes` have a v, or else a path for each camera. Only headers are read.

    There are as many `flats` and `darks` as paths, or none.
    """
    _check_request(paths, axes, {"flats": flats, "darks": darks})
    parts = [
        open_scan(path, array, flat, dark, axes)
        for path, flat, dark in zip_longest(paths, flats, darks)
    ]
    _check_frames(paths, parts, axes)
    _check_own_references(parts, [*flats, *darks])
    sizes = {"v": len(parts), "s": 1} | dict(zip(axes, parts[0].data.shape, strict=True))
    name = f"the series of {paths[0]} to {paths[-1]}" if paths[1:] else parts[0].name
    shape = sizes["v"], sizes["s"], sizes["d"]
    check_series(name, sizes["t"], shape)

    def read(time: int) -> np.ndarray:
        return np.concatenate([_frame(part.data, axes, time) for part in parts])

    raw = replace(
        parts[0],
        name=name,
        data=Frames(shape, lambda view, key: read(0)[view][key]),
        axes="vsd",
        view_axis=0,
        flats=_references(parts, axes, shape, "flats"),
        darks=_references(parts, axes, shape, "darks"),
        files=tuple(file for part in parts for file in part.files),
        series=Series(sizes["t"], read, axes),
    )
    if "v" not in axes:  # A list beside one camera's frames is not the angles of all.
        raw = replace(raw, angles=None, angle_unit=None, other_angles={})
    return raw.noting(*(note for part in parts for note in part.notes))


def _check_request(paths: Sequence[Path], axes: str, given: dict[str, Sequence[Path]]) -> None:
    if sorted(axes) not in _LETTERS:
        raise SvctError(
            f"--axes {axes} is no series. Give tvsd or tvd for one array, or tsd or td for a path "
            "for each camera, with the letters in the order of the files' axes."
        )
    if "v" not in axes and len(paths) == 1:
        raise SvctError(
            f"--axes {axes} has no v, so each path is a camera, but only {paths[0]} is named. "
            "Name every camera's file or folder, or add v to --axes."
        )
    places = [path.resolve() for path in paths]
    if twice := next((p for at, p in enumerate(paths) if places[at] in places[:at]), None):
        raise SvctError(f"{twice} is named twice. Name each camera once.")
    _check_order(paths)
    for kind, files in given.items():
        if files and len(files) != len(paths):
            raise SvctError(
                f"Give --{kind} once for each path, in their order: {len(paths)} in all, "
                f"not {len(files)}."
            )


def _check_order(paths: Sequence[Path]) -> None:
    """A shell sorts cam120 before cam30, which would give the cameras each other's angles."""
    for texts in zip(*(re.findall(r"\d+", str(path)) for path in paths), strict=False):
        digits = [text[0] for text in texts]
        for at, (before, after) in enumerate(pairwise(texts)):
            if digits == sorted(digits) and len(before) > len(after) and int(before) > int(after):
                raise SvctError(
                    f"{paths[at]} is named before {paths[at + 1]}, as a shell sorts them. Name the "
                    "cameras in the order of their numbers, and give their angles in that order."
                )


def _check_own_references(parts: Sequence[RawScan], given: Sequence[Path]) -> None:
    """Flats or darks that were found beside several cameras would be pooled for each of them."""
    named = {path.resolve() for path in given}
    for one, other in pairwise(parts):
        for file in sorted(set(one.files) & set(other.files)):
            if named.isdisjoint([file.resolve(), file.resolve().parent]):
                raise SvctError(
                    f"{file} may belong to {one.name} or to {other.name}. "
                    "Give --flats and --darks once for each camera, in their order."
                )


def _frame(array: LazyArray, axes: str, time: int) -> np.ndarray:
    """One frame as (views, rows, columns). An array with no time axis is the frame itself."""
    timed = axes if len(array.shape) == len(axes) else axes.replace("t", "")
    values = array[tuple(time if axis == "t" else slice(None) for axis in timed)]
    order = "".join(axis for axis in "vs" if axis not in axes) + axes.replace("t", "")
    return np.array(values, ndmin=3).transpose([order.index(axis) for axis in "vsd"])


def _references(
    parts: Sequence[RawScan], axes: str, shape: tuple[int, ...], kind: Reference
) -> Frames | None:
    """Each camera's mean flat or dark, in the shape of a frame."""
    arrays = [getattr(part, kind) for part in parts]
    if all(array is None for array in arrays):
        return None
    time = axes.index("t")
    for part, array in zip(parts, arrays, strict=True):
        if array is None:
            raise SvctError(f"{part.name} has no {kind}, though other cameras do. Give --{kind}.")
        own = np.delete(array.shape, time) if len(array.shape) == len(axes) else array.shape
        if not np.array_equal(own, wanted := np.delete(part.data.shape, time)):
            raise SvctError(
                f"The {kind} of {part.name} are {describe(array.shape)}, but a frame is "
                f"{describe(tuple(wanted))}. Give --{kind} of that size, and check --axes."
            )

    def mean(array: LazyArray) -> np.ndarray:
        count = array.shape[time] if len(array.shape) == len(axes) else 1
        return np.asarray(sum(_frame(array, axes, at) / count for at in range(count)))

    means = cache(lambda: np.concatenate([mean(array) for array in arrays]))
    return Frames(shape, lambda view, key: means()[view][key])


def _check_frames(paths: Sequence[Path], parts: Sequence[RawScan], axes: str) -> None:
    """Every camera has to have the same frames, of one size, with none missing."""
    time, firsts = axes.index("t"), {}
    for path, part in zip(paths, parts, strict=True):
        if is_folder(path) and time == 0:
            firsts[part.files[0]] = _first_number(part.files[: part.data.shape[0]])
    shapes = [tuple(part.data.shape) for part in parts]
    usual = mode(shapes)
    other = parts[shapes.index(usual)].name
    for part, shape in zip(parts, shapes, strict=True):
        if shape[time] != usual[time]:
            raise SvctError(
                f"{part.name} has {shape[time]:,} frames, but {other} has {usual[time]:,}. "
                "Every camera needs the same frames."
            )
        if shape != usual:
            raise SvctError(
                f"{part.name} is {describe(shape)}, but {other} is {describe(usual)}. "
                "Crop the cameras' frames to one size."
            )
    # Numbers that are far apart are each camera's own count.
    known = {file: first for file, first in firsts.items() if first is not None}
    for (file, first), (later, start) in pairwise(sorted(known.items(), key=lambda x: x[1])):
        if 0 < start - first < usual[time]:
            raise SvctError(
                f"The frames of one camera begin with {file}, and those of another with {later}. "
                "Give frames that were taken together the same number."
            )


def _first_number(files: Sequence[Path]) -> int | None:
    """Where the names count the files, the first number. It raises if the count has a gap."""
    pieces = [re.split(r"(\d+)", file.name) for file in files]
    if len(files) < 2 or len({len(parts) for parts in pieces}) > 1:
        return None
    for at in range(len(pieces[0]) - 2, 0, -2):
        numbers = [int(parts[at]) for parts in pieces]
        steps = [after - before for before, after in pairwise(numbers)]
        step = min(steps)
        # A clock in the names has no steady step.
        if step <= 0 or 2 * steps.count(step) < len(steps) or any(s % step for s in steps):
            continue
        if (gap := next((i for i, s in enumerate(steps) if s > step), None)) is not None:
            parts = pieces[gap]
            parts[at] = str(numbers[gap] + step).zfill(len(parts[at]))
            raise SvctError(
                f"{files[gap].with_name(''.join(parts))} is missing: {files[gap].name} is followed "
                f"by {files[gap + 1].name}. Copy that frame, or keep only those on one side of it."
            )
        return numbers[0]
    return None

"""A folder of frames, with one file for each view or each slice."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, Frames, describe, entries_of, suffix_of
from svct_tools.formats.containers.fits import FITS_SUFFIXES
from svct_tools.formats.containers.mrc import MRC_SUFFIXES
from svct_tools.formats.containers.tiff import TIFF_SUFFIXES
from svct_tools.formats.export.results import is_result
from svct_tools.formats.scans.angles import in_order, with_named_angles
from svct_tools.formats.scans.any_container import BINARY_SUFFIXES, open_container
from svct_tools.formats.scans.names import (
    REFERENCES,
    Reference,
    names_result,
    reference_named,
    words_in,
)
from svct_tools.formats.scans.raw_scan import Lengths, RawScan
from svct_tools.formats.scans.reference_frames import with_frames

_MAIN_RUN = 0.9
"""A run with more than this share of the files is the scan, and the others are strays."""
_PREFERRED = (FITS_SUFFIXES, (*TIFF_SUFFIXES, ".png"), MRC_SUFFIXES)
"""Beside FITS frames a picture is a preview, and beside pictures an MRC file is their stack."""


def open_folder(
    folder: Path, array: str | None, taken: Collection[Path], series: str | None
) -> RawScan:
    """`array` names one of several runs. `taken` are files that are known not to be views.

    In a `series` with four axes, each file is a stack.
    """
    kinds = by_kind(frames_in(folder, taken))
    if not kinds[None]:
        raise no_frames(folder)
    others = [path for path in kinds[None] if array or not is_reconstructed(path.stem)]
    others = others or kinds[None]
    views, fields = in_order(_choose_run(folder, others, array))
    axes = 3 if len(series or "") == 4 else 2
    data = stack(folder, views, axes=axes)
    lengths = Lengths(data.pixel_size)
    raw = RawScan(str(folder), data, notes=data.notes, files=tuple(views), lengths=lengths)
    if data.kind == "MRC" and len(data.shape) == 3:
        raw = replace(raw, view_axis=0)
    if not array and (strays := sorted(set(others) - set(views))):
        note = f"files that are named unlike the views are left out: {len(strays)}"
        raw = raw.noting(f"{note}, such as {strays[0].name}. If they are flats, give --flats.")
    for kind in REFERENCES:
        if files := kinds[kind]:
            raw = with_frames(raw, kind, stack(folder, files, stacks=True, axes=axes), files)
    return with_named_angles(raw, fields)


def _choose_run(folder: Path, paths: list[Path], wanted: str | None) -> list[Path]:
    runs = runs_of(paths)
    longest = max(runs.values(), key=len)
    if wanted in runs:
        return runs[wanted]
    if len(longest) == 1 and not wanted:  # Frames named by letters, or a single file.
        return paths
    if len(longest) > _MAIN_RUN * len(paths) and not wanted:
        return longest
    listed = ", ".join(f"{name} ({len(run)} files)" for name, run in list(runs.items())[:20])
    raise SvctError(
        f"{folder} holds these runs of frames: {listed}.\nChoose one with --array NAME."
    )


def holds_frames(folder: Path) -> bool:
    """Judged by names alone, so that a large folder is quickly passed over."""
    suffixes = sum(_PREFERRED, ())
    return folder.is_dir() and any(suffix_of(path) in suffixes for path in folder.glob("[!.]*"))


def frames_in(folder: Path, taken: Collection[Path] = ()) -> list[Path]:
    """The folder's frames, without what svct wrote and the resolved paths in `taken`."""
    entries = [path for path in entries_of(folder) if not taken or path.resolve() not in taken]
    for suffixes in _PREFERRED:
        if found := [p for p in entries if suffix_of(p) in suffixes and not is_result(p)]:
            return found
    return []


def no_frames(folder: Path) -> SvctError:
    entries = entries_of(folder)
    remedy = "Name the sinogram's file itself."
    if children := [path.name for path in entries if holds_frames(path)]:
        remedy = f"Name one of its folders: {', '.join(children[:8])}."
    elif any(suffix_of(path) in BINARY_SUFFIXES for path in entries):
        remedy = (
            "Convert its binary files to one .npy, with your own type and sizes:\n"
            "numpy.save('scan.npy', [numpy.fromfile(name, 'uint16').reshape(-1, DETECTORS) "
            "for name in FILES])"
        )
    return SvctError(f"{folder} holds no TIFF, PNG, FITS or MRC files of views. {remedy}")


def by_kind(paths: list[Path]) -> dict[Reference | None, list[Path]]:
    """Sort a folder's files into flats, darks and, under None, the rest."""
    words = {path: set(words_in(path.stem)) for path in paths}
    # A word that every file has, as in flat_corrected_001, marks nothing.
    shared = set.intersection(*words.values()) if paths else set()
    for short in (True, False):  # If that leaves no views, `dc` is part of the sample's name.
        kinds = defaultdict(list)
        for path in paths:
            kinds[reference_named(*words[path] - shared, short=short)].append(path)
        if kinds[None]:
            break
    return kinds


def runs_of(paths: list[Path]) -> dict[str, list[Path]]:
    """Files whose names differ only in their numbers form a run, named like `scan_N.tif`."""
    runs = defaultdict(list)
    for path in paths:
        runs[re.sub(r"[-+]?\d+([.,p]\d+)?", "N", path.name)].append(path)
    return runs


def is_reconstructed(name: str) -> bool:
    return any(map(names_result, words_in(name)))


def stack(folder: Path, paths: list[Path], stacks: bool = False, axes: int = 2) -> FileArray:
    """One frame with so many `axes` from each file. With `stacks`, a file may hold several."""
    first, *others = arrays = [open_container(path).arrays[""] for path in paths]
    for array in arrays:
        array.require_real()
        if others and len(array.shape) > axes + stacks:
            raise SvctError(f"{array.path} is a stack itself. Name one file, not the folder.")
        if array.shape[-axes:] != first.shape[-axes:]:
            raise SvctError(
                f"{array.path} is {describe(array.shape)}, but {first.path.name} is "
                f"{describe(first.shape)}. Keep one scan in a folder."
            )
    if not others:
        return first
    places = [(array, page) for array in arrays for page in np.ndindex(array.shape[:-axes])]
    shape = (len(places), *first.shape[-axes:])
    # Through a copy, so that no file stays open or in memory.
    frames = Frames(shape, lambda i, key: replace(places[i][0])[(*places[i][1], *key)])
    dtype = np.result_type(*{array.dtype for array in arrays})
    notes = tuple(dict.fromkeys(note for array in arrays for note in array.notes))
    return FileArray(folder, first.kind, shape, dtype, lambda: frames, notes, first.pixel_size)

"""The files of a folder that hold one frame each, sorted into runs and stacked."""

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
from svct_tools.formats.scans.any_container import BINARY_SUFFIXES, open_container
from svct_tools.formats.scans.names import Reference, names_result, reference_named, words_in

_PREFERRED = (FITS_SUFFIXES, (*TIFF_SUFFIXES, ".png"), MRC_SUFFIXES)
"""Beside FITS frames a picture is a preview, and beside pictures an MRC file is their stack."""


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


def stack(folder: Path, paths: list[Path], stacks: bool = False) -> FileArray:
    """One frame from each file. With `stacks`, as for flats and darks, a file may hold several."""
    first, *others = arrays = [open_container(path).arrays[""] for path in paths]
    for array in arrays:
        array.require_real()
        if others and len(array.shape) not in ((2, 3) if stacks else (2,)):
            raise SvctError(f"{array.path} is a stack itself. Name one file, not the folder.")
        if array.shape[-2:] != first.shape[-2:]:
            raise SvctError(
                f"{array.path} is {describe(array.shape)}, but {first.path.name} is "
                f"{describe(first.shape)}. Keep one scan in a folder."
            )
    if not others:
        return first
    places = [(array, page) for array in arrays for page in np.ndindex(array.shape[:-2])]
    shape = (len(places), *first.shape[-2:])
    # Through a copy, so that no file stays open or in memory.
    frames = Frames(shape, lambda i, key: replace(places[i][0])[(*places[i][1], *key)])
    dtype = np.result_type(*{array.dtype for array in arrays})
    notes = tuple(dict.fromkeys(note for array in arrays for note in array.notes))
    return FileArray(folder, first.kind, shape, dtype, lambda: frames, notes, first.pixel_size)

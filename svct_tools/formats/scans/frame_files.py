"""The TIFF, PNG or MRC files of a folder, sorted by name and stacked."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import (
    FileArray,
    Frames,
    describe,
    natural_key,
    reading,
    require_content,
    suffix_of,
    words_of,
)
from svct_tools.formats.containers.limits import check_size
from svct_tools.formats.containers.mrc import MRC_SUFFIXES, open_mrc
from svct_tools.formats.containers.pictures import open_picture
from svct_tools.formats.containers.tiff import open_tiff
from svct_tools.formats.export.results import is_result
from svct_tools.formats.scans.names import REFERENCES, Reference, any_reference, full_reference

TIFF_SUFFIXES = (".tif", ".tiff")


def entries_of(folder: Path) -> list[Path]:
    """In natural order, without the hidden ones."""
    with reading(folder, "folder"):
        return sorted(sorted(folder.glob("[!.]*")), key=natural_key)


def holds_frames(folder: Path) -> bool:
    """Judged by names alone, so that a large folder is quickly passed over."""
    suffixes = (*TIFF_SUFFIXES, ".png", *MRC_SUFFIXES)
    return folder.is_dir() and any(suffix_of(path) in suffixes for path in folder.glob("[!.]*"))


def frames_in(folder: Path, taken: Collection[Path] = ()) -> list[Path]:
    """Without what svct wrote, and the resolved paths in `taken`. MRC counts if it is alone."""
    entries = [path for path in entries_of(folder) if not taken or path.resolve() not in taken]
    pictures = [path for path in entries if suffix_of(path) in (*TIFF_SUFFIXES, ".png")]
    pictures = [path for path in pictures if not is_result(path)]
    return pictures or [path for path in entries if suffix_of(path) in MRC_SUFFIXES]


def group(paths: list[Path]) -> dict[str, list[Path]]:
    """Files whose names differ only in their numbers form one run. A lone run is `frames`."""
    runs, references = _sorted_by(paths, any_reference)
    if not runs:  # So `dc` or `ref` is part of the sample's name.
        runs, references = _sorted_by(paths, full_reference)
    if len(runs) == 1 or all(len(run) == 1 for run in runs.values()):
        return {"frames": [path for run in runs.values() for path in run], **references}
    return {**runs, **references}


def named_as(paths: list[Path], kind: Reference) -> list[Path]:
    """The flats or darks in a folder that is known to hold them, with or without other frames."""
    return _sorted_by(paths, any_reference)[1].get(kind, paths) if paths else []


def _sorted_by(
    paths: list[Path], kind_of: Callable[..., Reference | None]
) -> tuple[dict[str, list[Path]], dict[str, list[Path]]]:
    runs: dict[str, list[Path]] = defaultdict(list)
    references: dict[str, list[Path]] = defaultdict(list)
    # A word that every file has, as in flat_corrected_001, marks nothing.
    shared = set.intersection(*(set(words_of(path.stem)) for path in paths))
    for path in paths:
        if kind := kind_of(*(set(words_of(path.stem)) - shared)):
            references[kind].append(path)
        else:
            runs[re.sub(r"\d+", "N", path.name)].append(path)
    return runs, references


def stack(folder: Path, paths: list[Path], name: str = "frames") -> FileArray:
    """One frame from each file. Flats and darks may also come as several stacks."""
    if not paths:
        raise SvctError(f"{folder} holds only flats and darks.")
    first = _open(paths[0])
    if len(paths) == 1:
        return first
    if len(first.shape) == 2:
        check_size(str(folder), (len(paths), *first.shape))
    arrays = [first, *map(_open, paths[1:])]
    for array in arrays:
        if len(array.shape) not in ((2, 3) if name in REFERENCES else (2,)):
            raise SvctError(f"{array.path} is a stack itself. Name one file, not the folder.")
        if array.shape[-2:] != first.shape[-2:]:
            raise SvctError(
                f"{array.path} is {describe(array.shape)}, but {first.path.name} is "
                f"{describe(first.shape)}. Keep one scan in a folder."
            )
    return _joined(folder, arrays)


def _joined(folder: Path, arrays: list[FileArray]) -> FileArray:
    first = arrays[0]
    places = [(array, page) for array in arrays for page in np.ndindex(array.shape[:-2])]
    shape = (len(places), *first.shape[-2:])
    # Through a copy, so that no file stays open or in memory.
    frames = Frames(shape, lambda i, key: replace(places[i][0])[(*places[i][1], *key)])
    dtype = np.result_type(*{array.dtype for array in arrays})
    notes = tuple(dict.fromkeys(note for array in arrays for note in array.notes))
    rules = tuple(sorted({rule for array in arrays for rule in array.corrections}))
    return FileArray(
        folder, first.kind, shape, dtype, lambda: frames, notes, rules, first.pixel_size
    )


def _open(path: Path) -> FileArray:
    require_content(path)
    if suffix_of(path) in MRC_SUFFIXES:
        return open_mrc(path)
    return open_picture(path) if suffix_of(path) == ".png" else open_tiff(path)

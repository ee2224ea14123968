"""A folder of TIFF or PNG files, one for each view or each slice."""

import re
from collections import defaultdict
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
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.limits import check_size
from svct_tools.formats.containers.pictures import open_picture
from svct_tools.formats.containers.tiff import open_tiff
from svct_tools.formats.export.results import is_result
from svct_tools.formats.scans.angles import names_angles, parse_angles
from svct_tools.formats.scans.named_scan import names_darks, names_flats


def open_folder(folder: Path) -> Contents:
    """Files whose names differ only in their numbers form one array, in natural order."""
    with reading(folder, "folder"):
        files = sorted(sorted(folder.glob("[!.]*")), key=natural_key)
    pictures = [path for path in files if suffix_of(path) in (".tif", ".tiff", ".png")]
    pictures = [path for path in pictures if not is_result(path)]
    if not pictures:
        raise SvctError(f"{folder} holds no TIFF or PNG files. Name the sinogram's file itself.")
    stacks = _group(pictures)
    contents = Contents(folder, {name: _stack(folder, paths) for name, paths in stacks.items()})
    contents.elsewhere += [path for paths in stacks.values() for path in paths]
    for name, array in contents.arrays.items():
        # Flats are taken with projections, so then each file is a view.
        if "flats" in stacks and len(array.shape) == 3 and len(stacks[name]) > 1:
            contents.texts[f"{name}/axes"] = "theta:y:x"
    for path in files:
        if names_angles(path.stem) and suffix_of(path) in (".txt", ".csv", ".npy"):
            angles, unit = parse_angles(str(path))
            contents.elsewhere.append(path)
            contents.add_value("angles", angles)
            contents.texts["angles/units"] = unit or ""
    return contents


def _group(paths: list[Path]) -> dict[str, list[Path]]:
    references, runs = defaultdict(list), defaultdict(list)
    # A word that every file has, as in flat_corrected_001, marks nothing.
    shared = set.intersection(*(set(words_of(path.stem)) for path in paths))
    for path in paths:
        words = set(words_of(path.stem)) - shared
        if any(map(names_flats, words)):
            references["flats"].append(path)
        elif any(map(names_darks, words)):
            references["darks"].append(path)
        else:
            runs[re.sub(r"\d+", "N", path.name)].append(path)
    if len(runs) == 1 or all(len(run) == 1 for run in runs.values()):
        return {"frames": [path for run in runs.values() for path in run], **references}
    return {**runs, **references}


def _stack(folder: Path, paths: list[Path]) -> FileArray:
    if not paths:
        raise SvctError(f"{folder} holds only flats and darks.")
    first = _open(paths[0])
    if len(paths) == 1:
        return first
    shape = (len(paths), *first.shape)
    if len(shape) == 3:
        check_size(str(folder), shape)
    arrays = [first, *map(_open, paths[1:])]
    for array in arrays:
        if len(array.shape) != 2:
            raise SvctError(f"{array.path} is a stack itself. Name one file, not the folder.")
        if array.shape != first.shape:
            raise SvctError(
                f"{array.path} is {describe(array.shape)}, but {first.path.name} is "
                f"{describe(first.shape)}. Keep one scan in a folder."
            )
    dtype = np.result_type(*{array.dtype for array in arrays})
    # Through a copy, so that no file stays open or in memory.
    frames = Frames(shape, lambda i, key: replace(arrays[i])[key])
    notes = tuple(dict.fromkeys(note for array in arrays for note in array.notes))
    corrections = tuple(sorted({rule for array in arrays for rule in array.corrections}))
    return FileArray(folder, first.kind, shape, dtype, lambda: frames, notes, corrections)


def _open(path: Path) -> FileArray:
    require_content(path)
    return open_picture(path) if suffix_of(path) == ".png" else open_tiff(path)

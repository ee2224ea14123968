"""A folder of TIFF, PNG or MRC files, one for each view or each slice."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import suffix_of, words_of
from svct_tools.formats.containers.binary import BINARY_SUFFIXES
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.scans.angles import names_angles, parse_angles
from svct_tools.formats.scans.frame_files import entries_of, frames_in, group, holds_frames, stack
from svct_tools.formats.scans.names import REFERENCES, full_reference


def open_folder(folder: Path, taken: Collection[Path], top: Path) -> Contents:
    """Each run of files is one array. `taken` are files that are known not to be views.

    `top` is the folder that the user named, which may hold the angles of its child `folder`.
    """
    if not (pictures := frames_in(folder, taken)):
        raise no_frames(folder)
    runs = group(pictures)
    contents = Contents(folder, {name: stack(folder, paths, name) for name, paths in runs.items()})
    contents.elsewhere += [path for paths in runs.values() for path in paths]
    for kind in set(REFERENCES) & set(runs):
        if not all(full_reference(*words_of(path.stem)) for path in runs[kind]):
            rules = (*contents.arrays[kind].corrections, "short-reference-names")
            contents.arrays[kind] = replace(contents.arrays[kind], corrections=rules)
    for path in (path for place in dict.fromkeys([top, folder]) for path in entries_of(place)):
        if names_angles(path.stem) and suffix_of(path) in (".txt", ".csv", ".npy"):
            angles, unit = parse_angles(str(path))
            contents.elsewhere.append(path)
            contents.add_value("angles", angles)
            contents.texts["angles/units"] = unit or ""
    return contents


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
    return SvctError(f"{folder} holds no TIFF or PNG files. {remedy}")

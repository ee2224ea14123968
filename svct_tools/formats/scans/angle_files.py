"""Angles that lie outside a scan's frames: in a file beside them, or in their names."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from svct_tools.formats.containers.arrays import suffix_of
from svct_tools.formats.scans.angles import TILT_SUFFIXES, names_angles, parse_angles, unit_named
from svct_tools.formats.scans.raw_scan import RawScan

_IMOD_ENDING = re.compile(r"_(ali|preali|fixed|orig)$")
"""What IMOD adds to the name of a stack, but not to that of its angles."""
_NUMBER = re.compile(r"([-+]?\d+(?:[.,p]\d+)?)")
_MAX_DEGREES = 720
"""A number in a name that goes beyond this is no angle, unless the name says so."""


def tilts_beside(path: Path) -> list[Path]:
    """The .tlt and .rawtlt files that have a stack's name, best first."""
    stem = path.stem.lower().removesuffix(".ome")
    stems = [stem, path.name.lower(), _IMOD_ENDING.sub("", stem)]
    return [file for name in stems for file in _tilts(path.parent) if file.stem.lower() == name]


def angle_files_in(folder: Path) -> list[Path]:
    """The files that list the angles of the one scan in a folder, best first."""
    lists = [p for p in sorted(folder.glob("[!.]*")) if suffix_of(p) in (".txt", ".csv", ".npy")]
    tilts = _tilts(folder)
    is_one_series = len({file.stem.lower() for file in tilts}) == 1
    return [file for file in lists if names_angles(file.stem)] + (tilts if is_one_series else [])


def with_angle_file(raw: RawScan, files: list[Path]) -> RawScan:
    """Take the first list that fits the data. One that does not is for the caller to refuse."""
    if not files:
        return raw
    for file in files:
        angles, unit = parse_angles(str(file))
        if len(angles) in raw.data.shape:
            break
    else:
        raw = replace(raw, name=f"{raw.name} (with the angles in {file.name})")
    if suffix_of(file) in TILT_SUFFIXES and raw.data.shape[:-2] == angles.shape:
        raw = replace(raw, view_axis=0)
    return replace(raw, angles=angles, angle_unit=unit, other_angles={}, files=(*raw.files, file))


def in_order(paths: list[Path]) -> tuple[list[Path], dict[str, np.ndarray]]:
    """Sort a run as it was taken, and give the numbers in its names that do not count its files.

    Each list of numbers is named by its place, as in `scan_*deg_000`.
    """
    pieces = [_NUMBER.split(path.stem) for path in paths]
    if len({len(parts) for parts in pieces}) > 1:
        return paths, {}
    fields, counter = {}, None
    for at in range(1, len(pieces[0]), 2):
        texts = [re.sub("[,p]", ".", parts[at]) for parts in pieces]
        values = np.array(texts, float)
        if all(text.startswith("-") for text in texts):  # Then it is a hyphen.
            values = -values
        name = "".join([*pieces[0][:at], "*", *pieces[0][at + 1 :]])
        if _counts_files(values) and not _is_marked(name):
            counter = values
        elif np.ptp(values):
            fields[name] = values
    keys = [*fields.values()][::-1] + ([] if counter is None else [counter])
    order = np.lexsort(keys) if keys else range(len(paths))
    return [paths[i] for i in order], {name: values[order] for name, values in fields.items()}


def with_named_angles(raw: RawScan, fields: dict[str, np.ndarray]) -> RawScan:
    """A number that the names call an angle is one. Any other in the range of angles may be."""
    if marked := next(filter(_is_marked, fields), None):
        unit = unit_named(marked.partition("*")[2])
        return replace(raw, angles=fields[marked], angle_unit=unit, view_axis=0)
    likely = {name: x for name, x in fields.items() if np.abs(x).max() <= _MAX_DEGREES}
    return replace(raw, other_angles={f"the files' names, {name}": x for name, x in likely.items()})


def _counts_files(values: np.ndarray) -> bool:
    """Whether these are different whole numbers from 0 up, most of them one apart."""
    steps = np.diff(np.sort(values))
    is_whole = (values % 1 == 0).all() and values.min() >= 0
    return bool(is_whole and steps.size and steps.all() and np.median(steps) == 1)


def _is_marked(name: str) -> bool:
    return bool(re.search(r"(angle|theta|tilt)[ _=]?\*|\*[ _]?(deg|°|rad(?!io))", name, re.I))


def _tilts(folder: Path) -> list[Path]:
    files = sorted(folder.glob("[!.]*"))
    return [file for suffix in TILT_SUFFIXES for file in files if suffix_of(file) == suffix]

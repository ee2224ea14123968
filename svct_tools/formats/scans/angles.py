"""The views' angles: from --angles, from a file beside the frames, or from the frames' names."""

import math
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import describe, require_content, suffix_of, words_of
from svct_tools.formats.containers.limits import MAX_VIEWS
from svct_tools.formats.containers.numpy_files import open_npy
from svct_tools.formats.containers.text_table import read_table
from svct_tools.formats.scans.raw_scan import AngleUnit, RawScan

TILT_SUFFIXES = (".tlt", ".rawtlt")
"""IMOD's lists of angles, in degrees: as refined, and as the microscope recorded them."""
_SUFFIX = re.compile(r"[\s:]*(deg(rees?)?|°|rad(ians?)?)$", re.IGNORECASE)
_ANGLES_NAME = re.compile(
    r"(rot|rotation|proj|projection|view|tilt)?(ang|angle|theta)s?"
    r"(in)?(deg|degree|°|rad|radian)?s?"
)
_INDEX_NAME = re.compile(r"(row|view|projection)?(index|idx|id|no|number|unnamed)?")
_IMOD_ENDING = re.compile(r"_(ali|preali|fixed|orig)$")
"""What IMOD adds to the name of a stack, but not to that of its angles."""
_NUMBER = re.compile(r"([-+]?\d+(?:[.,p]\d+)?)")
_SPLIT_DECIMAL = re.compile(r"(_\d{3})_(\d{3}_\d{4,})$")
"""Oak Ridge writes 300.44° in file 520 as _300_440_0520."""
_has_unit = re.compile(r"\*[ _]?(deg|°|rad(?!io))", re.I).search
_is_labelled = re.compile(r"(angle|theta|tilt)[ _=]?\*", re.I).search
_MAX_DEGREES = 720
"""A number in a name that goes beyond this is no angle, unless the name says so."""


def parse_angles(spec: str) -> tuple[np.ndarray, AngleUnit | None]:
    """Angles as float64 in the unit they were given in, and that unit if it was stated.

    `spec` is a text, CSV or .npy file, `START:STOP:COUNT` with STOP left out, or `A,B,C`;
    any of them may end in `deg` or `rad`.
    """
    unit = None
    if not _is_file(spec) and (suffix := _SUFFIX.search(spec.strip())):
        spec, unit = spec.strip()[: suffix.start()], unit_named(suffix[1])
    if _is_file(spec):
        angles, stated = _read_file(Path(spec))
        unit = unit or stated
    else:
        angles = _parse_numbers(spec)
    _require_count(len(angles))
    if not np.isfinite(angles).all():
        raise SvctError(f"--angles {spec} has values that are empty, NaN or infinite.")
    return angles, unit


def unit_named(text: str) -> AngleUnit | None:
    """The unit in a name or an attribute, such as `angles_rad`, `theta (°)` or `degrees`."""
    words = set(words_of(text))
    if words & {"deg", "degs", "degree", "degrees", "°"}:
        return "degrees"
    return "radians" if words & {"rad", "rads", "radian", "radians"} else None


def names_angles(name: str) -> bool:
    """Whether an array, a column or a file of this name holds the views' angles."""
    return bool(_ANGLES_NAME.fullmatch("".join(words_of(name))))


def names_index(name: str) -> bool:
    # view_0 heads a view; pandas heads its index "Unnamed: 0".
    numbered = re.search(r"\d", name) and not name.startswith("Unnamed")
    return not numbered and bool(_INDEX_NAME.fullmatch("".join(words_of(name))))


def is_numbering(labels: np.ndarray) -> bool:
    return labels[0] in (0, 1) and bool((np.diff(labels) == 1).all())


def _is_file(spec: str) -> bool:
    # Unlike Path.is_file, this takes a list of angles that is too long to be a file's name.
    return os.path.isfile(spec)  # noqa: PTH113


def _parse_numbers(spec: str) -> np.ndarray:
    try:
        if ":" not in spec:
            return np.array([float(value) for value in spec.rstrip(", ").split(",")])
        start, stop, count = spec.split(":")
        first, last, views = float(start), float(stop), int(count)
    except ValueError:
        raise SvctError(
            f"--angles {spec!r} is not a file that exists, a range START:STOP:COUNT "
            "or a list such as 0,45,90deg."
        ) from None
    _require_count(views)
    if first == last or not math.isfinite(last - first):
        raise SvctError(f"--angles {spec} needs a finite START and STOP that differ.")
    return np.linspace(first, last, views, endpoint=False)


def _read_file(path: Path) -> tuple[np.ndarray, AngleUnit | None]:
    require_content(path)
    names: list[str] = []
    if suffix_of(path) == ".npy":
        array = open_npy(path)
        array.require_real()
        _require_count(max(array.shape, default=1))
        values = array[...].astype(np.float64)
    else:
        table = read_table(path)
        values, names = table.values, table.column_names
        if named := next(filter(names_angles, names), None):
            values, names = values[:, names.index(named)], [named]
        elif is_numbering(values[:, 0]) and (table.has_text or any(map(names_index, names))):
            raise SvctError(
                f"{path} numbers its rows, but has no column of angles.\n"
                "Head that column `angle`, and leave only numbers in it."
            )
    if values.size != max(values.shape, default=1):
        raise SvctError(
            f"{path} holds {describe(values.shape)} values, not one list of angles.\n"
            "Give one angle a line, with decimal points, or head their column `angle`."
        )
    unit = unit_named(" ".join(names)) or unit_named(path.stem)
    return values.ravel(), "degrees" if suffix_of(path) in TILT_SUFFIXES else unit


def _require_count(count: int) -> None:
    if not 1 <= count <= MAX_VIEWS:
        raise SvctError(f"--angles gives {count:,} views; it must give 1 to {MAX_VIEWS:,}.")


def tilts_beside(path: Path) -> list[Path]:
    """The .tlt and .rawtlt files that have a stack's name, best first."""
    stem = path.stem.lower().removesuffix(".ome")
    stems = [stem, path.name.lower(), _IMOD_ENDING.sub("", stem)]
    tilts = _tilts(path.parent)
    return [file for name in stems for file in tilts if file.stem.lower() == name]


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
    pieces = [_NUMBER.split(_SPLIT_DECIMAL.sub(r"\1.\2", path.stem)) for path in paths]
    if len({len(parts) for parts in pieces}) > 1:
        return paths, {}
    fields, counter = {}, None
    for at in range(1, len(pieces[0]), 2):
        texts = [re.sub("[,p]", ".", parts[at]) for parts in pieces]
        values = np.array(texts, float)
        if all(text.startswith("-") for text in texts):  # Then it is a hyphen.
            values = -values
        name = "".join([*pieces[0][:at], "*", *pieces[0][at + 1 :]])
        if _counts_files(values) and not _has_unit(name):
            counter = values
        elif np.ptp(values):
            fields[name] = values
    keys = [*fields.values()][::-1] + ([] if counter is None else [counter])
    order = np.lexsort(keys) if keys else range(len(paths))
    return [paths[i] for i in order], {name: values[order] for name, values in fields.items()}


def with_named_angles(raw: RawScan, fields: dict[str, np.ndarray]) -> RawScan:
    """A number that the names call an angle is one. Any other in the range of angles may be."""
    if marked := next((name for name in fields if _has_unit(name) or _is_labelled(name)), None):
        unit = unit_named(marked.partition("*")[2])
        return replace(raw, angles=fields[marked], angle_unit=unit, view_axis=0)
    likely = {name: x for name, x in fields.items() if np.abs(x).max() <= _MAX_DEGREES}
    return replace(raw, other_angles={f"the files' names, {name}": x for name, x in likely.items()})


def _counts_files(values: np.ndarray) -> bool:
    """Whether these are different whole numbers from 0 up, most of them one apart."""
    steps = np.diff(np.sort(values))
    is_whole = (values % 1 == 0).all() and values.min() >= 0
    return bool(is_whole and steps.size and steps.all() and np.median(steps) == 1)


def _tilts(folder: Path) -> list[Path]:
    files = sorted(folder.glob("[!.]*[tT][lL][tT]"))
    return [file for suffix in TILT_SUFFIXES for file in files if suffix_of(file) == suffix]

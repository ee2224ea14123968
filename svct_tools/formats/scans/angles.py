"""The value of --angles: a file, a range or a list."""

import math
import os
import re
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import describe, require_content, suffix_of, words_of
from svct_tools.formats.containers.limits import MAX_VIEWS
from svct_tools.formats.containers.numpy_files import open_npy
from svct_tools.formats.containers.text_table import read_table
from svct_tools.formats.scans.raw_scan import AngleUnit

TILT_SUFFIXES = (".tlt", ".rawtlt")
"""IMOD's lists of angles, in degrees: as refined, and as the microscope recorded them."""
_SUFFIX = re.compile(r"[\s:]*(deg(rees?)?|°|rad(ians?)?)$", re.IGNORECASE)
_ANGLES_NAME = re.compile(
    r"(rot|rotation|proj|projection|view|tilt)?(ang|angle|theta)s?"
    r"(in)?(deg|degree|°|rad|radian)?s?"
)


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
        raise SvctError(f"--angles {spec} has values that are NaN or infinite.")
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

"""A sinogram in a table, whose first row or column may hold angles or numbering."""

import re
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.text_table import read_table
from svct_tools.formats.scans.angles import is_numbering, names_angles, names_index, unit_named
from svct_tools.formats.scans.raw_scan import AngleUnit

_TURNS: dict[float, AngleUnit] = {
    180: "degrees",
    360: "degrees",
    np.pi: "radians",
    2 * np.pi: "radians",
}


def open_text(path: Path) -> Contents:
    table = read_table(path)
    contents = Contents(path)
    notes = list(table.notes)
    values = table.values
    # Each pass looks at columns, and leaves the table transposed for the next.
    for side, names, axes in (
        ("column", table.column_names, "theta:x"),
        ("row", table.row_names, "x:theta"),
    ):
        named = next((i for i, name in enumerate(names) if names_angles(name)), None)
        if sum(map(names_angles, names)) > 1:
            named = None  # angle_1, angle_2, ... head the views themselves.
        angles, unit = None, None
        if named is not None:
            angles, unit = values[:, named], unit_named(names[named])
            values, names = np.delete(values, named, axis=1), names[:named] + names[named + 1 :]
        if named != 0 and _starts_with_labels(values, names):
            labels, values = values[:, 0], values[:, 1:]
            if is_numbering(labels) or (names and names_index(names[0])):
                notes.append(f"the first {side} numbers the others, and is left out")
            elif angles is None and (unit := _unit_of_turn(labels)):
                angles = labels
            else:
                raise SvctError(
                    f"The first {side} of {path} runs from {labels[0]:g} to {labels[-1]:g}, like "
                    "labels and not like measurements.\nName it `angle` or `index`, or remove it."
                )
        if angles is not None and values.size:
            contents.add_value("angles", angles)
            contents.texts.update({"angles/units": unit or "", "axes": axes})
            if named is None:
                notes.append(f"the first {side} spans a turn or half of one, and gives the angles")
        values = _in_named_order(values, names[-values.shape[1] :]).T
    contents.arrays[""] = FileArray(
        path, "text", values.shape, values.dtype, lambda: values, tuple(notes)
    )
    return contents


def _in_named_order(values: np.ndarray, names: list[str]) -> np.ndarray:
    """Detectors go by their numbers, where a program sorted their names as d0, d1, d10, d2."""
    found = [re.fullmatch(r"(?:d|det|detector|pixel|bin)[ _]?(\d+)", n.lower()) for n in names]
    numbers = [int(match[1]) for match in found if match]
    return values[:, np.argsort(numbers)] if len(set(numbers)) == values.shape[1] else values


def _starts_with_labels(values: np.ndarray, names: list[str]) -> bool:
    """Neighbouring detectors and views are alike, and labels rise steadily on their own."""
    if values.shape[1] < 2:
        return False
    if names and names_index(names[0]):
        return True
    first, second = values[:, 0], values[:, 1]
    if _is_even(first):
        return not _is_even(second)
    steps = np.diff(first)
    steady = len(first) >= 8 and ((steps > 0).all() or (steps < 0).all())
    return bool(steady and np.ptp(first) > max(1, 10 * np.ptp(second)))


def _is_even(values: np.ndarray) -> bool:
    steps = np.diff(values)
    if len(values) < 4 or not np.isfinite(steps).all() or steps[0] == 0:
        return False
    return np.allclose(steps, steps.mean(), rtol=0.02, atol=0)


def _unit_of_turn(labels: np.ndarray) -> AngleUnit | None:
    """The unit in which evenly spaced labels cover a half or a full turn."""
    span, count = np.ptp(labels), len(labels)
    for turn, unit in _TURNS.items():
        if _is_even(labels) and np.isclose([span, span * count / (count - 1)], turn, 2e-3).any():
            return unit
    return None

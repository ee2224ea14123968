"""The tables of --cameras and --vectors, which have a row for each view."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import read_text, require_content, suffix_of, words_of
from svct_tools.formats.containers.limits import MAX_VIEWS
from svct_tools.formats.containers.numpy_files import open_npy
from svct_tools.formats.containers.text_table import read_table
from svct_tools.formats.scans.angles import is_numbering, names_index
from svct_tools.physics.geometry import Geometry
from svct_tools.store.recipe import Recipe

COLUMNS = ("angle_deg", "center", "magnification", "gain")
_SPELLINGS = {"".join(words_of(name)): name for name in COLUMNS} | {"centre": "center"}
_LABELS = ("camera", "cam", "name")
_POSITIVE = ("magnification", "gain")
_MAX_RATIO = 10
"""A magnification further from 1 is in another unit, such as percent."""


@dataclass(frozen=True)
class ViewTable:
    """`columns` has some of `COLUMNS`, or else `vectors`, with 12 numbers for each view."""

    name: str
    columns: dict[str, list]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def as_recipe(self) -> str:
        """A hash of its numbers, which is short enough for a line of history."""
        return f"table-{Recipe('table', self.columns).id}"

    def column(self, name: str, default: float) -> np.ndarray:
        return np.array(self.columns.get(name, [default] * len(self)), float)

    def select(self, views: Sequence[int] | np.ndarray, total: int) -> "ViewTable":
        """The rows of the chosen views. A table may list all `total` views, or only those."""
        if len(self) != total:
            self.require_rows(len(views))
            return self
        chosen = {name: [values[view] for view in views] for name, values in self.columns.items()}
        return ViewTable(self.name, chosen)

    def apply(self, circle: Geometry, binned: Callable[[float], float] = float) -> Geometry:
        """The circle with these cameras. `binned` takes a pixel of the file to its detector."""
        centers = np.array([*map(binned, self.columns.get("center", []))] or [circle.center])
        if (off := np.abs(centers - (circle.detectors - 1) / 2) > circle.detectors / 2).any():
            raise SvctError(
                f"A center of {self.name}, {self.columns['center'][off.argmax()]:g}, is off the "
                "detector. It counts pixels from the first, which is 0."
            )
        return circle.with_cameras(centers, self.column("magnification", 1))

    def require_rows(self, views: int) -> None:
        if len(self) != views:
            raise SvctError(f"{self.name} has {len(self)} rows, but there are {views} views.")


def read_cameras(path: Path) -> ViewTable:
    require_content(path)
    table, listed = read_table(path), f"{', '.join(COLUMNS[:-1])} and {COLUMNS[-1]}"
    if not table.column_names:
        raise SvctError(f"{path} needs a header, with any of the columns {listed}.")
    columns: dict[str, list] = {}
    for heading, values in zip(table.column_names, table.values.T, strict=True):
        word = "".join(words_of(heading))
        if word in _LABELS or (names_index(heading) and not np.isfinite(values).any()):
            continue
        if names_index(heading) and is_numbering(values):
            continue
        if (name := _SPELLINGS.get(word)) is None or name in columns:
            fault = "a second" if name else "the unknown"
            raise SvctError(f"{path} has {fault} column {heading!r}. It may have {listed}.")
        _require(path, np.isfinite(values), f"a finite {name}")
        if name in _POSITIVE:
            _require(path, values > 0, f"a {name} above zero")
        if name == "magnification":
            within = np.abs(np.log(values)) <= np.log(_MAX_RATIO)
            _require(path, within, f"a magnification from {1 / _MAX_RATIO:g} to {_MAX_RATIO}")
        columns[name] = values.tolist()
    for name in set(COLUMNS) - set(columns) if table.has_text else ():
        if re.search(rf"\b{name}\b", read_text(path), re.IGNORECASE):
            raise SvctError(f"The column {name} of {path} must hold only numbers, with no unit.")
    if not columns:
        raise SvctError(f"{path} has none of the columns {listed}.")
    return ViewTable(str(path), columns)


def read_vectors(path: Path) -> ViewTable:
    require_content(path)
    if suffix_of(path) == ".npy":
        array = open_npy(path)
        array.require_real()
        if np.prod(array.shape) > 12 * MAX_VIEWS:
            raise SvctError(f"{path} is past the limit of {MAX_VIEWS:,} views.")
        values = np.atleast_2d(array[...]).astype(float)
    else:
        values = read_table(path).values
        values = values[:, 1:] if values.shape[1] == 13 and is_numbering(values[:, 0]) else values
    if values.shape[1:] != (12,):
        raise SvctError(
            f"{path} must have a row of 12 numbers for each view: X, Y and Z of the source, of the "
            "detector's middle, and of the steps to the next column and row."
        )
    _require(path, np.isfinite(values).all(axis=1), "12 finite numbers")
    return ViewTable(str(path), {"vectors": values.tolist()})


def _require(path: Path, sound: np.ndarray, what: str) -> None:
    if len(sound) > MAX_VIEWS:
        raise SvctError(f"{path} is past the limit of {MAX_VIEWS:,} views.")
    if not sound.all():
        raise SvctError(f"Row {sound.argmin() + 1} of the table in {path} needs {what}.")

"""The named arrays and texts of a file that can hold several."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray


@dataclass
class Contents:
    """Names are paths such as `exchange/data`. An attribute lies under its owner's name."""

    path: Path
    arrays: dict[str, FileArray] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    elsewhere: list[Path] = field(default_factory=list)
    """The files that `path` links to."""
    broken_links: dict[str, str] = field(default_factory=dict)
    """Names that lead nowhere, each with where it leads: "a.h5, which is missing"."""

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys([self.path, *self.elsewhere]))

    def add_value(self, name: str, value: Any) -> None:
        """Keep a text or numbers that are already in memory, and pass over anything else."""
        try:
            values = np.asarray(value)
        except ValueError:  # A ragged list.
            return
        if values.dtype.kind in "USO" and values.size:
            items = [x.decode(errors="replace") if isinstance(x, bytes) else x for x in values.flat]
            if all(isinstance(item, str) for item in items):
                self.texts[name] = ":".join(items)  # As older NeXus files list their axes.
        elif values.dtype.kind in "biufc":
            self.arrays[name] = FileArray(
                self.path, "data", values.shape, values.dtype, lambda: values
            )

    def refuse_pickles(self) -> None:
        """Where nothing usable was found, these are the likely cause."""
        for array in self.arrays.values():
            if array.dtype.hasobject:
                array.require_real()

    def add_attributes(self, owner: str, attributes: Mapping[str, Any]) -> None:
        for key, value in attributes.items():
            # A matrix in an attribute is never the data.
            if np.asarray(value, dtype=object).ndim <= 1:
                self.add_value(join(owner, key), value)


def unreachable(path: Path, place: str) -> SvctError:
    return SvctError(f"{path} keeps its data in {place}.\nCopy all of the scan's files beside it.")


def join(group: str, name: str) -> str:
    return f"{group}/{name}" if group else name

"""The angles that a Nikon scanner measured, in `_ctdata.txt` or a `.ang` file."""

import re
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.settings import read_text
from svct_tools.formats.scans.frame_files import entries_of

_ROW = re.compile(r"\s*(\d+):? *[ \t:;] *([-+]?\d+(?:[.,]\d*)?(?:e[-+]?\d+)?)(?![^\s;])", re.I)
"""A projection's number and its angle. A time may follow."""


def find_angle_file(settings: Path, prefix: str) -> Path | None:
    """The one with the scan's name or with none, or else the only one."""
    names = ("", settings.stem.lower(), prefix.lower().rstrip("_"))
    for ending in ("_ctdata.txt", ".ang"):
        found = [path for path in entries_of(settings.parent) if path.name.lower().endswith(ending)]
        named = [path for path in found if path.name.lower().removesuffix(ending) in names]
        if named or len(found) == 1:
            return (named or found)[0]
    return None


def read_angle_file(path: Path) -> np.ndarray:
    """In degrees, by projection. The lines above the table may hold numbers too."""
    angles: list[float] = []
    last = None
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (row := _ROW.match(line)):
            continue
        index = int(row[1])
        if last is None or index != last + 1:
            if len(angles) > 1:
                raise SvctError(
                    f"Line {number} of {path} has projection {index} after {last}.\n"
                    "Correct it, or remove the file to use the scan's even steps."
                )
            angles = []
        angles.append(float(row[2].replace(",", ".")))
        last = index
    if len(angles) < 2 or last not in (len(angles), len(angles) - 1):
        raise SvctError(
            f"{path} does not list each projection's number and angle, from the first on.\n"
            "Correct it, or remove the file to use the scan's even steps."
        )
    return np.array(angles)

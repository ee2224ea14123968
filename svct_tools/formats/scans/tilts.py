"""The .tlt or .rawtlt file that goes with an electron tilt series."""

import re
from dataclasses import replace
from pathlib import Path

from svct_tools.formats.containers.arrays import suffix_of
from svct_tools.formats.scans.angles import TILT_SUFFIXES, parse_angles
from svct_tools.formats.scans.raw_scan import RawScan

_IMOD_ENDING = re.compile(r"_(ali|preali|fixed|orig)$")
"""What IMOD adds to the name of a stack, but not to that of its angles."""


def tilts_beside(path: Path) -> list[Path]:
    """Those with the stack's name, best first."""
    stem = path.stem.lower().removesuffix(".ome")
    stems = [stem, path.name.lower(), _IMOD_ENDING.sub("", stem)]
    found = [file for file in _tilt_files(path.parent) if file.stem.lower() in stems]
    return sorted(found, key=lambda file: stems.index(file.stem.lower()))


def tilts_in(folder: Path) -> list[Path]:
    """Those of a folder that holds one series, best first."""
    found = _tilt_files(folder)
    return found if len({file.stem.lower() for file in found}) == 1 else []


def with_tilts(raw: RawScan, files: list[Path]) -> RawScan:
    """The first list that fits the data. One that does not is for the caller to refuse."""
    if not files or raw.angles is not None:
        return raw
    for file in files:
        angles = parse_angles(str(file))[0]
        if len(angles) in raw.data.shape:
            break
    else:
        raw = replace(raw, name=f"{raw.name} (with the angles in {file.name})")
    if len(raw.data.shape) == 3 and len(angles) == raw.data.shape[0]:
        raw = replace(raw, view_axis=0)
    return replace(raw, angles=angles, angle_unit="degrees", files=(*raw.files, file))


def _tilt_files(folder: Path) -> list[Path]:
    found = [file for file in sorted(folder.glob("[!.]*")) if suffix_of(file) in TILT_SUFFIXES]
    return sorted(found, key=lambda file: TILT_SUFFIXES.index(suffix_of(file)))

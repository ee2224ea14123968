"""What the settings files of Nikon and Bruker scanners say about a scan."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import require_content, suffix_of
from svct_tools.formats.containers.settings import Settings, read_settings, read_text
from svct_tools.formats.containers.units import millimetres_in
from svct_tools.formats.scans.lengths import helical, lengths_from
from svct_tools.formats.scans.raw_scan import Lengths

SETTINGS_SUFFIXES = (".xtekct", ".xtekhelixct", ".log")
_MAX_SETTINGS_BYTES = 2**20
"""Settings take a few kB. A larger .log is some program's diary."""
_has_bruker_keys = re.compile(r"(object to source|rotation step)\s*\(\w+\)\s*=", re.I).search
_MM_PER_UM = 1e-3


@dataclass(frozen=True)
class Scanner:
    """Angles are in degrees. Whatever the file leaves out is None."""

    prefix: str
    """Of the projections' names, up to their numbers."""
    lengths: Lengths
    views: int | None
    start: float
    step: float | None
    frame: tuple[float | None, float | None]
    """Rows and columns."""
    is_corrected: bool | None
    """Whether the scanner has already divided by its flats."""
    white: float | None
    """What the open beam then reads."""
    digits: int | None = None
    subfolder: str = ""


def is_settings(path: Path) -> bool:
    if suffix_of(path) not in SETTINGS_SUFFIXES or not path.is_file():
        return False
    if suffix_of(path) != ".log":
        return True
    return path.stat().st_size <= _MAX_SETTINGS_BYTES and bool(_has_bruker_keys(read_text(path)))


def read_scanner(path: Path) -> Scanner:
    require_content(path)
    if suffix_of(path) == ".xtekhelixct":
        raise helical(path.parent, f"it has {path.name}")
    return (_bruker if suffix_of(path) == ".log" else _nikon)(read_settings(path))


def _nikon(settings: Settings) -> Scanner:
    unit = settings.text("Units") or "mm"
    if (size := millimetres_in(unit)) is None:
        raise SvctError(f"{settings.path} has Units={unit[:20]}. Give its lengths in mm.")
    keys = ("SrcToObject", "SrcToDetector", "DetectorPixelSizeX")
    to_axis, to_detector, width = (_scaled(settings.size(key), size) for key in keys)
    name, white = settings.text("Name"), settings.size("WhiteLevel")
    lengths, rows = _cone(to_axis, to_detector, width), settings.size("DetectorPixelsY")
    if width and rows and (height := settings.size("DetectorPixelSizeY")):
        off_middle = abs(settings.number("DetectorOffsetY") or 0) / (rows * height)
        lengths = replace(lengths, aspect=height * size / width, off_middle=off_middle)
    return Scanner(
        prefix=name and name + settings.text("InputSeparator"),
        lengths=lengths,
        views=_count(settings, "Projections"),
        start=settings.number("InitialAngle") or 0.0,
        step=settings.number("AngularStep") or None,
        frame=(rows, settings.size("DetectorPixelsX")),
        is_corrected=True if white else None,
        white=white,
        subfolder=settings.text("InputFolderName"),
    )


def _bruker(settings: Settings) -> Scanner:
    trajectory = settings.text("Scanning Trajectory")
    if re.search("spiral|helical", trajectory, re.I):
        raise helical(settings.path, f"its trajectory is {trajectory[:20]}")
    to_axis, to_detector = (settings.size(f"{end} to Source (mm)") for end in ("Object", "Camera"))
    at_axis = _scaled(settings.size("Image Pixel Size (um)"), _MM_PER_UM)
    # The camera's own pixel may lie behind a taper, so it counts only where nothing else does.
    binning = re.match(r"\d+", settings.text("Camera binning"))
    binned = _MM_PER_UM * (int(binning[0]) if binning else 1)
    width = None if at_axis else _scaled(settings.size("Camera Pixel Size (um)"), binned)
    is_corrected = {"ON": True, "OFF": False}.get(settings.text("Flat Field Correction").upper())
    lengths, rows = _cone(to_axis, to_detector, width, at_axis), settings.size("Number Of Rows")
    if rows and (line := settings.number("Optical Axis (line)")):
        lengths = replace(lengths, off_middle=abs(line / rows - 0.5))
    return Scanner(
        prefix=settings.text("Filename Prefix"),
        lengths=lengths,
        views=_count(settings, "Number Of Files"),
        start=0.0,
        step=settings.number("Rotation Step (deg)") or None,
        frame=(rows, settings.size("Number Of Columns")),
        is_corrected=is_corrected,
        white=settings.size("Reference Intensity") if is_corrected else None,
        digits=_count(settings, "Filename Index Length"),
    )


def _cone(
    to_axis: float | None,
    to_detector: float | None,
    width: float | None,
    at_axis: float | None = None,
) -> Lengths:
    """Without the detector's distance, its width says nothing of a pixel at the axis."""
    if width and not to_detector:
        return Lengths(width, diverges=True)
    return replace(lengths_from(to_axis, to_detector, width, at_axis), diverges=True)


def _scaled(value: float | None, factor: float) -> float | None:
    return value and value * factor


def _count(settings: Settings, key: str) -> int | None:
    return int(settings.size(key) or 0) or None

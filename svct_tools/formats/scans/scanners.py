"""What the settings files of Nikon and Bruker scanners say about a scan."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import read_text, require_content, suffix_of
from svct_tools.formats.containers.settings import IniFile, read_settings
from svct_tools.formats.containers.units import millimetres_in
from svct_tools.formats.scans.lengths import PARALLEL_BEYOND, helical, lengths_from
from svct_tools.formats.scans.raw_scan import Lengths

_MAX_SETTINGS_BYTES = 2**20
"""Settings take a few kB. A larger .log is some program's diary."""
_is_brukers = re.compile(r"(object to source|rotation step)\s*\(\w+\)\s*=|= *skyscan", re.I).search
_MM_PER_UM = 1e-3
_MAX_TILT = 0.5
"""In degrees. An axis that leans further towards the source is not a matter of alignment."""


@dataclass(frozen=True)
class ScanSettings:
    """Angles are in degrees. Whatever the file leaves out is None."""

    prefix: str
    """The start of the projections' names, up to their numbers."""
    lengths: Lengths
    views: float | None
    step: float | None
    rows: float | None
    columns: float | None
    is_corrected: bool
    """Whether the scanner has already divided by its flats."""
    white: float | None
    """What the open beam then reads."""
    offset: float = 0.0
    """By how many rows the source lies below the detector's middle."""
    line: float | None = None
    """Or the source's place, in rows from the bottom edge."""
    start: float = 0.0
    digits: float | None = None
    subfolder: str = ""


def is_settings(path: Path) -> bool:
    if suffix_of(path) == ".log":
        with suppress(SvctError, OSError):
            return path.stat().st_size <= _MAX_SETTINGS_BYTES and bool(_is_brukers(read_text(path)))
    return suffix_of(path) in (".xtekct", ".xtekhelixct") and path.is_file()


def read_scanner(path: Path) -> ScanSettings:
    require_content(path)
    if suffix_of(path) == ".xtekhelixct":
        raise helical(path.parent, f"it has {path.name}")
    return (_bruker if suffix_of(path) == ".log" else _nikon)(read_settings(path))


def _nikon(settings: IniFile) -> ScanSettings:
    unit = settings.text("Units") or "mm"
    if (mm := millimetres_in(unit)) is None:
        raise SvctError(f"{settings.path} has Units={unit[:20]}. Give its lengths in mm.")
    if abs(tilt := settings.number("ObjectTilt") or 0) > _MAX_TILT:
        raise SvctError(
            f"{settings.path} has ObjectTilt={tilt:g}: the axis of rotation leans towards the "
            "source, as in laminography, and svct needs one that is square to the beam."
        )
    keys = ("SrcToObject", "SrcToDetector", "DetectorPixelSizeX", "DetectorPixelSizeY")
    to_axis, to_detector, width, height = (settings.size(key, mm) for key in keys)
    lengths = _lengths(to_axis, to_detector, width)
    name, white = settings.text("Name"), settings.size("WhiteLevel")
    offset, height = settings.number("DetectorOffsetY"), height or width
    return ScanSettings(
        prefix=name and name + settings.text("InputSeparator"),
        lengths=replace(lengths, aspect=height / width) if height and width else lengths,
        views=settings.size("Projections"),
        step=settings.number("AngularStep") or None,
        rows=settings.size("DetectorPixelsY"),
        columns=settings.size("DetectorPixelsX"),
        is_corrected=bool(white),
        white=white,
        offset=offset * mm / height if offset and height else 0.0,
        start=settings.number("InitialAngle") or 0.0,
        subfolder=settings.text("InputFolderName"),
    )


def _bruker(settings: IniFile) -> ScanSettings:
    trajectory = settings.text("Scanning Trajectory")
    if re.search("spiral|helical", trajectory, re.I):
        raise helical(settings.path, f"its trajectory is {trajectory[:20]}")
    to_axis, to_detector = (settings.size(f"{end} to Source (mm)") for end in ("Object", "Camera"))
    at_axis = settings.size("Image Pixel Size (um)", _MM_PER_UM)
    # The camera's own pixel may lie behind a taper, so it counts only where nothing else does.
    binning = re.match(r"\d+", settings.text("Camera binning"))
    binned = _MM_PER_UM * (int(binning[0]) if binning else 1)
    width = None if at_axis else settings.size("Camera Pixel Size (um)", binned)
    is_corrected = settings.text("Flat Field Correction").upper() == "ON"
    return ScanSettings(
        prefix=settings.text("Filename Prefix"),
        lengths=_lengths(to_axis, to_detector, width, at_axis),
        views=settings.size("Number Of Files"),
        step=settings.number("Rotation Step (deg)") or None,
        rows=settings.size("Number Of Rows"),
        columns=settings.size("Number Of Columns"),
        is_corrected=is_corrected,
        white=settings.size("Reference Intensity") if is_corrected else None,
        line=settings.number("Optical Axis (line)"),
        digits=settings.size("Filename Index Length"),
    )


def _lengths(
    to_axis: float | None,
    to_detector: float | None,
    width: float | None,
    at_axis: float | None = None,
) -> Lengths:
    if to_axis and to_axis >= PARALLEL_BEYOND:  # As logs that are written for NRecon state it.
        return Lengths(at_axis or width, is_parallel=True)
    if width and not to_detector:  # Then the width says nothing of a pixel at the axis.
        return Lengths(width, diverges=True)
    return replace(lengths_from(to_axis, to_detector, width, at_axis), diverges=True)

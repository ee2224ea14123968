"""The beam and the scanner's lengths, from the numbers and texts near a named array."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import words_of
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.scans.names import plain
from svct_tools.formats.scans.raw_scan import Lengths
from svct_tools.formats.scans.stated_numbers import Numbers

PARALLEL_BEYOND = 10_000
"""In mm. Across a detector of 10 cm, rays from further away part by under 0.6°."""

_SOURCE = "(source|src|focus)"
_AXIS = "(origin|object|obj|axis|sample|iso|(iso|rotation)?cent(er|re)|rotationaxis)"
_DETECTOR = "(detector|det)"


def _between(one: str, other: str) -> str:
    return f"(distance|dist|d)?({one}(to)?{other}|{other}(to)?{one})(distance|dist)?"


_SOURCE_TO_AXIS = f"sod|dso|sad|fod|{_between(_SOURCE, _AXIS)}|{_SOURCE}(distance|radius)"
_SOURCE_TO_DETECTOR = f"dsd|fdd|{_between(_SOURCE, _DETECTOR)}"
_AXIS_TO_DETECTOR = f"odd|dod|idd|{_between(_AXIS, _DETECTOR)}|{_DETECTOR}(distance|radius)"
_PITCH = f"du|ddetector|{_DETECTOR}(pixel(size|width|pitch|spacing)?|spacing|pitch)[xu]?"
_PIXEL = "x?pixel(size|pitch|width|spacing)[xu]?"
_ROW_PITCH = (
    f"dv|{_DETECTOR}?((pixel(size|pitch|spacing)?|spacing|pitch)[yv]|pixelheight|row(pitch|spacing))"
    "|ypixelsize"
)
_CAMERA, _LENS = "instrument/detector/", "instrument/(detection_system/)?objective/"
_names_beam = re.compile(
    r"(beam|scan|proj|projection)?(geom|geometry|beam|type|trajectory|mode)+"
).fullmatch
_is_arc = re.compile(r"curved|equi ?ang|cylind|\barc\b").search
_is_equiangular = re.compile(r"curved|equi ?ang").search
_names_detector = re.compile(f"{_DETECTOR}(shape|type|geom|geometry|layout)?").fullmatch


def stated_lengths(contents: Contents, name: str) -> Lengths:
    """What the file states for its array `name`. A helical scan is refused."""
    numbers = Numbers(contents, name)
    said = _said(contents, _names_beam)
    if helix := re.search(r"\b(helical|helix|spiral)\b", said):
        raise helical(contents.path, f"it says {helix[0]!r}")
    beams = re.findall(r"\b(parallel|fan|cone)(?:flat|beam|\b)", said)
    lengths = _from_instrument(numbers)
    if not (lengths.detector or lengths.diverges or lengths.is_parallel):
        lengths = _from_names(numbers, is_beam_stated=bool(beams))
    lengths = replace(lengths, detector=lengths.detector or contents.arrays[name].pixel_size)
    if beams[:1] == ["parallel"] or lengths.is_parallel:
        return Lengths(lengths.detector, is_parallel=True, aspect=lengths.aspect)
    diverges = lengths.diverges or bool(beams)
    is_curved = _is_arc(_said(contents, _names_detector)) or (diverges and _is_equiangular(said))
    return replace(
        lengths,
        diverges=diverges,
        is_fan=beams[:1] == ["fan"],
        is_curved=bool(is_curved or numbers.number(f"(is)?{_DETECTOR}?curved{_DETECTOR}?")),
        source_row=numbers.number("(source|cent(er|re|ral))row"),
    )


def lengths_from(
    source_to_axis: float | None,
    source_to_detector: float | None,
    detector: float | None,
    at_axis: float | None = None,
) -> Lengths:
    """`at_axis` is a column's width as seen at the axis, and stands in for `detector`."""
    if at_axis and not detector:
        detector = at_axis
        if source_to_axis and source_to_detector:
            detector *= source_to_detector / source_to_axis
    diverges = bool(source_to_axis or source_to_detector)
    return Lengths(detector, source_to_axis, source_to_detector, diverges)


def helical(path: object, evidence: str) -> SvctError:
    return SvctError(
        f"{path} is a helical scan ({evidence}), and svct reconstructs only circular ones.\n"
        "Rebin it to one sinogram for each slice first."
    )


def _said(contents: Contents, matches: Callable[[str], object]) -> str:
    """The words of all texts whose name matches, alone or after that of their group."""
    words = []
    for name, text in contents.texts.items():
        if matches(plain(name)) or matches(plain("_".join(name.split("/")[-2:]))):
            words += words_of(text)
    return " ".join(words)


def _from_instrument(numbers: Numbers) -> Lengths:
    """NeXus and Data Exchange give distances from the sample. Only those with a unit count."""
    length = partial(numbers.length, unit="")
    pitch, height = (length(f"{_CAMERA}({x}_pixel_size|pixel_size(_{x})?)") for x in "xy")
    across = numbers.number(f"{_CAMERA}binning_x") or 1
    down = numbers.number(f"{_CAMERA}binning_y") or across
    aspect = (height / pitch if pitch and height else 1) * down / across
    width = length(f"{_CAMERA}(actual_pixel_size_x|x_actual_pixel_size)|{_LENS}resolution")
    if pitch and not width:
        width = pitch * across / (numbers.number(f"{_LENS}magnification") or 1)
    # The pixel at the sample allows for any lens, which the detector's own size may not.
    at_axis, source = length("sample/x_pixel_size"), length("instrument/source/distance")
    if source is None or source >= PARALLEL_BEYOND:
        return Lengths(at_axis or width, is_parallel=source is not None, aspect=aspect)
    behind = length(f"{_CAMERA}distance")
    lengths = lengths_from(source, behind and source + behind, None if at_axis else width, at_axis)
    return replace(lengths, aspect=aspect)


def _from_names(numbers: Numbers, is_beam_stated: bool) -> Lengths:
    width = _width(numbers)
    # With no width, distances in pixels are already what the options would take.
    to_axis, to_detector, behind, sid, sdd = (
        numbers.length(pattern, width or 1.0)
        for pattern in (_SOURCE_TO_AXIS, _SOURCE_TO_DETECTOR, _AXIS_TO_DETECTOR, "sid", "sdd")
    )
    # SID ends at the isocentre in CT, and at the image in radiography.
    if to_axis:
        to_detector = to_detector or sdd or sid
    elif sid or is_beam_stated:
        to_axis, to_detector = sid, to_detector or sdd
    # Otherwise SDD stands alone, and at a synchrotron it begins at the sample.
    zoom = numbers.number("(geometric)?magnification")
    if to_axis and not to_detector:
        to_detector = to_axis + behind if behind else zoom and to_axis * zoom
    elif to_detector and not to_axis:
        to_axis = to_detector - behind if behind else zoom and to_detector / zoom
    at_axis = numbers.length("effectivepixelsizepost") or numbers.length("effectivepixelsize")
    height = numbers.length(_ROW_PITCH)
    aspect = height / width if width and height else 1.0
    # A bare distance is taken as mm, but may be in µm or pixels, so its size tells nothing.
    has_unit = numbers.length(f"{_SOURCE_TO_AXIS}|sid", unit="")
    if has_unit and to_axis and to_axis >= PARALLEL_BEYOND:
        return Lengths(at_axis or width, is_parallel=True, aspect=aspect)
    return replace(lengths_from(to_axis, to_detector, width, at_axis), aspect=aspect)


def _width(numbers: Numbers) -> float | None:
    """The width of the data's columns, which after binning is more than a detector pixel's."""
    if width := numbers.length("pixelsizepost") or numbers.length(_PITCH):
        return width
    # Only beside ASTRA's count is this a pixel's width, and not the whole detector's.
    if numbers.number("detectorcount") and (width := numbers.length("detectorwidth")):
        return width
    width = numbers.length(_PIXEL)
    return width and width * (numbers.number("binningpost") or 1)

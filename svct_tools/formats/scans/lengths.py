"""The scanner's lengths, from the numbers and texts beside a named array."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import words_of
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.scans.names import plain
from svct_tools.formats.scans.raw_scan import Lengths
from svct_tools.formats.scans.stated_numbers import Numbers, numbers_near

_PARALLEL_BEYOND = 10_000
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
_ROW_PITCH = f"dv|{_DETECTOR}(pixel(size|pitch|spacing)?|spacing|pitch)[yv]"
_PIXEL = "x?pixel(size|pitch|width|spacing)[xu]?"
_names_geometry = re.compile(
    r"(beam|scan|proj|projection)?(geom|geometry|beam|type|trajectory)+"
).fullmatch


def stated_lengths(contents: Contents, name: str) -> Lengths:
    """Those of the array `name`. A helical scan is refused."""
    beam = _beam(contents)
    numbers = numbers_near(contents, name)
    lengths = _from_instrument(numbers, name) or _from_names(numbers, beam)
    if lengths.detector is None:
        lengths = replace(lengths, detector=contents.arrays[name].pixel_size)
    width, height = numbers.named(_PITCH), numbers.named(_ROW_PITCH)
    aspect = height / width if width and height else 1.0
    if beam == "parallel":
        return Lengths(lengths.detector, aspect=aspect)
    diverges = lengths.diverges or beam is not None
    return replace(lengths, diverges=diverges, is_fan=beam == "fan", aspect=aspect)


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


def _beam(contents: Contents) -> str | None:
    """What the file calls its beam: parallel, fan or cone."""
    beams = []
    for name, text in contents.texts.items():
        if _names_geometry(plain(name)):
            words = " ".join(words_of(text))
            if re.search(r"\b(helical|helix|spiral)\b", words):
                raise helical(contents.path, f"{name} is {text[:40]!r}")
            beams += re.findall(r"\b(parallel|fan|cone)(?:flat|beam|\b)", words)
    return beams[0] if beams else None


def _from_instrument(numbers: Numbers, name: str) -> Lengths | None:
    """NeXus and Data Exchange, which give each distance from the sample, and always a unit."""
    homes = [group / part for group in PurePosixPath(name).parents for part in (".", "measurement")]
    for home in homes:
        if (lengths := _instrument_in(numbers, home)) != Lengths():
            return lengths
    return None


def _instrument_in(numbers: Numbers, home: PurePosixPath) -> Lengths:
    def under(group: str, *leaves: str) -> list[str]:
        return [str(home / group / leaf) for leaf in leaves]

    def factor(names: list[str]) -> float:
        return next(filter(None, map(numbers.value, names)), 1.0)

    camera = "instrument/detector"
    lenses = ("instrument/objective", "instrument/detection_system/objective")
    width = numbers.at(
        *under(camera, "actual_pixel_size_x", "x_actual_pixel_size"),
        *(name for lens in lenses for name in under(lens, "resolution")),
    )
    pitch = numbers.at(*under(camera, "x_pixel_size", "pixel_size_x", "pixel_size"))
    if pitch and not width:
        zoom = factor([name for lens in lenses for name in under(lens, "magnification")])
        width = pitch * factor(under(camera, "binning_x")) / zoom
    at_axis = numbers.at(*under("sample", "x_pixel_size"))
    source = numbers.at(*under("instrument/source", "distance"))
    if source is None or source >= _PARALLEL_BEYOND:
        return Lengths(at_axis or width)
    behind = numbers.at(*under(camera, "distance"))
    if at_axis:
        width = None  # It allows for any lens, which the detector's own size may not.
    return lengths_from(source, behind and source + behind, width, at_axis)


def _from_names(numbers: Numbers, beam: str | None) -> Lengths:
    width = _width(numbers)
    # With no width, distances in pixels are already what the options would take.
    to_axis, to_detector, behind, sid, sdd = (
        numbers.named(pattern, width or 1.0)
        for pattern in (_SOURCE_TO_AXIS, _SOURCE_TO_DETECTOR, _AXIS_TO_DETECTOR, "sid", "sdd")
    )
    # SID ends at the isocentre in CT, and at the image in radiography.
    if to_axis:
        to_detector = to_detector or sdd or sid
    elif sid or beam:
        to_axis, to_detector = sid, to_detector or sdd
    # Otherwise SDD stands alone, and at a synchrotron it begins at the sample.
    zoom = numbers.ratio("(geometric)?magnification")
    if to_axis and not to_detector:
        to_detector = to_axis + behind if behind else zoom and to_axis * zoom
    elif to_detector and not to_axis:
        to_axis = to_detector - behind if behind else zoom and to_detector / zoom
    at_axis = numbers.named("effectivepixelsizepost") or numbers.named("effectivepixelsize")
    # A bare distance is taken as mm, but may be in µm or pixels, so its size tells nothing.
    is_far = to_axis and to_axis >= _PARALLEL_BEYOND
    if is_far and not beam and numbers.has_unit(f"{_SOURCE_TO_AXIS}|sid"):
        return Lengths(at_axis or width)
    return lengths_from(to_axis, to_detector, width, at_axis)


def _width(numbers: Numbers) -> float | None:
    """Of the data's columns, which after binning are wider than the detector's pixels."""
    if width := numbers.named("pixelsizepost") or numbers.named(_PITCH):
        return width
    # Only beside ASTRA's count is this a pixel's width, and not the whole detector's.
    if numbers.ratio("detectorcount") and (width := numbers.named("detectorwidth")):
        return width
    width = numbers.named(_PIXEL)
    return width and width * (numbers.ratio("binningpost") or 1)

"""Finding the views' angles among a file's named lists."""

import re
from dataclasses import replace

import numpy as np

from svct_tools.formats.containers.arrays import words_of
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.scans.angles import names_angles, unit_named
from svct_tools.formats.scans.names import (
    beside,
    is_number_list,
    leaf_of,
    nearest_first,
    plain,
    reference_named,
    unit_attribute,
)
from svct_tools.formats.scans.raw_scan import AngleUnit, RawScan

_names_unit = re.compile(r"(angle|theta)s?units?").fullmatch
_names_rotation = re.compile(r"angles?|theta|omega|phi|[a-z]?rot[a-z]?|rotation").fullmatch
_is_in_degrees = re.compile(r"exchange(_?\d+)?/theta|CtData\w*/parameters/angles").fullmatch
"""By the conventions of Data Exchange and of the Helsinki laboratory."""
_BEAM_GROUPS = {"beam", "source", "monochromator", "crystal", "mirror"}
"""NeXus groups whose angles never turn the sample."""


def with_listed_angles(
    raw: RawScan, contents: Contents, name: str, is_view: np.ndarray | None
) -> RawScan:
    """`is_view` marks the views among the frames of the array `name`, if it holds others too."""
    names = _lists_near(contents, name, is_nexus=is_view is not None)
    lengths = contents.arrays[name].shape if is_view is None else (len(is_view), is_view.sum())
    fitting = {x: _read(contents, x, is_view) for x in names if contents.arrays[x].size in lengths}
    # A motor that stands still is logged too.
    lists = {other: values for other, values in fitting.items() if np.ptp(values) > 0}
    motors = _distinct({other: lists[other] for other in lists if _is_rotation(contents, other)})
    named = [other for other in names if names_angles(leaf_of(other))]
    best = [other for other in named if other in lists]
    if not best and len(motors) == 1:
        best = list(motors)
        raw = raw.noting(f"{best[0]} is taken for the angles")
    if not best and not motors:  # Angles that do not fit are for the caller to refuse.
        best = [other for other in named if other in fitting or contents.arrays[other].size > 1]
    if best:
        angles = _read(contents, best[0], is_view)
        return replace(raw, angles=angles, angle_unit=_unit(contents, best[0]))
    unknown = {other: lists[other] for other in lists if not unit_attribute(contents, other)}
    return replace(raw, other_angles=motors or _distinct(unknown))


def _lists_near(contents: Contents, name: str, is_nexus: bool) -> list[str]:
    """The lists that could be angles, best first. In NeXus they lie anywhere in the entry."""
    entry = name[: name.find("/") + 1]
    names = beside(contents, name)
    if is_nexus or contents.texts.get(f"{entry}NX_class") == "NXentry":
        names = [other for other in nearest_first(contents, name) if other.startswith(entry)]
        names = [other for other in names if not _BEAM_GROUPS & set(other.split("/"))]
        names.sort(key=lambda other: leaf_of(other) != "rotation_angle")
        names.sort(key=lambda other: not other.endswith("sample/rotation_angle"))
    names = [other for other in names if is_number_list(contents.arrays[other])]
    return [other for other in names if not (reference_named(plain(other)) or "image_key" in other)]


def _distinct(lists: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each list once, since links give it several names."""
    names = {values.tobytes(): name for name, values in reversed(lists.items())}.values()
    return {name: values for name, values in lists.items() if name in names}


def _is_rotation(contents: Contents, name: str) -> bool:
    """Whether a motor's list has the unit or the name of an angle, or is NXdata's first axis."""
    if unit := unit_attribute(contents, name):
        return unit_named(unit) is not None
    group, _, leaf = name.rpartition("/")
    is_axis = contents.texts.get(f"{group}/axes", "").split(":")[0] == leaf
    counts_frames = re.search("index|frame|image|num|time", leaf)
    words = words_of(name.removesuffix("/value").rpartition("/")[2])
    return (is_axis and not counts_frames) or any(map(_names_rotation, words))


def _read(contents: Contents, name: str, is_view: np.ndarray | None) -> np.ndarray:
    values = contents.arrays[name][...].astype(np.float64).ravel()
    return values[is_view] if is_view is not None and len(values) == len(is_view) else values


def _unit(contents: Contents, name: str) -> AngleUnit | None:
    stated = [unit_attribute(contents, name), leaf_of(name)]
    stated += [text for key, text in contents.texts.items() if _names_unit(plain(key))]
    usual: AngleUnit | None = "degrees" if _is_in_degrees(name) else None
    return next(filter(None, map(unit_named, stated)), usual)

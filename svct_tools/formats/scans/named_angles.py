"""Finding the views' angles among a file's named lists."""

import re
from dataclasses import replace

import numpy as np

from svct_tools.formats.containers.arrays import words_of
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.limits import MAX_SLICES
from svct_tools.formats.scans.angles import names_angles, unit_named
from svct_tools.formats.scans.names import (
    beside,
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
    lists: dict[str, np.ndarray] = {}
    for other in names:
        if contents.arrays[other].size in lengths:
            values = _read(contents, other)
            values = (
                values[is_view] if is_view is not None and len(values) == len(is_view) else values
            )
            # Links give one list several names, and a motor that stands still is logged too.
            if np.ptp(values) > 0 and not any(np.array_equal(values, x) for x in lists.values()):
                lists[other] = values
    named = [other for other in names if names_angles(leaf_of(other))]
    motors = [other for other in lists if _is_rotation(contents, other)]
    if chosen := next((other for other in named if other in lists), None):
        return replace(raw, angles=lists[chosen], angle_unit=_unit(contents, chosen))
    if len(motors) == 1:
        raw = replace(raw, notes=(*raw.notes, f"{motors[0]} is taken for the angles"))
        return replace(raw, angles=lists[motors[0]], angle_unit=_unit(contents, motors[0]))
    # A list with the right name that does not fit is for the caller to refuse.
    misfits = [other for other in named if contents.arrays[other].size > 1 or 1 in lengths[:1]]
    if misfits and not motors:
        return replace(
            raw, angles=_read(contents, misfits[0]), angle_unit=_unit(contents, misfits[0])
        )
    unknown = motors or [other for other in lists if not unit_attribute(contents, other)]
    return replace(raw, other_angles={other: lists[other] for other in unknown})


def _lists_near(contents: Contents, name: str, is_nexus: bool) -> list[str]:
    """The lists that could be angles, best first. In NeXus they lie anywhere in the entry."""
    entry = name[: name.find("/") + 1]
    names = beside(contents, name)
    if is_nexus or contents.texts.get(f"{entry}NX_class") == "NXentry":
        names = [other for other in nearest_first(contents, name) if other.startswith(entry)]
        names = [other for other in names if not _BEAM_GROUPS & set(other.split("/"))]
        names.sort(key=lambda other: leaf_of(other) != "rotation_angle")
        names.sort(key=lambda other: not other.endswith("sample/rotation_angle"))
    arrays = {other: contents.arrays[other] for other in names}
    return [
        other
        for other, array in arrays.items()
        if array.is_list and array.dtype.kind in "iuf" and 0 < array.size <= MAX_SLICES
        if not reference_named(plain(other)) and not leaf_of(other).startswith("image_key")
    ]


def _is_rotation(contents: Contents, name: str) -> bool:
    """Whether a motor's list has the unit or the name of an angle, or is NXdata's first axis."""
    if unit := unit_attribute(contents, name):
        return unit_named(unit) is not None
    group, _, leaf = name.rpartition("/")
    is_axis = contents.texts.get(f"{group}/axes", "").split(":")[0] == leaf
    counts_frames = re.search("index|frame|image|num|time", leaf)
    words = words_of(name.removesuffix("/value").rpartition("/")[2])
    return (is_axis and not counts_frames) or any(map(_names_rotation, words))


def _read(contents: Contents, name: str) -> np.ndarray:
    return contents.arrays[name][...].astype(np.float64).ravel()


def _unit(contents: Contents, name: str) -> AngleUnit | None:
    stated = [unit_attribute(contents, name), leaf_of(name)]
    stated += [text for key, text in contents.texts.items() if _names_unit(plain(key))]
    usual: AngleUnit | None = "degrees" if _is_in_degrees(name) else None
    return next(filter(None, map(unit_named, stated)), usual)

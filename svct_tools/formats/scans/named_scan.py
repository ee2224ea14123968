"""Finding the sinogram, angles, flats and darks among a file's named arrays."""

import math
import re
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, Frames, describe
from svct_tools.formats.containers.contents import Contents, join, unreachable
from svct_tools.formats.containers.limits import MAX_SLICES, check_size
from svct_tools.formats.scans.angles import names_angles, unit_named
from svct_tools.formats.scans.lengths import stated_lengths
from svct_tools.formats.scans.names import (
    REFERENCES,
    Reference,
    any_reference,
    beside,
    full_reference,
    leaf_of,
    plain,
    short_reference,
)
from svct_tools.formats.scans.raw_scan import AngleUnit, RawScan
from svct_tools.formats.scans.reference_frames import named_reference

_names_unit = re.compile(r"(angle|theta)s?units?").fullmatch
_AXIS_LETTERS = {"theta": "v", "y": "s", "x": "d"}
_PROJECTION, _FLAT, _DARK = 0, 1, 2
_is_in_degrees = re.compile(r"exchange(_?\d+)?/theta|CtData\w*/parameters/angles").fullmatch
"""By the conventions of Data Exchange and of the Helsinki laboratory."""
_MOST_GUESSED_AS_RADIANS = 13
"""Larger angles with no unit are taken as degrees in any file."""
_NXTOMO_ANGLES = "rotation_angle"
_BEAM_GROUPS = {"beam", "source", "monochromator", "crystal", "mirror"}
"""NeXus groups whose angles never turn the sample."""


def scan_from(contents: Contents, array: str | None = None) -> RawScan:
    name = _choose(contents, array)
    data = contents.arrays[name]
    title = f"{contents.path} ({name})" if name else str(contents.path)
    data.require_real()
    if len(data.shape) not in (2, 3):
        raise SvctError(
            f"{title} has shape {data.shape}. A sinogram has 2 axes, and a stack of them 3."
        )
    lengths = stated_lengths(contents, name)
    corrections = {"source-distance"} if lengths.diverges else set()
    notes = data.notes + _broken_link_notes(contents)
    if key := _image_key(contents, name):
        scan = _nxtomo(contents, name, key, title)
        rules = tuple(sorted(corrections.union(scan.corrections)))
        return replace(scan, notes=notes + scan.notes, lengths=lengths, corrections=rules)

    axes = _axes(contents, name)
    check_size(title, data.shape, axes)
    listed = _angle_list(contents, beside(contents, name, names_angles), data.shape)
    angles, unit = _angles(contents, listed)
    corrections.update(data.corrections)
    if angles is not None and unit is None and _is_in_degrees(listed or ""):
        unit = "degrees"
        if np.abs(angles).max() <= _MOST_GUESSED_AS_RADIANS:
            corrections.add("theta-in-degrees")
    if angles is not None and axes is None and data.shape.count(len(angles)) == 1:
        # With the views known, the detectors have to fit on another axis.
        shortest = min(length for length in data.shape if length != len(angles))
        check_size(title, (len(angles), shortest), "vd")
    flats, darks = (named_reference(contents, name, kind) for kind in REFERENCES)
    sigma_y, lists = _sigma_y(contents, name), _lists(contents, name) if angles is None else ()
    corrections.update(*(frames.corrections for frames in (flats, darks) if frames is not None))
    scan = RawScan(title, data, axes, angles, unit, flats, darks, notes, sigma_y, lengths=lengths)
    return replace(scan, unknown_lists=lists, corrections=tuple(sorted(corrections)))


def _choose(contents: Contents, wanted: str | None) -> str:
    arrays = contents.arrays
    candidates = _candidates(contents)
    _require_linked_data(contents, wanted, candidates)
    listed = ", ".join(f"{name} ({describe(arrays[name].shape)})" for name in candidates[:20])
    if list(arrays) == [""] or candidates == [""]:
        if wanted:
            raise SvctError(f"{contents.path} holds one array, with no name. Leave out --array.")
        return ""
    if wanted:
        for name in (wanted.strip("/"), wanted.replace(".", "/")):
            if name in arrays:
                return name
        raise SvctError(
            f"{contents.path} has no array {wanted!r}. --array can be: {listed or 'nothing'}."
        )
    if len(candidates) > 1:
        raise SvctError(
            f"{contents.path} holds several arrays: {listed}.\nChoose one with --array NAME."
        )
    if candidates:
        return candidates[0]
    contents.refuse_pickles()
    held = ", ".join(f"{name} ({describe(arrays[name].shape)})" for name in list(arrays)[:8])
    raise SvctError(
        f"{contents.path} has no array of numbers with 2 or 3 axes. It holds: {held or 'none'}."
    )


def _require_linked_data(contents: Contents, wanted: str | None, candidates: list[str]) -> None:
    """Refuse a broken link that may be the data, rather than take some other array for it."""
    leaves = set(map(leaf_of, contents.arrays))
    for name, place in contents.broken_links.items():
        # Without its image_key, NXtomo's flats and darks would pass for projections.
        vital = leaf_of(name) in {"data", "image_key"} - leaves
        asked_for = f"{(wanted or '').strip('/')}/".startswith(f"{name}/")
        if asked_for or (not wanted and (vital or not candidates)):
            raise unreachable(contents.path, place)


def _broken_link_notes(contents: Contents) -> tuple[str, ...]:
    return tuple(
        f"{name} is not used: it links to {place}"
        for name, place in contents.broken_links.items()
        if names_angles(leaf_of(name)) or any_reference(plain(name))
    )


def _candidates(contents: Contents) -> list[str]:
    shapes = {
        name: array.shape
        for name, array in contents.arrays.items()
        if len(array.shape) in (2, 3)
        and array.dtype.kind in "iufc"
        and not full_reference(plain(name))
        and not names_angles(leaf_of(name))
    }
    # An NXtomo entry links its frames under several names.
    entries = {name.split("/")[0]: name for name in shapes if _image_key(contents, name)}
    standard = [*entries.values(), *filter(re.compile(r"exchange(_?\d+)?/data").fullmatch, shapes)]
    # MATLAB stores every number and vector as a matrix. A lone vector is a single view.
    matrices = [name for name, shape in shapes.items() if math.prod(shape) > max(shape)]
    matrices = [name for name in matrices if not short_reference(plain(name))] or matrices
    return standard or matrices or [name for name, shape in shapes.items() if math.prod(shape) > 1]


def _axes(contents: Contents, name: str) -> str | None:
    """Data Exchange labels its axes, and is theta:y:x where it does not."""
    dimensions = len(contents.arrays[name].shape)
    default = "theta:y:x" if name.startswith("exchange") and leaf_of(name) == "data" else ""
    labels = contents.texts.get(join(name, "axes"), default).split(":")
    axes = "".join(_AXIS_LETTERS.get(label.strip(), "?") for label in labels)
    return axes if sorted(axes) == sorted("vds"[:dimensions]) else None


def _angle_list(contents: Contents, names: list[str], lengths: tuple[int, ...]) -> str | None:
    """The first list whose length fits the data. One that does not is for the caller to refuse."""
    shapes = {name: contents.arrays[name].shape for name in names}
    lists = [name for name, shape in shapes.items() if math.prod(shape) == max(shape, default=1)]
    fitting = [name for name in lists if math.prod(shapes[name]) in lengths]
    fitting += [name for name in lists if 1 < math.prod(shapes[name]) <= MAX_SLICES]
    return fitting[0] if fitting else None


def _angles(contents: Contents, name: str | None) -> tuple[np.ndarray | None, AngleUnit | None]:
    if name is None:
        return None, None
    contents.arrays[name].require_real()
    stated = [contents.texts.get(join(name, key), "") for key in ("units", "unit")]
    stated += [text for key, text in contents.texts.items() if _names_unit(plain(key))]
    unit = next(filter(None, map(unit_named, [*stated[:2], leaf_of(name), *stated[2:]])), None)
    return contents.arrays[name][...].astype(np.float64).ravel(), unit


def _lists(contents: Contents, name: str) -> tuple[str, ...]:
    def is_unknown(leaf: str) -> bool:
        return not any_reference(plain(leaf))

    shapes = {other: contents.arrays[other].shape for other in beside(contents, name, is_unknown)}
    lengths = set(contents.arrays[name].shape) - {1}
    return tuple(other for other, shape in shapes.items() if math.prod(shape) in lengths & {*shape})


def _sigma_y(contents: Contents, name: str) -> float | None:
    for other in beside(contents, name, lambda leaf: plain(leaf) == "sigmay"):
        stated = contents.arrays[other]
        if math.prod(stated.shape) == 1 and stated.dtype.kind in "iuf":
            value = float(stated[...].item())
            return value if 0 < value < math.inf else None
    return None


def _image_key(contents: Contents, name: str) -> str | None:
    # image_key_control also tells alignment frames from projections.
    keys = (name.removesuffix("data") + key for key in ("image_key_control", "image_key"))
    return next((key for key in keys if leaf_of(name) == "data" and key in contents.arrays), None)


def _nxtomo(contents: Contents, name: str, key: str, title: str) -> RawScan:
    """NXtomo keeps projections, flats and darks in one stack, and tells them apart by a key."""
    stack = contents.arrays[name]
    if contents.arrays[key].shape != stack.shape[:1]:
        raise SvctError(f"{title} has {stack.shape[0]} frames, which its image_key does not match.")
    kinds = contents.arrays[key][...]
    data = _frames_of(stack, kinds == _PROJECTION)
    if data is None:
        raise SvctError(f"{title} has no projections: its image_key is never 0.")
    axes = "vsd" if len(stack.shape) == 3 else "vd"
    check_size(title, data.shape, axes)
    entry = name.split("/")[0] + "/" if "/" in name else ""
    names = [other for other in contents.arrays if other.startswith(entry)]
    names = [other for other in names if names_angles(leaf_of(other))]
    lengths = len(kinds), data.shape[0]
    listed = _angle_list(contents, _rotation_angles(contents, name, names), lengths)
    angles, unit = _angles(contents, listed)
    same = _same_angles(contents, listed, _angle_list(contents, names, lengths))
    unusual = listed is not None and leaf_of(listed) != _NXTOMO_ANGLES
    notes = (f"there is no {_NXTOMO_ANGLES}, so {listed} is taken for it",) if unusual else ()
    if angles is not None and len(angles) == len(kinds):
        angles = angles[kinds == _PROJECTION]
    flats, darks = _frames_of(stack, kinds == _FLAT), _frames_of(stack, kinds == _DARK)
    corrections = () if same else ("nxtomo-angles",)
    return RawScan(title, data, axes, angles, unit, flats, darks, notes, corrections=corrections)


def _rotation_angles(contents: Contents, name: str, names: list[str]) -> list[str]:
    """NXtomo's angles are the sample's. Failing those, the `names` that may stand in for them."""
    for group in PurePosixPath(name).parents:
        if (specified := str(group / "sample" / _NXTOMO_ANGLES)) in contents.arrays:
            return [specified]
    names = [other for other in names if not _BEAM_GROUPS & set(other.split("/"))]
    return [other for other in names if leaf_of(other) == _NXTOMO_ANGLES] or names


def _same_angles(contents: Contents, first: str | None, second: str | None) -> bool:
    """Whether two names hold one list, as a link and its target do."""
    if first is None or second is None or first == second or leaf_of(first) != leaf_of(second):
        return first == second
    (one, unit), (other, other_unit) = _angles(contents, first), _angles(contents, second)
    return unit == other_unit and np.array_equal(np.asarray(one), np.asarray(other))


def nxtomo_frames(contents: Contents, kind: Reference) -> Frames | None:
    """The flats or darks of an NXtomo file, which need hold no projections."""
    for name, stack in contents.arrays.items():
        if (key := _image_key(contents, name)) and contents.arrays[key].shape == stack.shape[:1]:
            return _frames_of(
                stack, contents.arrays[key][...] == (_FLAT if kind == "flats" else _DARK)
            )
    return None


def _frames_of(stack: FileArray, chosen: np.ndarray) -> Frames | None:
    indices = np.flatnonzero(chosen).tolist()
    if not indices:
        return None
    return Frames((len(indices), *stack.shape[1:]), lambda i, key: stack[(indices[i], *key)])

"""Finding the sinogram, flats and darks among a file's named arrays."""

import math
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, Frames, describe
from svct_tools.formats.containers.contents import Contents, join, unreachable
from svct_tools.formats.scans.angles import names_angles
from svct_tools.formats.scans.lengths import stated_lengths
from svct_tools.formats.scans.named_angles import with_listed_angles
from svct_tools.formats.scans.names import (
    REFERENCES,
    Reference,
    beside,
    leaf_of,
    plain,
    reference_named,
)
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.formats.scans.reference_frames import suits, with_frames

_AXIS_LETTERS = {"theta": "v", "y": "s", "x": "d"}
_IMAGE_KEYS = {"views": 0, "flats": 1, "darks": 2}
"""NXtomo keeps all its frames in one stack, and tells them apart by these."""


def scan_from(contents: Contents, array: str | None = None, series: str | None = None) -> RawScan:
    """`series` has the array's axes, if one of them is time."""
    name = _choose(contents, array, series)
    data = contents.arrays[name]
    title = f"{contents.path} ({name})" if name else str(contents.path)
    data.require_real()
    if len(data.shape) not in (2, 3) and not series:
        raise SvctError(
            f"{title} has shape {data.shape}. A sinogram has 2 axes, and a stack of them 3.\n"
            "For a series in time, give their order, as in --axes tvsd: t(ime), v(iews), s(lices) "
            "and d(etector pixels)."
        )
    notes = data.notes + tuple(
        f"{link} is not used: it links to {place}"
        for link, place in contents.broken_links.items()
        if names_angles(leaf_of(link)) or reference_named(plain(link))
    )
    raw = RawScan(title, data, _axes(contents, name), notes=notes)
    raw = replace(raw, sigma_y=_sigma_y(contents, name), lengths=stated_lengths(contents, name))
    is_view = None
    if (keys := _image_keys(contents, name)) is not None:
        if not (views := _keyed(contents, name, "views")):
            raise SvctError(f"{title} has no projections: its image_key is never 0.")
        raw = replace(raw, data=views, axes="vsd" if len(data.shape) == 3 else "vd")
        is_view = keys == _IMAGE_KEYS["views"]
    for kind in REFERENCES:
        if frames := _keyed(contents, name, kind) or _named_frames(contents, name, kind):
            raw = with_frames(raw, kind, frames, [])
    return with_listed_angles(raw, contents, name, is_view)


def reference_from(contents: Contents, kind: Reference) -> FileArray:
    """The flats or darks of a file that was given for them, and which need hold no views."""
    for name, array in contents.arrays.items():
        if array.size > 1 and reference_named(plain(name)) == kind:
            return array
    arrays = [array for array in contents.arrays.values() if array.size > 1]
    if len(arrays) == 1:
        return arrays[0]
    if len(names := _candidates(contents)) != 1:
        raise SvctError(
            f"Cannot tell which array of {contents.path} holds the {kind}. Name it `{kind}`."
        )
    keyed = _keyed(contents, names[0], kind) or _keyed(contents, names[0], "views")
    return keyed or contents.arrays[names[0]]


def _choose(contents: Contents, wanted: str | None, series: str | None) -> str:
    arrays = contents.arrays
    candidates = _candidates(contents, [len(series)] if series else [2, 3])
    candidates = candidates or _candidates(contents, [2, 3, 4])  # These get a better message.
    _require_linked_data(contents, wanted, candidates)
    if list(arrays) == [""] or candidates == [""]:
        if wanted:
            raise SvctError(f"{contents.path} holds one array, with no name. Leave out --array.")
        return ""
    names = [wanted.strip("/"), wanted.replace(".", "/")] if wanted else candidates
    if (found := [name for name in names if name in arrays]) and (wanted or len(found) == 1):
        return found[0]
    shown = (candidates or list(arrays))[:20]
    listed = ", ".join(f"{name} ({describe(arrays[name].shape)})" for name in shown) or "none"
    if wanted:
        raise SvctError(f"{contents.path} has no array {wanted!r}. --array can be: {listed}.")
    if candidates:
        raise SvctError(
            f"{contents.path} holds several arrays: {listed}.\nChoose one with --array NAME."
        )
    contents.refuse_pickles()
    raise SvctError(
        f"{contents.path} has no array of numbers with 2 or 3 axes. It holds: {listed}."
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


def _candidates(contents: Contents, axes: Collection[int] = (2, 3)) -> list[str]:
    """The arrays that could be the scan: a standard's own, or else all that have its shape."""
    arrays = {
        name: array
        for name, array in contents.arrays.items()
        if len(array.shape) in axes and array.size > 1 and array.dtype.kind in "iufc"
        if not reference_named(plain(name), short=False) and not names_angles(leaf_of(name))
    }
    # An NXtomo entry links its frames under several names.
    entries = {name.split("/")[0]: name for name in arrays if _key_name(contents, name)}
    standard = [*entries.values(), *filter(re.compile(r"exchange(_?\d+)?/data").fullmatch, arrays)]
    # A lone list is a single view.
    matrices = [name for name, array in arrays.items() if not array.is_list]
    unmarked = [name for name in matrices if not reference_named(plain(name))]
    names = standard or unmarked or matrices or list(arrays)
    return list({arrays[name]: name for name in names}.values())  # Links share their array.


def _axes(contents: Contents, name: str) -> str | None:
    """Data Exchange labels its axes, and is theta:y:x where it does not."""
    dimensions = len(contents.arrays[name].shape)
    default = "theta:y:x" if name.startswith("exchange") and leaf_of(name) == "data" else ""
    labels = contents.texts.get(join(name, "axes"), default).split(":")
    axes = "".join(_AXIS_LETTERS.get(label.strip(), "?") for label in labels)
    return axes if sorted(axes) == sorted("vds"[:dimensions]) else None


def _sigma_y(contents: Contents, name: str) -> float | None:
    for other in beside(contents, name):
        stated = contents.arrays[other]
        if plain(other) == "sigmay" and stated.size == 1 and stated.dtype.kind in "iuf":
            value = float(stated[...].item())
            return value if 0 < value < math.inf else None
    return None


def _named_frames(contents: Contents, name: str, kind: Reference) -> FileArray | None:
    """The flats or the darks among the arrays beside `name`."""
    data, others = contents.arrays[name], beside(contents, name)
    for other in others:
        if reference_named(plain(other), short=False) == kind and contents.arrays[other].size:
            contents.arrays[other].require_real()
            return contents.arrays[other]
    frames = (contents.arrays[other] for other in others if reference_named(plain(other)) == kind)
    # With the data's own shape, `ref` is a sinogram to compare it with.
    return next((x for x in frames if x.shape != data.shape and suits(x, data, kind)), None)


def _key_name(contents: Contents, name: str) -> str | None:
    """The list that says what each frame of `name` is. It may lie elsewhere in the entry."""
    if leaf_of(name) != "data":
        return None
    # image_key_control also tells alignment frames from projections.
    arrays, entry = contents.arrays, name[: name.find("/") + 1]
    keys = [name.removesuffix("data") + key for key in ("image_key_control", "image_key")]
    others = [key for key in arrays if key.startswith(entry) and leaf_of(key) == "image_key"]
    keys += [key for key in others if arrays[key].shape == arrays[name].shape[:1]]
    return next((key for key in keys if key in arrays), None)


def _image_keys(contents: Contents, name: str) -> np.ndarray | None:
    if (key := _key_name(contents, name)) is None:
        return None
    if contents.arrays[key].shape != contents.arrays[name].shape[:1]:
        raise SvctError(f"The image_key of {contents.path} does not match the frames of {name}.")
    return contents.arrays[key][...]


def _keyed(contents: Contents, name: str, kind: str) -> FileArray | None:
    """The frames of one kind in an NXtomo stack."""
    stack, keys = contents.arrays[name], _image_keys(contents, name)
    if keys is None or not (indices := np.flatnonzero(keys == _IMAGE_KEYS[kind]).tolist()):
        return None
    frames = Frames((len(indices), *stack.shape[1:]), lambda i, key: stack[(indices[i], *key)])
    return replace(stack, shape=frames.shape, open=lambda: frames)

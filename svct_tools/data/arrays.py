"""Open a job's input: one of our stores, or a bare array from another program."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import warn
from svct_tools.data.exported import exported_record, store_export
from svct_tools.errors import SvctError
from svct_tools.formats.export.files import read_metadata
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.links import Link
from svct_tools.store.metadata import bad_value
from svct_tools.store.store import Frame, Store, is_store, leads_to

if TYPE_CHECKING:
    import numpy as np

AXES = {
    "images": ("N", "H", "W"),
    "sinograms": ("N", "views", "detectors"),
    "noise": ("N", "views", "detectors"),
    "reconstructions": ("N", "samples", "H", "W"),
}
# The attributes that place an array's values in space.
SPATIAL = ("pixel_size", "spacing", "bin", "values", "positions", "volume", "unrelated")


class BareArray:
    """A .npy file or plain Zarr array, with the axes that it leaves out put back."""

    frames: tuple[int, ...] = ()

    def __init__(self, path: Path, kind: str) -> None:
        from svct_tools.formats.containers.bare import open_bare

        self.path, self.kind = path, kind
        record = read_metadata(path) or {}
        if "frames" in record:
            raise SvctError(f"{path} is an exported series. Give the store behind it.")
        if record.get("kind") == "reconstructions" and path.suffix.lower() != ".npy":
            raise SvctError(f"{path} is an export, for other programs. Give the store behind it.")
        self._values, attributes = open_bare(path)
        self.attributes: dict[str, Any] = {
            name: attributes[name] for name in ("angles", "sigma_y", "method") if name in attributes
        }
        self.attributes |= {
            name: record[name] for name in (*SPATIAL, "unit", "spread") if name in record
        }
        while key := bad_value(self.attributes):
            warn(f"the attribute {key!r} of {path} is not valid, and is ignored.")
            del self.attributes[key]
        self.history: list[str] = []
        self.links: dict[str, Link] = {}
        shape = tuple(self._values.shape)
        if not 2 <= len(shape) <= len(AXES[kind]) or 0 in shape:
            raise SvctError(f"{path} has shape {shape}, but {kind} are ({', '.join(AXES[kind])}).")
        shape = (1, *shape) if len(shape) == 2 else shape
        self.shape = (shape[0], 1, *shape[1:]) if len(shape) < len(AXES[kind]) else shape

    def __len__(self) -> int:
        return self.shape[0]

    @cached_property
    def id(self) -> str:
        return fingerprint([self.path])

    @property
    def link(self) -> Link:
        return Link(self.id, (self.path,))

    def frame(self, index: int) -> "BareArray":
        return [self][index]

    def read(self, start: int, stop: int) -> "np.ndarray":
        import numpy as np

        rows = slice(start, stop) if len(self._values.shape) > 2 else slice(None)
        return np.array(self._values[rows], np.float32).reshape(-1, *self.shape[1:])


Array = Store | Frame | BareArray


def open_array(path: Path, kind: str, series: bool = False) -> Array:
    """Open an array of this kind. It raises if a store is of another kind, or is incomplete.

    A series is refused, unless the caller says with `series` that it takes one.
    """
    if not path.exists():
        raise SvctError(f"{path} does not exist.")
    if not is_store(path):
        record = exported_record(path) if kind == "sinograms" else None
        if not record:
            return BareArray(path, kind)
        path = store_export(path, record).path
    store = Store(path)
    if store.kind != kind:
        raise SvctError(f"{path} holds {store.kind}, but {kind} are needed here.")
    if not series:
        refuse_series(store)
    store.require_complete()
    store.remember()
    return store


def refuse_series(array: Array) -> None:
    if array.frames:
        raise SvctError(
            f"{array.path} is a series in time, which this command does not take. "
            "`svct average` gives its mean."
        )


def each_frame(array: Array) -> Iterator[Array]:
    """The frames of a series, or else the array itself."""
    return map(array.frame, range(len(array.frames) or 1))


def store_kind(store: Store) -> str:
    """The kind of a store that holds pictures, which a cache of features does not."""
    if store.kind not in AXES:
        raise SvctError(f"{store.path} holds {store.kind}, which are for `svct metrics` alone.")
    return store.kind


def follow(owner: Array, role: str, option: str) -> Array:
    """The images, sinograms or noise that `owner` was made from, or an error naming `option`.

    A series leads to a series, and a frame leads to the frame with the same number.
    """
    if isinstance(owner, Frame):
        whole = follow(owner.series, role, option)
        return whole.frame(whole.frames.index(owner.number)) if whole.frames else whole
    if role not in owner.links:
        raise SvctError(f"{owner.path} does not say which {role} it came from. Give {option}.")
    link = owner.links[role]
    for place in link.places:
        if leads_to(link, place):
            return open_array(place, role, series=True)
    raise SvctError(
        f"{owner.path} was made from the {role} {link.places[0]}, which have since been moved, "
        f"edited or replaced. Give {option}."
    )


def read_rows(array: Array, rows: Sequence[int], finite: bool = True) -> "np.ndarray":
    """These rows of the array. Each run of consecutive rows is read at once."""
    import numpy as np

    runs = np.split(np.asarray(rows), np.flatnonzero(np.diff(rows) != 1) + 1)
    values = np.concatenate([array.read(int(run[0]), int(run[-1]) + 1) for run in runs])
    if finite and not np.isfinite(values).all():
        first = rows[int(np.argwhere(~np.isfinite(values))[0, 0])]
        raise SvctError(f"Item {first} of {array.path} has NaN or infinite values. Remove them.")
    return values


def short_name(array: Array) -> str:
    """The input's file name without its hash, to start the name of what is made from it."""
    stem = array.path.resolve().stem.removesuffix(f"-{array.attributes.get('id') or array.id}")
    return os.fsencode(stem).decode(errors="replace")

"""HDF5 files, which include NeXus and MATLAB 7.3.

HDF5 silently reads a source that it cannot reach as zeros, so each one is looked for here.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import h5py
import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, reading
from svct_tools.formats.containers.contents import Contents, join, unreachable

_VIRTUAL_PREFIX, _LINK_PREFIX = "HDF5_VDS_PREFIX", "HDF5_EXT_PREFIX"
_OWN_FILE = "."


def open_hdf5(path: Path) -> Contents:
    """The file stays open for as long as one of its arrays is in use."""
    contents = Contents(path)
    with reading(path, "HDF5"):
        root = h5py.File(path, "r")["/"]
        contents.add_attributes("", root.attrs)
        _add_members(contents, "", [root], {})
    return contents


def _add_members(contents: Contents, prefix: str, ancestors: list[h5py.Group], seen: dict) -> None:
    """`seen` has each data set's array, so that all the links to it give the same one."""
    # h5py's own visitors pass over links, which NeXus files are full of.
    for key, member in ancestors[-1].items():
        name = join(prefix, key)
        if member is None:
            contents.broken_links[name] = _why_unreachable(ancestors[-1], key)
            continue
        if member in ancestors or key.startswith("#"):  # MATLAB's #refs#
            continue
        contents.add_attributes(name, member.attrs)
        if isinstance(member, h5py.Group):
            _add_members(contents, name, [*ancestors, member], seen)
        elif isinstance(member, h5py.Dataset) and member.shape is not None:
            _add_dataset(contents, name, member)
            if name in contents.arrays:
                contents.arrays[name] = seen.setdefault(member, contents.arrays[name])


def _add_dataset(contents: Contents, name: str, dataset: h5py.Dataset) -> None:
    matlab_class = contents.texts.get(f"{name}/MATLAB_class")
    if dataset.attrs.get("MATLAB_empty"):  # The data set then holds the array's shape.
        contents.add_value(name, "" if matlab_class == "char" else np.empty((0, 0)))
    elif matlab_class == "char":
        contents.texts[name] = "".join(map(chr, dataset[()].ravel()))
    elif h5py.check_string_dtype(dataset.dtype):
        if dataset.size == 1:
            contents.add_value(name, dataset[()])
    elif not dataset.dtype.hasobject:
        shape = dataset.shape[::-1] if matlab_class else dataset.shape
        dtype = np.dtype(complex) if dataset.dtype.names == ("real", "imag") else dataset.dtype
        opener = partial(_open_dataset, contents.path, dataset, bool(matlab_class))
        with suppress(MissingSourceError):  # It matters only if this data set is read.
            contents.elsewhere += _find_sources(dataset)
        contents.arrays[name] = FileArray(contents.path, "HDF5", shape, dtype, opener)


def _open_dataset(path: Path, dataset: h5py.Dataset, column_major: bool) -> Any:
    try:
        _find_sources(dataset)
    except MissingSourceError as error:
        raise unreachable(path, str(error)) from None
    pipeline = dataset.id.get_create_plist()
    for code, *_ in map(pipeline.get_filter, range(pipeline.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise SvctError(
                f"{path} is compressed with HDF5 filter {code}, which is not installed.\n"
                "Set HDF5_PLUGIN_PATH to its folder; the hdf5plugin package has the usual ones."
            )
    return _Reversed(dataset) if column_major else dataset


@dataclass(frozen=True)
class _Reversed:
    """MATLAB stores an array with its axes in the opposite order."""

    dataset: h5py.Dataset

    def __getitem__(self, key: Any) -> np.ndarray:
        parts = key if isinstance(key, tuple) else (key,)
        if not any(part is Ellipsis for part in parts):
            parts += (Ellipsis,)
        return np.asarray(self.dataset[parts[::-1]]).T


class MissingSourceError(Exception):
    """Its text completes the sentence "The file keeps its data in ..."."""


def _find_sources(dataset: h5py.Dataset, through: tuple[h5py.Dataset, ...] = ()) -> list[Path]:
    """Every file that a data set is read from. `through` holds the virtual ones that led here."""
    files = [Path(dataset.file.filename)]
    if dataset in through:
        raise MissingSourceError(f"{dataset.name} of {files[0].name}, which leads back to itself")
    by_source = defaultdict(list)
    for mapping in dataset.virtual_sources() if dataset.is_virtual else []:
        by_source[mapping.file_name, mapping.dset_name].append(mapping)
    for pattern, mappings in by_source.items():
        for block, (file_name, name) in enumerate(_expand(pattern)):
            source = _open_source(dataset, file_name, name)
            if isinstance(source, str):
                if block:  # A numbered run ends with the first source that is absent.
                    break
                raise MissingSourceError(source)
            if not all(_fills(source, mapping) for mapping in mappings):
                raise MissingSourceError(f"{file_name}, which holds only a part of {name}")
            files += _find_sources(source, (*through, dataset))
    return files


def _why_unreachable(group: h5py.Group, name: str) -> str:
    """The file or the name at which the way from `group` to `name` ends."""
    if name.startswith("/"):
        group = group.file
    for part in filter(None, name.split("/")):
        if isinstance(member := group.get(part), h5py.Group):
            group = member
            continue
        link = group.get(part, getlink=True) if member is None else None
        if isinstance(link, h5py.SoftLink):
            return _why_unreachable(group, link.path)
        if isinstance(link, h5py.ExternalLink):
            file = _open_file(group, link.filename, _LINK_PREFIX)
            return file if isinstance(file, str) else _why_unreachable(file, link.path)
        break
    return f"{Path(group.file.filename).name}, which has no data set {name}"


def _fills(source: h5py.Dataset, mapping: Any) -> bool:
    """Whether a source has all that is taken from it. That of an aborted scan does not."""
    target, taken = mapping.vspace, mapping.src_space
    if target.get_select_type() == h5py.h5s.SEL_HYPERSLABS and target.is_regular_hyperslab():
        _, _, counts, blocks = target.get_regular_hyperslab()
        if h5py.h5s.UNLIMITED in (*counts, *blocks):  # It grows with its sources.
            return True
    if taken.get_select_type() != h5py.h5s.SEL_HYPERSLABS:
        return source.size >= target.get_select_npoints()
    _, last = taken.get_select_bounds()
    return all(index < length for index, length in zip(last, source.shape, strict=False))


def _expand(pattern: tuple[str, str]) -> Iterator[tuple[str, ...]]:
    """In the name of a file or a data set, %b counts from 0 and %% is a per cent sign."""
    numbered = any("%b" in name.replace("%%", "") for name in pattern)
    for block in count() if numbered else [0]:
        pieces = (re.split("(%[%b])", name) for name in pattern)
        meanings = {"%%": "%", "%b": str(block)}
        yield tuple("".join(meanings.get(piece, piece) for piece in name) for name in pieces)


def _open_source(dataset: h5py.Dataset, file_name: str, name: str) -> h5py.Dataset | str:
    """A source of a virtual data set, or why it cannot be reached."""
    is_own = file_name == _OWN_FILE
    file = dataset.file if is_own else _open_file(dataset, file_name, _VIRTUAL_PREFIX)
    if isinstance(file, str):
        return file
    source = file.get(name)
    return source if isinstance(source, h5py.Dataset) else _why_unreachable(file, name)


def _open_file(owner: h5py.HLObject, name: str, variable: str) -> h5py.File | str:
    """The file that HDF5 would take for `name`, or why there is none."""
    for path in _places(Path(owner.file.filename), name, variable):
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises in a forbidden folder.)
            try:
                return h5py.File(path, "r")
            except OSError:
                return f"{path}, which is damaged or cannot be opened"
    return f"{name}, which is missing"


def _places(owner: Path, name: str, variable: str) -> Iterator[Path]:
    """HDF5's order of search. A full path that fails is tried again as a bare name."""
    if Path(name).is_absolute():
        yield Path(name)
        name = PureWindowsPath(name).name  # Which splits at either kind of slash.
    for prefix in filter(None, os.environ.get(variable, "").split(os.pathsep)):
        yield Path(prefix.replace("${ORIGIN}", str(owner.parent)), name)
    yield from (owner.parent / name, Path(name), owner.resolve().parent / name)

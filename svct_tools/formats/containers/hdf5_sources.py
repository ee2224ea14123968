"""The files behind HDF5's links and virtual data sets.

HDF5 reads a source that it cannot reach as zeros, silently, so each one is looked for here.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import h5py

_VIRTUAL_PREFIX, _LINK_PREFIX = "HDF5_VDS_PREFIX", "HDF5_EXT_PREFIX"
_OWN_FILE = "."


class MissingSourceError(Exception):
    """Its text completes the sentence "The file keeps its data in ..."."""


def find_sources(dataset: h5py.Dataset, through: tuple[h5py.Dataset, ...] = ()) -> list[Path]:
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
            files += find_sources(source, (*through, dataset))
    return files


def why_unreachable(group: h5py.Group, name: str) -> str:
    """The file or the name at which the way from `group` to `name` ends."""
    if name.startswith("/"):
        group = group.file
    for part in filter(None, name.split("/")):
        if isinstance(member := group.get(part), h5py.Group):
            group = member
            continue
        link = group.get(part, getlink=True) if member is None else None
        if isinstance(link, h5py.SoftLink):
            return why_unreachable(group, link.path)
        if isinstance(link, h5py.ExternalLink):
            file = _open_file(group, link.filename, _LINK_PREFIX)
            return file if isinstance(file, str) else why_unreachable(file, link.path)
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
    return source if isinstance(source, h5py.Dataset) else why_unreachable(file, name)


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

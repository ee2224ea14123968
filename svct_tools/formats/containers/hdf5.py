"""HDF5 files, which include NeXus and MATLAB 7.3."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, reading
from svct_tools.formats.containers.contents import Contents, join, unreachable
from svct_tools.formats.containers.hdf5_sources import (
    MissingSourceError,
    find_sources,
    why_unreachable,
)


def open_hdf5(path: Path) -> Contents:
    """The file stays open for as long as one of its arrays is in use."""
    contents = Contents(path)
    with reading(path, "HDF5"):
        root = h5py.File(path, "r")["/"]
        contents.add_attributes("", root.attrs)
        _add_members(contents, "", [root])
    return contents


def _add_members(contents: Contents, prefix: str, ancestors: list[h5py.Group]) -> None:
    # h5py's own visitors pass over links, which NeXus files are full of.
    for key, member in ancestors[-1].items():
        name = join(prefix, key)
        if member is None:
            contents.broken_links[name] = why_unreachable(ancestors[-1], key)
            continue
        if member in ancestors or key.startswith("#"):  # MATLAB's #refs#
            continue
        contents.add_attributes(name, member.attrs)
        if isinstance(member, h5py.Group):
            _add_members(contents, name, [*ancestors, member])
        elif isinstance(member, h5py.Dataset) and member.shape is not None:
            _add_dataset(contents, name, member)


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
            contents.elsewhere += find_sources(dataset)
        contents.arrays[name] = FileArray(contents.path, "HDF5", shape, dtype, opener)


def _open_dataset(path: Path, dataset: h5py.Dataset, column_major: bool) -> Any:
    try:
        find_sources(dataset)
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

"""NumPy's .npy and .npz."""

import math
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, reading, require_length
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.limits import check_loadable

_PICKLE_START = b"\x80"


def open_npy(path: Path) -> FileArray:
    with reading(path, "NumPy .npy"), path.open("rb") as file:
        if file.peek(1).startswith(_PICKLE_START):
            raise SvctError(f"{path} is a pickle, which is never loaded. Save it with numpy.save.")
        shape, dtype = _header(file)
        if not dtype.hasobject:
            require_length(path, file.tell() + math.prod(shape) * dtype.itemsize)
    return FileArray(path, "NumPy .npy", shape, dtype, partial(np.load, path, mmap_mode="r"))


def open_npz(path: Path) -> Contents:
    contents = Contents(path)
    with reading(path, "NumPy .npz"), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    shape, dtype = _header(file)
                name = member.removesuffix(".npy")
                load = partial(_load_member, path, name, math.prod(shape) * dtype.itemsize)
                if dtype.kind in "US" and math.prod(shape) == 1:
                    contents.add_value(name, load())
                else:
                    contents.arrays[name] = FileArray(path, "NumPy .npz", shape, dtype, load)
    return contents


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    return shape, dtype


def _load_member(path: Path, name: str, size: int) -> np.ndarray:
    check_loadable(f"{name} in {path}", size)
    with np.load(path, allow_pickle=False) as archive:
        return archive[name]

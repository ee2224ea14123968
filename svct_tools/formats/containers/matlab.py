"""MATLAB's .mat files. A struct's field is named `struct/field`."""

import math
import re
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io

from svct_tools.formats.containers.arrays import FileArray, reading
from svct_tools.formats.containers.contents import Contents, join
from svct_tools.formats.containers.hdf5 import open_hdf5
from svct_tools.formats.containers.limits import check_loadable

_NUMERIC_CLASS = re.compile(r"double|single|logical|u?int\d+")
_VERSION_7_3 = 2


def open_mat(path: Path) -> Contents:
    contents = Contents(path)
    with reading(path, "MATLAB"):
        if scipy.io.matlab.matfile_version(str(path))[0] == _VERSION_7_3:
            return open_hdf5(path)
        for name, shape, matlab_class in scipy.io.whosmat(str(path)):
            if _NUMERIC_CLASS.fullmatch(matlab_class):
                dtype = np.dtype(matlab_class.replace("logical", "bool"))
                load = partial(_load_numbers, path, name, math.prod(shape) * dtype.itemsize)
                contents.arrays[name] = FileArray(path, "MATLAB", shape, dtype, load)
            elif matlab_class in ("char", "struct"):
                # The header does not list a struct's fields.
                check_loadable(str(path), path.stat().st_size)
                _add_fields(contents, name, _load(path, name))
    return contents


def _load(path: Path, name: str) -> np.ndarray:
    return scipy.io.loadmat(str(path), variable_names=[name])[name]


def _load_numbers(path: Path, name: str, size: int) -> np.ndarray:
    check_loadable(f"{name} in {path}", size)
    values = _load(path, name)
    # Nor does the header tell complex from real.
    FileArray(path, "MATLAB", values.shape, values.dtype, lambda: values).require_real()
    return values


def _add_fields(contents: Contents, name: str, value: np.ndarray) -> None:
    if not value.dtype.names:
        contents.add_value(name, value)
    elif value.size == 1:
        for key in value.dtype.names:
            _add_fields(contents, join(name, key), np.asarray(value[key].item()))

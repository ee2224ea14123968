"""A plain .npy file or Zarr array, standing in for a store."""

from pathlib import Path
from typing import Any

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, require_content, suffix_of
from svct_tools.formats.containers.numpy_files import open_npy
from svct_tools.formats.containers.zarr_files import is_zarr, open_zarr


def open_bare(path: Path) -> tuple[FileArray, dict[str, Any]]:
    """The array, and its attributes."""
    require_content(path)
    attributes: dict[str, Any] = {}
    if suffix_of(path) == ".npy":
        array = open_npy(path)
    elif is_zarr(path) and "" in (arrays := open_zarr(path).arrays):
        array = arrays[""]
        attributes = dict(array.open().attrs)
    else:
        raise SvctError(
            f"{path} is not a store, a .npy file or a Zarr array. "
            "`svct import` reads images in other formats."
        )
    array.require_real()
    return array, attributes

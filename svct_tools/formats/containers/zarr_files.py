"""Plain Zarr arrays and groups, version 2 or 3."""

from pathlib import Path
from typing import Any

from svct_tools.formats.containers.arrays import FileArray, reading
from svct_tools.formats.containers.contents import Contents


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def open_zarr(path: Path) -> Contents:
    import zarr

    contents = Contents(path)
    with reading(path, "Zarr"):
        root = zarr.open(path, mode="r")
        members = dict(root.members(max_depth=None)) if isinstance(root, zarr.Group) else {}
        for name, member in sorted({"": root, **members}.items()):
            contents.add_attributes(name, member.attrs)
            if isinstance(member, zarr.Array):
                contents.arrays[name] = _file_array(path, member)
    return contents


def _file_array(path: Path, array: Any) -> FileArray:
    # Writers leave out chunks that hold only the fill value, so a gap is not proof of damage.
    absent = array.nchunks - array.nchunks_initialized
    note = f"{absent} of {array.nchunks} Zarr chunks are absent, and read as {array.fill_value}"
    notes = (note,) if absent > 0 else ()
    return FileArray(path, "Zarr", array.shape, array.dtype, lambda: array, notes)

"""One HDF5 layout that is NetCDF-4 for xarray and, with one more group, VTKHDF for ParaView."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path

import h5py
import numpy as np

from svct_tools.formats.export.axis import Axis


def write_netcdf(
    path: Path,
    images: Iterable[np.ndarray],
    names: Sequence[str],
    axes: Mapping[str, Axis],
    unit: str,
    record: str,
) -> None:
    """`images` are (y, x), in the order of t, z and `names`. Coordinates are written ascending."""
    # Python's own file says when the disk is full, and needs no locks from the file system.
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        file.attrs["svct"] = record
        shape = [len(axis.values) for axis in axes.values()]
        arrays = [file.create_dataset(name, shape, "<f4") for name in names]
        for array in arrays if unit else ():
            array.attrs["units"] = unit
        for dimension, (name, axis) in enumerate(axes.items()):
            scale = file.create_dataset(name, data=axis.ascending().values, dtype="<f8")
            scale.make_scale(name)
            scale.attrs["units"] = axis.unit or "frame"
            for array in arrays:
                array.dims[dimension].attach_scale(scale)
        ranks = [np.argsort(np.argsort(axis.values)) for axis in list(axes.values())[:-2]]
        for (*place, array), image in zip(product(*ranks, arrays), images, strict=True):
            array[tuple(place)] = image
        if path.suffix.lower() == ".vtkhdf":
            _add_vtk_group(file, names, axes, unit)


def _add_vtk_group(
    file: h5py.File, names: Sequence[str], axes: Mapping[str, Axis], unit: str
) -> None:
    space = [axes[name].ascending() for name in "xyz"]
    group = file.create_group("VTKHDF")
    group.attrs.update(
        Version=[2, 0],
        Type=np.bytes_("ImageData"),
        WholeExtent=[end for axis in space for end in (0, len(axis.values) - 1)],
        Origin=[float(axis.values[0]) for axis in space],
        Spacing=[float(axis.step or space[0].step or 1) for axis in space],
        Direction=np.eye(3).ravel(),
    )
    for name in names:
        _add_point_data(group, name, file[name])
    # VTK takes its strings for UTF-8, but crashes on one that HDF5 has marked as such.
    group.create_dataset("FieldData/unit", data=[unit.encode()], dtype=h5py.string_dtype("ascii"))
    if "t" in axes and len(axes["t"].values) > 1:
        count, steps = len(axes["t"].values), group.create_group("Steps")
        steps.attrs["NSteps"] = count
        steps["Values"] = np.array(axes["t"].ascending().values, float)
        for name in names:
            steps[f"PointDataOffsets/{name}"] = np.arange(count)
        steps["FieldDataOffsets/unit"] = np.zeros(count, int)
        steps["FieldDataSizes/unit"] = np.ones((count, 2), int)


def _add_point_data(group: h5py.Group, name: str, array: h5py.Dataset) -> None:
    """Link to the array. Of one frame or one slice, VTK needs a copy without that axis."""
    *leading, height, width = array.shape
    kept = [length for length in leading if length > 1]
    if kept == leading:
        group[f"PointData/{name}"] = array
        return
    copy = group.create_dataset(f"PointData/{name}", (*kept, height, width), array.dtype)
    for source, place in zip(np.ndindex(*leading), np.ndindex(*kept), strict=True):
        copy[place] = array[source]

"""The compiled forms of `cone_forms`, for float32 on a CPU."""

import ctypes
from functools import partial

import torch
from torch import Tensor

from svct_tools.physics.backprojection import each_view
from svct_tools.physics.cone_forms import Column, column_table
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.kernel import WIDE, in_threads, library


class _Column(ctypes.Structure):
    _fields_ = (("first", ctypes.c_double), ("count", ctypes.c_size_t))


def is_compiled(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cpu" and dtype == torch.float32 and hasattr(library(), "cone_add_view")


class CompiledCone:
    """Threads share the rays going forward and the lines going back, so none adds to another's."""

    def __init__(self, geometry: Geometry, slices: Column, rows: Column) -> None:
        self._size, self._slices, self._rows = geometry.size, slices, rows
        self._table, self._upright = column_table(geometry), geometry.unturned.upright
        self._steps = len(self._table) * geometry.size * -(-rows.length // WIDE)

    def project(self, x: Tensor) -> Tensor:
        volume, measured = self._zeros()
        _values(volume[1:-1, 1:-1], self._slices).copy_(x)
        for turned in (False, True):
            call = partial(self._call, "cone_project", volume, measured, turned)
            in_threads(partial(call, lines=range(self._size)), len(measured), self._steps)
        return _values(measured, self._rows).contiguous()

    def back_project(self, y: Tensor) -> Tensor:
        volume, measured = self._zeros()
        _values(measured, self._rows).copy_(y)
        for turned in (False, True):
            call = partial(self._call, "cone_back_project", volume, measured, turned)
            in_threads(partial(call, range(len(measured))), self._size, self._steps)
        return _values(volume[1:-1, 1:-1], self._slices).contiguous()

    def _zeros(self) -> tuple[Tensor, Tensor]:
        bordered = self._size + 2
        return _columns(self._slices, bordered, bordered), _columns(self._rows, len(self._table))

    def _call(
        self, name: str, volume: Tensor, measured: Tensor, turned: bool, rays: range, lines: range
    ) -> None:
        arrays = volume, measured[rays.start :], self._table[rays.start :]
        numbers = len(rays), self._size, self._upright, turned, lines.start, lines.stop
        _run(name, *arrays, self._slices, self._rows, *numbers)


def back_project_filtered(geometry: Geometry, slices: Column, rows: Column, y: Tensor) -> Tensor:
    """FDK's back-projection, if upright: (rows, views, detectors) -> (slices, size²)."""
    volume, view = _columns(slices, geometry.size**2), _columns(rows, geometry.detectors)

    def share(places: tuple[Tensor, ...], pixels: range) -> None:
        own, *landed = (array[pixels.start :] for array in (volume, *places))
        _run("cone_add_view", own, view, *landed, slices, rows, len(pixels))

    for index, (column, zoom, rise) in enumerate(each_view(geometry, y)):
        _values(view, rows).copy_(y[:, index])
        places = column, zoom, rise * geometry.vectors.source[index, 2]
        in_threads(partial(share, places), len(volume), volume.numel())
    return _values(volume, slices).contiguous()


def _padded(column: Column) -> int:
    return -(-column.length // WIDE) * WIDE


def _columns(column: Column, *shape: int) -> Tensor:
    """Empty ones, laid out as cone.c takes them."""
    return torch.zeros(*shape, _padded(column) + 2 * WIDE, dtype=torch.float32, device="cpu")


def _values(columns: Tensor, column: Column) -> Tensor:
    """A view of them with the axis first, and no padding."""
    return columns[..., WIDE : WIDE + column.length].movedim(-1, 0)


def _run(name: str, *arguments: Tensor | Column | int) -> None:
    def passed(value: Tensor | Column | int) -> object:
        if isinstance(value, Column):
            return ctypes.byref(_Column(value.first, _padded(value)))
        return ctypes.c_void_p(value.data_ptr()) if isinstance(value, Tensor) else value

    getattr(library(), name)(*map(passed, arguments))

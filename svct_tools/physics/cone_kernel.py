"""The compiled projector of a volume, and FDK's back-projection, for float32 on a CPU."""

import ctypes
from functools import partial

import torch
from torch import Tensor

from svct_tools.physics.backprojection import each_view
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import Span, column_table
from svct_tools.physics.kernel import WIDE, call, in_threads, trace_all


class _Column(ctypes.Structure):
    """How cone.c lays out a span: innermost, rounded up to WIDE, with WIDE zeros at each end."""

    _fields_ = (("first", ctypes.c_double), ("count", ctypes.c_size_t))

    def __init__(self, span: Span) -> None:
        super().__init__(span.first, -(-span.length // WIDE) * WIDE)
        self._length = span.length

    def zeros(self, *shape: int) -> Tensor:
        return torch.zeros(*shape, self.count + 2 * WIDE, dtype=torch.float32, device="cpu")

    def values(self, columns: Tensor) -> Tensor:
        """A view of them with the axis first, and no padding."""
        return columns[..., WIDE : WIDE + self._length].movedim(-1, 0)


class CompiledCone:
    """(slices, size, size) <-> (rows, rays), with each ray's length as seen along the axis."""

    def __init__(self, geometry: Geometry, slices: Span, rows: Span) -> None:
        self._size, self._slices, self._rows = geometry.size, _Column(slices), _Column(rows)
        self._table, self._upright = column_table(geometry), geometry.unturned.upright

    def project(self, x: Tensor) -> Tensor:
        return self._apply(x, back=False)

    def back_project(self, y: Tensor) -> Tensor:
        return self._apply(y, back=True)

    def _apply(self, given: Tensor, *, back: bool) -> Tensor:
        size, count = self._size, len(self._table)
        volume, measured = self._slices.zeros(size + 2, size + 2), self._rows.zeros(count)
        x, y = self._slices.values(volume[1:-1, 1:-1]), self._rows.values(measured)
        (y if back else x).copy_(given)

        def trace(turned: bool, rays: range, lines: range) -> None:
            arrays = volume, measured[rays.start :], self._table[rays.start :]
            spans = ctypes.byref(self._slices), ctypes.byref(self._rows)
            numbers = len(rays), size, self._upright, turned, lines.start, lines.stop
            call("cone_back_project" if back else "cone_project", *arrays, *spans, *numbers)

        trace_all(trace, count, size, count * size * self._rows.count // WIDE, back=back)
        return (x if back else y).contiguous()


def back_project_compiled(geometry: Geometry, slices: Span, rows: Span, y: Tensor) -> Tensor:
    """`back_project_rows` for one volume: (rows, views, detectors) -> (slices, size²)."""
    of_volume, of_view = _Column(slices), _Column(rows)
    volume, view = of_volume.zeros(geometry.size**2), of_view.zeros(geometry.detectors)
    spans = ctypes.byref(of_volume), ctypes.byref(of_view)

    def add_view(places: tuple[Tensor, ...], pixels: range) -> None:
        own, *own_places = (array[pixels.start :] for array in (volume, *places))
        call("cone_add_view", own, view, *own_places, *spans, len(pixels))

    for index, (column, zoom, rise) in enumerate(each_view(geometry, y)):
        of_view.values(view).copy_(y[:, index])
        places = column, zoom, rise * geometry.vectors.source[index, 2]
        in_threads(partial(add_view, places), len(volume), volume.numel())
    return of_volume.values(volume).contiguous()

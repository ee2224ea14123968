"""The compiled projector, for float32 on a CPU. It is there if the installer found a compiler."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib.util import find_spec
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import pad

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import ray_table
from svct_tools.physics.sparse import transposed

BAND, WIDE, MARGIN = 16, 8, 3  # as in kernel.c
# Steps of a ray through a line. With fewer, waking a thread costs more than it saves.
STEPS_A_THREAD = 2**21
# It takes whether the rays step through columns, a range of rays, and a range of lines.
Trace = Callable[[bool, range, range], None]


@cache
def library() -> ctypes.CDLL | None:
    spec = find_spec("svct_tools.physics._kernel")
    return ctypes.CDLL(spec.origin) if spec else None


def is_compiled(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cpu" and dtype == torch.float32 and library() is not None


def call(name: str, *arguments: object) -> None:
    """Call a C function. Tensors are passed as pointers."""
    passed = (ctypes.c_void_p(a.data_ptr()) if isinstance(a, Tensor) else a for a in arguments)
    getattr(library(), name)(*passed)


def in_threads(share: Callable[[range], None], count: int, steps: int) -> None:
    """Split `count` items, which take this many steps in all, between torch's threads."""
    threads = torch.get_num_threads()
    parts = max(1, min(threads, steps // STEPS_A_THREAD))
    own, *others = (range(*ends) for ends in pairwise(count * i // parts for i in range(parts + 1)))
    pending = [_workers(threads).submit(share, part) for part in others]
    share(own)
    for future in pending:
        future.result()


def trace_all(trace: Trace, rays: int, lines: int, steps: int, *, back: bool) -> None:
    """Threads share the rays going forward and the lines going back, so none adds to another's."""

    def forward(own: range) -> None:
        for turned in (False, True):
            trace(turned, own, range(lines))

    if back:
        for turned in (False, True):
            in_threads(partial(trace, turned, range(rays)), lines, steps)
    else:
        in_threads(forward, rays, steps)


class Compiled:
    """(n, size²) <-> (n, views · detectors), one image or WIDE of them at a time."""

    def __init__(self, geometry: Geometry) -> None:
        self._size, self._rays = geometry.size, ray_table(geometry)

    def project(self, x: Tensor) -> Tensor:
        return self._apply(x, len(self._rays), back=False)

    def back_project(self, y: Tensor) -> Tensor:
        return self._apply(y, self._size**2, back=True)

    def _apply(self, batch: Tensor, length: int, *, back: bool) -> Tensor:
        if not batch.is_cpu:
            raise SvctError(f"This projector was made for the CPU, and was given {batch.device}.")
        result, rays = batch.new_empty(len(batch), length), len(self._rays)
        for first in range(0, len(batch), WIDE):
            some = batch[first : first + WIDE]
            spare = 0 if len(some) == 1 else WIDE - len(some)
            given = transposed(pad(some, (0, 0, 0, spare)) if spare else some)
            made = batch.new_zeros(length, len(some) + spare)
            arguments = ("back_project", made, given) if back else ("project", given, made)
            bands = -(-self._size // BAND)
            trace_all(partial(self._trace, *arguments), rays, bands, rays * self._size, back=back)
            result[first : first + WIDE] = transposed(made)[: len(some)]
        return result

    def _trace(
        self, name: str, image: Tensor, measured: Tensor, turned: bool, rays: range, bands: range
    ) -> None:
        lanes = image.shape[1]
        band = image.new_empty(BAND, self._size + MARGIN, lanes)
        arrays = image, measured[rays.start :], band, self._rays[rays.start :]
        call(name, *arrays, len(rays), self._size, turned, bands.start, bands.stop, lanes)


@cache
def _workers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)

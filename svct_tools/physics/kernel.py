"""The compiled projector, for float32 on a CPU. It is there if the installer found a compiler."""

import ctypes
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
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


@cache
def library() -> ctypes.CDLL | None:
    spec = find_spec("svct_tools.physics._kernel")
    return ctypes.CDLL(spec.origin) if spec else None


@cache
def _workers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)


class Compiled:
    """Threads share the rays going forward and the lines going back, so none adds to another's."""

    def __init__(self, geometry: Geometry) -> None:
        self._size, self._rays = geometry.size, ray_table(geometry)
        self._bands = range(-(-geometry.size // BAND))
        self._steps = len(self._rays) * geometry.size

    def project(self, x: Tensor) -> Tensor:
        def work(image: Tensor, measured: Tensor) -> None:
            def share(rays: range) -> None:
                for turned in (False, True):
                    self._call("project", image, measured, rays, turned, self._bands)

            in_threads(share, len(self._rays), self._steps)

        return _in_lanes(work, x, len(self._rays))

    def back_project(self, y: Tensor) -> Tensor:
        def work(measured: Tensor, image: Tensor) -> None:
            for turned in (False, True):

                def share(bands: range, turned: bool = turned) -> None:
                    self._call("back_project", image, measured, range(len(measured)), turned, bands)

                in_threads(share, len(self._bands), self._steps)

        return _in_lanes(work, y, self._size**2)

    def _call(
        self, name: str, image: Tensor, measured: Tensor, rays: range, turned: bool, bands: range
    ) -> None:
        if not image.is_cpu:
            raise SvctError(f"This projector was made for the CPU, and was given {image.device}.")
        lanes = image.shape[1]
        band = image.new_empty(BAND, self._size + MARGIN, lanes)
        arrays = (image, measured[rays.start :], band, self._rays[rays.start :])
        getattr(library(), name)(
            *(ctypes.c_void_p(array.data_ptr()) for array in arrays),
            *(len(rays), self._size, turned, bands.start, bands.stop, lanes),
        )


def in_threads(share: Callable[[range], None], count: int, steps: int) -> None:
    """Split `count` items, which take this many steps in all, between torch's threads."""
    threads = torch.get_num_threads()
    own, *others = _split(count, max(1, min(threads, steps // STEPS_A_THREAD)))
    pending = [_workers(threads).submit(share, part) for part in others]
    share(own)
    for future in pending:
        future.result()


def _split(count: int, parts: int) -> Iterable[range]:
    return (range(*ends) for ends in pairwise(count * i // parts for i in range(parts + 1)))


def _in_lanes(work: Callable[[Tensor, Tensor], None], batch: Tensor, length: int) -> Tensor:
    """`work` adds to its second table, (length, lanes), from its first."""
    result = batch.new_empty(len(batch), length)
    for first in range(0, len(batch), WIDE):
        some = batch[first : first + WIDE]
        lanes = 1 if len(some) == 1 else WIDE
        made = batch.new_zeros(length, lanes)
        spare = lanes - len(some)
        work(transposed(pad(some, (0, 0, 0, spare)) if spare else some), made)
        result[first : first + WIDE] = transposed(made)[: len(some)]
    return result

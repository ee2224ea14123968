"""Project reconstructions again, and set them beside the measurements that they should explain."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from svct_tools.data.arrays import Array, read_rows
from svct_tools.data.sinograms import Sinograms
from svct_tools.metrics.scores import Measured
from svct_tools.physics.blocks import predicting
from svct_tools.physics.operator import Operator


class Batch(NamedTuple):
    """Items of a result and their samples (items, K, N, N), all on the CPU.

    Each item is compared with the detector row that is level with it. It has None in `measured` if
    that row's rays also cross slices which the result lacks.
    """

    items: Sequence[int]
    samples: Tensor
    measured: Sequence[Measured | None]


def plain_batches(array: Array, step: int) -> Iterator[Batch]:
    """The items, `step` at a time, with no measurements."""
    for first in range(0, len(array), step):
        items = range(len(array))[first : first + step]
        yield Batch(items, _samples(array, items), [None] * len(items))


def projected_batches(
    array: Array, step: int, sinograms: Sinograms, A: Operator
) -> Iterator[Batch]:
    """Every item once, in no set order. `A` is the operator of `sinograms`."""
    unexplained = set(range(len(array)))
    for block in predicting(sinograms.acquisition, len(array), step):
        samples = _samples(array, block.items)
        if block.acquisition.coupled:
            slab = block.acquisition.operator(A.device)
            projections = torch.stack([slab(x.to(A.device)).cpu() for x in samples.unbind(1)], 1)
        else:
            projections = A(samples.to(A.device)).cpu()
        items = [block.items[at] for at in block.kept]
        yield Batch(items, samples[list(block.kept)], beside(projections, sinograms, block.rows))
        unexplained -= set(items)
    for item in sorted(unexplained):
        yield Batch([item], _samples(array, [item]), [None])


def beside(projections: Tensor, sinograms: Sinograms, rows: Sequence[int]) -> list[Measured]:
    """Projections (rows, K, views, detectors), each with its row's measurements and their noise."""
    y, levels = sinograms.read_with_noise(rows)
    noise = torch.as_tensor((sinograms.sigma_y or 0.0) if levels is None else levels)
    return list(map(Measured, torch.from_numpy(y), noise.expand(y.shape), projections))


def _samples(array: Array, items: Sequence[int]) -> Tensor:
    return torch.from_numpy(read_rows(array, items, finite=False))

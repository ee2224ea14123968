"""Project reconstructions again, and set them beside the measurements that they should explain."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from svct_tools.data.arrays import Array, read_rows
from svct_tools.data.blocks import explaining
from svct_tools.data.sinograms import Sinograms
from svct_tools.metrics.scores import Measured
from svct_tools.physics.blocks import Block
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
    unexplained, acquisition = np.ones(sinograms.total, bool), sinograms.acquisition
    planar = acquisition.planar.operator(A.device) if acquisition.coupled else A
    for block in explaining(sinograms, step):
        batch = projected(block, _samples(array, block.items), sinograms, planar)
        unexplained[list(batch.items)] = False
        yield batch
    for item in np.flatnonzero(unexplained).tolist():
        yield Batch([item], _samples(array, [item]), [None])


def projected(block: Block, samples: Tensor, sinograms: Sinograms, planar: Operator) -> Batch:
    """The samples of one block. `planar` projects them, unless the block is a slab."""
    if block.acquisition.coupled:
        A = block.acquisition.operator(planar.device)
        projections = torch.stack([A(x.to(A.device)).cpu() for x in samples.unbind(1)], 1)
    else:
        projections = planar(samples.to(planar.device)).cpu()
    y, levels = block.arrange(*sinograms.read_with_noise(block.rows))
    noise = torch.as_tensor((sinograms.sigma_y or 0.0) if levels is None else levels)
    measured = list(map(Measured, torch.from_numpy(y), noise.expand(y.shape), projections))
    return Batch([block.items[at] for at in block.kept], samples[list(block.kept)], measured)


def _samples(array: Array, items: Sequence[int]) -> Tensor:
    return torch.from_numpy(read_rows(array, items, finite=False))

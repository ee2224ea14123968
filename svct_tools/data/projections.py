"""Reconstructions beside the readings that they should explain, whatever the beam."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from svct_tools.data.arrays import Array, read_rows
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.slabs import predictions
from svct_tools.metrics.scores import Measured
from svct_tools.physics.operator import Operator


class Batch(NamedTuple):
    """Ascending items and their samples (items, K, N, N), all on the CPU.

    In a cone beam an item is held to the row that is level with it. It has None in `measured` if
    that row also crosses slices which the result lacks.
    """

    items: Sequence[int]
    samples: Tensor
    measured: Sequence[Measured | None]


def plain_batches(array: Array, step: int) -> Iterator[Batch]:
    """With no readings."""
    for first in range(0, len(array), step):
        items = range(len(array))[first : first + step]
        yield Batch(items, _samples(array, items), [None] * len(items))


def projected_batches(
    array: Array, step: int, sinograms: Sinograms, A: Operator
) -> Iterator[Batch]:
    """Every item once, in no set order, and at most `step` at a time."""
    if sinograms.acquisition.cone:
        return _of_cone(array, sinograms, A.device)
    batches = plain_batches(array, step)
    return (projected(batch.items, batch.samples, sinograms, A) for batch in batches)


def projected(items: Sequence[int], samples: Tensor, sinograms: Sinograms, A: Operator) -> Batch:
    """For slices that each have a sinogram of their own."""
    projections = A(samples.to(A.device)).cpu()
    return Batch(items, samples, list(map(Measured, *_readings(sinograms, items, A), projections)))


def _of_cone(array: Array, sinograms: Sinograms, device: torch.device) -> Iterator[Batch]:
    acquisition, unexplained = sinograms.acquisition, set(range(len(array)))
    assert acquisition.cone
    fan = replace(acquisition, cone=None).operator()
    for item, row, projections in predictions(acquisition, array, device):
        (y,), (sigma,) = _readings(sinograms, [acquisition.cone.rows.index(row)], fan)
        yield Batch([item], _samples(array, [item]), [Measured(y, sigma, projections.cpu())])
        unexplained.discard(item)
    for item in sorted(unexplained):
        yield Batch([item], _samples(array, [item]), [None])


def _samples(array: Array, items: Sequence[int]) -> Tensor:
    return torch.from_numpy(read_rows(array, items, finite=False))


def _readings(sinograms: Sinograms, rows: Sequence[int], A: Operator) -> tuple[Tensor, Tensor]:
    """With the noise of each."""
    taken = sinograms.measurement(rows, A)
    return taken.y.cpu(), torch.as_tensor(taken.deviation).cpu().expand(taken.y.shape)

"""Reconstructions -> the figures of each sinogram."""

import torch

from svct_tools.console import progress
from svct_tools.data.arrays import read_rows
from svct_tools.data.comparison import Comparison
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.slabs import predictions
from svct_tools.jobs.hardware import Hardware
from svct_tools.metrics.scores import Measured, Score, score_sinogram


def score_each(comparison: Comparison, seed: int, hardware: Hardware) -> list[Score]:
    """Stream the images, keeping a few numbers for each sinogram."""
    array, sinograms = comparison.reconstructions, comparison.sinograms
    if sinograms and sinograms.sigma_y and sinograms.stated("cone"):
        return _score_cone(comparison, sinograms, seed, hardware)
    A = None
    if sinograms and sinograms.sigma_y:
        A = sinograms.acquisition.operator(hardware.device())
    step = max(1, hardware.batch(array.shape[2]) // array.shape[1])
    scores = []
    with progress("metrics", len(array)) as advance:
        for first in range(0, len(array), step):
            rows = range(len(array))[first : first + step]
            samples = torch.from_numpy(read_rows(array, rows, finite=False))
            truths: list[torch.Tensor | None] = [None] * len(rows)
            measured: list[Measured | None] = [None] * len(rows)
            if comparison.truth:
                truths = list(torch.from_numpy(read_rows(comparison.truth, rows)))
            if A and sinograms:
                taken = sinograms.measurement(rows, A)
                sigmas = torch.as_tensor(taken.deviation).cpu().expand(taken.y.shape)
                projections = A(samples.to(A.device)).cpu()
                measured = list(map(Measured, taken.y.cpu(), sigmas, projections))
            for item in zip(samples, truths, measured, strict=True):
                scores.append(score_sinogram(*item, scale=comparison.scale, seed=seed))
            advance(len(rows))
    return scores


def _score_cone(
    comparison: Comparison, sinograms: Sinograms, seed: int, hardware: Hardware
) -> list[Score]:
    """A slice has the NMC of the row that is level with it, if the result explains that row."""
    array, acquisition = comparison.reconstructions, sinograms.acquisition

    def score(item: int, measured: Measured | None) -> Score:
        samples = torch.from_numpy(array.read(item, item + 1)[0])
        known = comparison.truth
        truth = torch.from_numpy(read_rows(known, [item])[0]) if known else None
        return score_sinogram(samples, truth, measured, scale=comparison.scale, seed=seed)

    scores = {
        item: score(item, Measured(*sinograms.row_of_cone(row), projected.cpu()))
        for item, row, projected in predictions(acquisition, array, hardware.device())
    }
    return [scores.get(item) or score(item, None) for item in range(len(array))]

"""Reconstructions -> the figures of each sinogram."""

import torch

from svct_tools.console import progress
from svct_tools.data.arrays import read_rows
from svct_tools.data.comparison import Comparison
from svct_tools.data.projections import plain_batches, projected_batches
from svct_tools.jobs.hardware import Hardware
from svct_tools.metrics.scores import Score, score_sinogram


def score_each(comparison: Comparison, seed: int, hardware: Hardware) -> list[Score]:
    """Stream the images, keeping a few numbers for each sinogram."""
    array, sinograms = comparison.reconstructions, comparison.sinograms
    step = max(1, hardware.batch(array.shape[2]) // array.shape[1])
    if sinograms and sinograms.sigma_y:
        A = sinograms.acquisition.operator(hardware.device())
        batches = projected_batches(array, step, sinograms, A)
    else:
        batches = plain_batches(array, step)
    scores = {}
    with progress("metrics", len(array)) as advance:
        for items, samples, measured in batches:
            truths: list[torch.Tensor | None] = [None] * len(items)
            if comparison.truth:
                truths = list(torch.from_numpy(read_rows(comparison.truth, items)))
            for item, own, truth, data in zip(items, samples, truths, measured, strict=True):
                scores[item] = score_sinogram(own, truth, data, scale=comparison.scale, seed=seed)
            advance(len(items))
    patients = comparison.truth.attributes.get("groups") if comparison.truth else None
    for item, patient in zip(range(len(array)), patients or (), strict=False):
        scores[item].patient = patient
    return [scores[item] for item in range(len(array))]

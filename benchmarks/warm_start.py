"""`moments` with the warm start, beside the sampler that runs every level, on the test patients."""

import math
import time

import numpy as np
import torch
import zarr

from benchmarks.harness import data, svct, table, verdict
from svct_tools import Geometry, Measurement, Projector, load_prior, sample_posterior
from svct_tools.jobs.hardware import keep_freed_memory
from svct_tools.metrics.calibration import crps
from svct_tools.metrics.fidelity import nmc

# Views, the arc in degrees, and the least gain in speed.
CASES = [(6, 180, 2), (18, 180, 2), (180, 180, 2), (1, 180, 1), (18, 60, 1)]
SAMPLERS = ("second-order", "warm-start")
SAMPLES, BATCH, SIGMA_Y = 2, 8, 0.55


def scored(prior, truths, y, A, sampler):
    """CPU seconds a sample, and each patient's CRPS, NMC, squared spread and squared error."""

    def draw(some):
        return sample_posterior(
            prior, Measurement(A, some, SIGMA_Y), samples=SAMPLES, sampler=sampler
        )

    draw(y[:1])  # Fills the caches, which a long run pays for once.
    began = time.process_time()
    samples = torch.cat([draw(some) for some in y.split(BATCH)])
    seconds = (time.process_time() - began) / len(samples) / SAMPLES
    return seconds, (
        torch.stack([crps(*pair) for pair in zip(samples, truths, strict=True)]),
        nmc(A(samples), y[:, None], SIGMA_Y).mean(1),
        samples.var(1).mean((1, 2)) * (1 + 1 / SAMPLES),
        (samples.mean(1) - truths).square().mean((1, 2)),
    )


def rows():
    keep_freed_memory()
    prior = load_prior("ct")
    truths = torch.from_numpy(zarr.open_array(svct("import", data("ct128/test")))[:])
    for views, arc, gain in CASES:
        A = Projector(Geometry.of(prior.size, np.arange(views) * math.radians(arc) / views))
        y = A(truths)
        y += SIGMA_Y * torch.randn(y.shape, generator=torch.Generator().manual_seed(views))
        seconds, figures = zip(*(scored(prior, truths, y, A, s) for s in SAMPLERS), strict=True)
        scores, misfits, spreads, errors = (
            torch.stack(pair) for pair in zip(*figures, strict=True)
        )
        score, misfit = scores.mean(1), misfits.mean(1)
        skill = (spreads.mean(1) / errors.mean(1)).sqrt()
        chance = 2 * misfits.diff(dim=0).std() / math.sqrt(len(truths))
        yield (
            f"{views} over {arc}°",
            f"{seconds[0] / seconds[1]:.1f}x",
            *("{:.2f} / {:.2f}".format(*pair) for pair in (1000 * score, skill)),
            "{:.3f} / {:.3f}".format(*misfit),
            verdict(
                seconds[0] >= gain * seconds[1],
                score[1] <= 1.02 * score[0],
                (skill - 1).abs().diff() <= 0.02,
                (misfit - 1).abs().diff() <= chance,
            ),
        )


def main():
    columns = ["Views", "Faster by", "1,000 x CRPS", "Spread-skill", "NMC", "Target"]
    table(" / ".join(SAMPLERS), columns, rows())

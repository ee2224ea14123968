"""The time that a reconstruction's network passes take alone."""

import torch

from benchmarks.harness import seconds
from svct_tools import linearise, load_prior
from svct_tools.jobs.hardware import keep_freed_memory

BATCH, BACKWARD = 8, 3  # `moments` goes back three times at most levels.


def network_seconds(samples, passes):
    """For as many passes of `generic`, on the square in which these samples of a slice vary."""
    keep_freed_memory()
    prior, size = load_prior("generic"), int((samples.std(0) > 1e-9).any(0).sum())
    x = torch.rand(BATCH, size, size)

    def level():
        _, covariance = linearise(prior, x, 1.0)
        return [covariance(x) for _ in range(BACKWARD)]

    return passes * seconds(level) / (BATCH * (1 + BACKWARD))

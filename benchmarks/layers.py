"""The small network with its compiled layers, beside torch's own in float32."""

import time
from unittest import mock

import torch

from benchmarks.harness import relative_difference, table, verdict
from svct_tools import linearise, load_prior
from svct_tools.jobs.hardware import keep_freed_memory
from svct_tools.priors import precision
from svct_tools.priors.compiled import layers

BATCH, BACKWARD, SIGMA, ROUNDS = 16, 3, 0.3, 7


def sampling(prior, x):
    covariance = linearise(prior.requires_grad_(False), x, SIGMA)[1]
    return [covariance(x) for _ in range(BACKWARD)][-1]


def training(prior, x):
    loss = (prior.requires_grad_(True).denoise(x, SIGMA) - x).square().mean()
    return torch.cat([part.flatten() for part in torch.autograd.grad(loss, prior.parameters())])


def rows():
    prior = load_prior("ct")
    x = torch.rand(BATCH, prior.size, prior.size, generator=torch.Generator().manual_seed(0))
    for work in (sampling, training):
        seconds, results = {}, {}
        for lanes in ROUNDS * (0, layers.lanes()):  # In turns, so that both meet the same load.
            with mock.patch.object(layers, "lanes", lambda lanes=lanes: lanes):
                began = time.process_time()
                results[lanes > 0] = work(prior, x)
                seconds.setdefault(lanes > 0, []).append(time.process_time() - began)
        ours, theirs = (1000 * min(seconds[compiled]) / BATCH for compiled in (True, False))
        difference = relative_difference(results[True], results[False])
        figures = f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}x", f"{difference:.0e}"
        yield work.__name__, *figures, verdict(theirs >= 1.5 * ours, difference < 1e-4)


def main():
    keep_freed_memory()
    if not layers.lanes():
        print("\nThe compiled layers do not run on this machine.")
        return
    with mock.patch.object(precision, "network_dtype", lambda device: torch.float32):
        columns = ["Passes of", "Compiled", "torch", "Faster by", "Difference", "Target"]
        table("CPU milliseconds an image", columns, rows())

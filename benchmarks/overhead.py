"""A whole `svct reconstruct` beside its network passes alone. `BENCH_IMAGES` sets the count."""

import json
import os
import sys
from collections import defaultdict

import torch
import zarr

from benchmarks.harness import measured, scratch, seconds, svct, table, verdict
from svct_tools import linearise, load_prior
from svct_tools.jobs.hardware import keep_freed_memory

IMAGES = int(os.environ.get("BENCH_IMAGES", 256))
# Method, views, and the most that the command may take, relative to its passes.
CASES = [
    ("dps", 6, 1.25),
    ("dps", 180, 1.25),
    ("mcg", 6, 1.25),
    ("mcg", 180, 1.25),
    ("moments", 6, 1.25),
    ("moments", 18, 1.25),
    ("moments", 180, 2),
]
REPLAYED = 8
OBSERVED = (sys.executable, "-m", "benchmarks.observed")


def replay(prior, truths, batch, backward, sigmas):
    """Seconds for the passes at `sigmas`, scaled from a few that are spread over their range."""
    levels = sorted(set(sigmas))
    levels = levels[:: max(1, len(levels) // REPLAYED)]
    clean = torch.from_numpy(zarr.open_array(truths)[:batch])
    noise, probe = torch.randn(2, *clean.shape)
    inputs = [(clean + sigma * noise, sigma) for sigma in levels]

    @torch.no_grad()
    def passes():
        for x, sigma in inputs:
            if backward:
                _, covariance = linearise(prior, x, sigma)
                for _ in range(backward):
                    covariance(probe)
            else:
                prior.denoise(x, sigma)

    return seconds(passes) * len(sigmas) / len(levels)


def passes_alone(prior, truths, passes):
    kinds = defaultdict(list)
    for record in passes:
        kinds[record["batch"], record["backward"]].append(record["sigma"])
    return sum(replay(prior, truths, *kind, sigmas) for kind, sigmas in kinds.items())


def rows():
    prior, truths = load_prior("ct"), svct("prior-sample", "ct", "-n", IMAGES, "--seed", 2)
    for method, views, most in CASES:
        sinograms = svct("project", truths, "--views", views, "--seed", 2)
        with scratch() as folder:
            arguments = ("reconstruct", sinograms, "--method", method, "--device", "cpu")
            run = measured(*arguments, program=OBSERVED, SVCT_WORK=folder)
        passes = json.loads(run.printed.splitlines()[-1])
        alone = passes_alone(prior, truths, passes)
        forward = sum(record["batch"] for record in passes)
        backward = sum(record["batch"] * record["backward"] for record in passes)
        yield (
            method,
            views,
            max(record["batch"] for record in passes),
            f"{forward / IMAGES:g} + {backward / IMAGES:g}",
            f"{run.seconds:.1f}",
            f"{alone:.1f}",
            f"{run.seconds / alone:.2f}",
            most,
            verdict(run.seconds <= most * alone),
        )


def main():
    keep_freed_memory()  # as the command does
    table(
        f"svct reconstruct of {IMAGES} images: seconds, beside its network passes alone",
        [
            *("Method", "Views", "Batch", "Forward + backward passes an image"),
            *("Whole command", "Passes alone, scaled", "Ratio", "At most", "Target"),
        ],
        rows(),
    )

"""The `ct` prior on 27 patients whom it has not seen.

BENCH_PRIOR names another prior, and BENCH_SAMPLER another sampler.
"""

import os

import torch
import zarr

from benchmarks.harness import data, near_one, scores, svct, table, verdict, with_error, work
from svct_tools.metrics.extractors import load_dinov2

PRIOR, SAMPLER = os.environ.get("BENCH_PRIOR", "ct"), os.environ.get("BENCH_SAMPLER", "warm-start")
SAMPLES, DRAWS = 4, 64
TOLERANCES = {"nmc": 0.04, "spread_skill": 0.05, "spread_skill_4": 0.1, "spread_skill_16": 0.1}


def posteriors(patients):
    options = "--prior", PRIOR, "--sampler", SAMPLER, "--samples", SAMPLES
    for views in (6, 18, 90):
        (record,) = scores(
            svct("reconstruct", svct("project", patients, "--views", views), *options)
        )
        yield (
            *(views, f"{record['psnr_of_mean']:.2f}", f"{1000 * record['crps']:.2f}"),
            *(with_error(record, key, 3 if key == "nmc" else 2) for key in TOLERANCES),
            verdict(near_one(record, **TOLERANCES)),
        )


@torch.no_grad()
def kernel_distance(*stores):
    """KID's unbiased estimate on DINOv2's features, for two sets that differ in size."""
    embed = load_dinov2(None, torch.device("cpu"))
    a, b = (embed(torch.from_numpy(zarr.open_array(store)[:])).double() for store in stores)

    def mean_kernel(first, second):
        kernel = (first @ second.T / first.shape[1] + 1) ** 3
        others = ~torch.eye(len(first), dtype=torch.bool) if first is second else ...
        return kernel[others].mean().item()

    return mean_kernel(a, a) + mean_kernel(b, b) - 2 * mean_kernel(a, b)


def main():
    patients, draws = svct("import", data("ct128/test")), svct("prior-sample", PRIOR, "-n", DRAWS)
    svct("show", draws, "-o", work("draws.png"), "--force")
    distance = kernel_distance(draws, patients)
    print(f"\nDINOv2 kernel distance of {DRAWS} draws from the patients: {distance:.1f}")
    columns = ["Views", f"Mean of {SAMPLES} (dB)", "1,000 x CRPS", "NMC", "Spread-skill", "4x4"]
    table("27 new patients", [*columns, "16x16", "Target"], posteriors(patients))

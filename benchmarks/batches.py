"""Whether default batches of a large network fit: DM4CT's UNet, with random weights.

Its memory does not depend on its weights. A pass at its own 512 x 512 takes minutes on a CPU, so
the peak is measured at 128 x 128, and only the choice of the batch at 512 x 512.
"""

import re
from pathlib import Path
from unittest import mock

import torch

from benchmarks.harness import table, timed, verdict
from svct_tools import Adapter, Geometry, Measurement, Projector, SvctError, sample_posterior
from svct_tools.jobs.hardware import Hardware, keep_freed_memory
from svct_tools.priors.adapters.diffusers_unet import DiffusersNetwork
from svct_tools.priors.adapters.imported import blank_gaussian

DM4CT = {
    "in_channels": 1,
    "out_channels": 1,
    "block_out_channels": [128, 128, 256, 256, 512, 512],
    "down_block_types": [*["DownBlock2D"] * 4, "AttnDownBlock2D", "DownBlock2D"],
    "up_block_types": ["UpBlock2D", "AttnUpBlock2D", *["UpBlock2D"] * 4],
}


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def batched(network, size, free_gb):
    adapter = Adapter(network, size, predicts="epsilon", schedule="linear", value_range=(-1, 1))
    with mock.patch("svct_tools.jobs.hardware.free_bytes", return_value=int(free_gb * 1e9)):
        return Hardware("cpu").batched(adapter.with_gaussian(blank_gaussian(size)), size)


def peak_row(network, free_gb, images, size=128):
    prior, batch = batched(network, size, free_gb)
    A = Projector(Geometry.even(size, 6))
    measurement = Measurement(A, A(torch.full((images, size, size), 0.5)), 0.5)
    before = resident_bytes("VmRSS")
    sample_posterior(prior, measurement, "dps", steps=2)
    used_gb = (resident_bytes("VmHWM") - before) / 1e9
    return free_gb, images, batch, f"{used_gb:.2f}", verdict(used_gb < free_gb)


def choice_row(network, free_gb):
    def choose():
        try:
            return f"Batches of {batched(network, 512, free_gb)[1]}"
        except SvctError as error:
            return error

    seconds, outcome = timed(choose)
    return free_gb, outcome, f"{seconds:.1f}"


def main():
    keep_freed_memory()
    network = DiffusersNetwork(DM4CT)
    table(
        "Two steps of dps at 128 x 128. The target is to stay within the free memory.",
        ["Free GB", "Images at once", "Batch", "Used GB", "Target"],
        [peak_row(network, free_gb=1.0, images=2)],
    )
    rows = (choice_row(network, free_gb) for free_gb in (8, 24, 80))
    table("At 512 x 512", ["Free GB", "Outcome", "Seconds"], rows)

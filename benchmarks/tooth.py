"""Eight samples of a slice of the tooth, beside the time of their network evaluations alone."""

import json
from pathlib import Path

import zarr

from benchmarks.harness import data, measured, scratch, table, verdict
from benchmarks.passes import network_seconds

SAMPLES = 8
VIEWS = {19: "::10", 181: "::1"}
MAX_RATIO, MAX_BYTES = 2, 3e9


def row(views):
    with scratch() as folder:
        scan = (data("measured/tooth.h5"), "--slices", 0, "--views", VIEWS[views])
        run = measured(
            "reconstruct", *scan, "--samples", SAMPLES, "--device", "cpu", SVCT_WORK=folder
        )
        evaluations = json.loads(Path(run.printed, "svct-cost.json").read_text())["evaluations"]
        ratio = run.seconds / network_seconds(zarr.open_array(run.printed)[0], evaluations)
    met = verdict(ratio <= MAX_RATIO, run.peak_bytes <= MAX_BYTES)
    return views, f"{run.seconds:.0f}", f"{ratio:.2f}", f"{run.peak_bytes / 1e9:.1f}", met


def main():
    target = f"At most {MAX_RATIO}, in {MAX_BYTES / 1e9:g} GB"
    columns = ["Views", "Seconds", "Over the network's own", "Peak GB", target]
    table(f"{SAMPLES} samples of the tooth", columns, map(row, VIEWS))

"""Eight samples of a slice of the tooth, beside svct 0.1.0 from this repository's history."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import torch
import zarr

from benchmarks.harness import data, measured, scratch, table, verdict, work
from benchmarks.passes import network_seconds
from svct_tools import Geometry, Projector
from svct_tools.data.scans import read_scan
from svct_tools.scan.options import ScanOptions

RELEASE = "47cccf8"
SAMPLES, STEPS, EVERY = 8, 32, 10
PART = (2, 8)  # Steps. Their difference leaves out the start-up.


def release():
    folder, archive = work(RELEASE).resolve(), work(f"{RELEASE}.tar").resolve()
    root = Path(__file__).parents[1]
    subprocess.run(["git", "archive", "-o", archive, RELEASE, "svct_tools"], cwd=root, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return {"program": (sys.executable, "-P", "-m", "svct_tools"), "PYTHONPATH": folder}


def run(*options, **how):
    """What it cost, its samples and their passes."""
    with scratch() as folder:
        scan = (data("measured/tooth.h5"), "--slices", 0, "--device", "cpu")
        done = measured("reconstruct", *scan, *options, SVCT_WORK=folder, **how)
        cost = Path(done.printed, "svct-cost.json")
        passes = json.loads(cost.read_text())["evaluations"] if cost.exists() else None
        return done, zarr.open_array(done.printed)[0], passes


def left_out_error(samples):
    whole, used = (
        read_scan(data("measured/tooth.h5"), ScanOptions(slices=[0], views=views))
        for views in (None, slice(None, None, EVERY))
    )
    left = whole.views % EVERY > 0
    A = Projector(Geometry.of(whole.detectors, whole.angles[left], center=used.center))
    predicted = A(torch.from_numpy(samples.mean(0))).numpy()
    return float(np.sqrt(np.mean((predicted - whole.read(0)[0][left]) ** 2)))


def rows():
    old, few = release(), ("--samples", SAMPLES, "--views", f"::{EVERY}")
    (ours, samples, _), (theirs, old_samples, _) = run(*few), run(*few, **old)
    error, old_error = left_out_error(samples), left_out_error(old_samples)
    ratio = theirs.seconds / ours.seconds
    yield (
        *(19, f"{ours.seconds:.0f}", f"{theirs.seconds:.0f} ({ratio:.1f}x)"),
        f"left-out error {error:.4f}, against {old_error:.4f}",
        verdict(ratio >= 3, error <= old_error),
    )
    ours, samples, passes = run("--samples", SAMPLES)
    short, long = (run("--steps", steps, **old)[0].seconds for steps in PART)
    scaled = (long - short) / (PART[1] - PART[0]) * STEPS * SAMPLES
    overhead, ratio = ours.seconds / network_seconds(samples, passes), scaled / ours.seconds
    yield (
        *(181, f"{ours.seconds:.0f}", f"{scaled:.0f}, scaled ({ratio:.1f}x)"),
        f"{overhead:.2f} times its network passes, in {ours.peak_bytes / 1e9:.1f} GB",
        verdict(ratio >= 10, overhead <= 2, ours.peak_bytes <= 3e9),
    )


def main():
    columns = ["Views", "Seconds", "svct 0.1.0", "And", "Target"]
    table(f"{SAMPLES} samples of the tooth", columns, rows())

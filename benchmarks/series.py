"""The time and peak memory of `prepare` and `reconstruct`, as a series grows tenfold."""

import numpy as np
import tifffile

from benchmarks.harness import measured, scratch, table, verdict
from examples.flickering_jet import cameras, film, jet

FEW, MANY = 100, 1000
MAX_TIME, MAX_MEMORY = 11, 1.25
# Slices, pixels and options. The wide frames would show in the memory, if they were all kept.
CASES = [(2, 32, ["--steps", "6"]), (4, 512, ["--method", "fbp", "--size", "128"])]


def costs(folder, films, options):
    """Each command's run, on a folder of frames for each camera."""
    paths = [folder / f"camera{view}" for view in range(films.shape[2])]
    for view, path in enumerate(paths):
        path.mkdir(parents=True)
        for time, frame in enumerate(films[:, :, view]):
            tifffile.imwrite(path / f"{time:04}.tif", frame, photometric="minisblack")
    reading = "--axes", "tsd", "--angles", f"0:180:{len(paths)}"
    prepared = measured("prepare", *paths, *reading, SVCT_WORK=folder)
    return prepared, measured("reconstruct", prepared.printed, *options, SVCT_WORK=folder)


def rows(folder, slices, size, options):
    rig = cameras(size, uneven=False)
    films = np.array([film(blobs, rig, size) for blobs in jet(MANY, slices, size)], np.float32)
    films += np.random.default_rng(0).normal(0, 0.01 * films.max(), films.shape)
    runs = [costs(folder / f"{size}-{count}", films[:count], options) for count in (FEW, MANY)]
    names = "prepare", " ".join(["reconstruct", *options])
    for name, few, many in zip(names, *runs, strict=True):
        time, memory = many.cpu_seconds / few.cpu_seconds, many.peak_bytes / few.peak_bytes
        cells = [f"{run.cpu_seconds:.1f} s, {run.peak_bytes / 1e6:.0f} MB" for run in (few, many)]
        met = verdict(time <= MAX_TIME, memory <= MAX_MEMORY)
        yield f"{slices} x {size}", name, *cells, f"{time:.2f}", f"{memory:.2f}", met


def main():
    columns = ["Frame", "Command", f"{FEW} frames", f"{MANY:,} frames", "Time", "Memory", "Target"]
    with scratch() as folder:
        each = (row for case in CASES for row in rows(folder, *case))
        table("CPU time and peak memory of a series from six cameras", columns, each)

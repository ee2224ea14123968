"""Peak memory and time of `svct reconstruct` on one large sinogram in a file."""

import numpy as np
import zarr

from benchmarks.harness import measured, scratch, svct, table, verdict

PRIOR = "generic"
# Detectors, views and options. A few steps take as much memory as many.
CASES = [(2048, 1500, ("--method", "fbp")), (1024, 30, ("--steps", 3))]
MAX_BYTES = 4e9


def sinogram(detectors, views):
    image = svct("phantoms", "ellipses", "-n", 1, "--size", detectors)
    # The default noise would cost a further projection, at 180 views.
    store = svct("project", image, "--views", views, "--sigma-y", detectors / 400)
    return zarr.open_array(store)[0]


def rows():
    for detectors, views, options in CASES:
        with scratch() as folder:
            file = folder / "sinogram.npy"
            np.save(file, sinogram(detectors, views))
            run = measured("reconstruct", file, "--prior", PRIOR, *options, SVCT_WORK=folder)
        yield (
            detectors,
            views,
            f"`{' '.join(map(str, options))}`",
            f"{run.seconds:.1f}",
            f"{run.peak_bytes / 1e9:.2f}",
            verdict(run.peak_bytes <= MAX_BYTES),
        )


def main():
    columns = ["Detectors", "Views", "Options", "Seconds", "Peak GB", f"{MAX_BYTES / 1e9:g} GB"]
    table("svct reconstruct sinogram.npy", columns, rows())

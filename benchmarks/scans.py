"""Measured scans from a few of their views, with default options, beside all their views."""

import re
import subprocess
import sys

import numpy as np
import zarr
from scipy.ndimage import gaussian_filter

from benchmarks.harness import data, svct, table, verdict

# File, slice, and the step between the views that are kept.
CASES = [
    ("hl60_phase_sinogram.npz", "0,2,4", 20),
    ("hl60_phase_sinogram.npz", "0,2,4", 10),
    ("tooth.h5", "0", 10),
]
SMOOTHING = 1.0  # pixels
MIN_CORRELATION = 0.98


def checked(*arguments):
    """The mean image of a reconstruction, and what --check said of it."""
    command = [sys.executable, "-m", "svct_tools", "reconstruct", *map(str, arguments), "--check"]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    (line,) = re.findall("^Check on .*", done.stderr, re.MULTILINE)
    coverage = " / ".join(re.findall(r"(\d+%) (?:of measurements|behind)", line))
    error = float(re.findall(r"rms error ([^,]+)", line)[0])
    return zarr.open_array(done.stdout.strip())[:].mean(1), error, coverage


def smoothed(images):
    return gaussian_filter(images, SMOOTHING, axes=(1, 2))


def compared(images, reference):
    """The correlation and the relative distance, inside the circle that every view sees."""
    offsets = np.arange(images.shape[-1]) - (images.shape[-1] - 1) / 2
    seen = np.hypot(offsets[:, None], offsets) < offsets[-1]
    ours, theirs = images[:, seen].ravel(), reference[:, seen].ravel()
    return np.corrcoef(ours, theirs)[0, 1], np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def rows():
    for name, slices, step in CASES:
        scan = (data(f"measured/{name}"), "--slices", slices)
        full = smoothed(zarr.open_array(svct("reconstruct", *scan, "--method", "fbp"))[:][:, 0])
        correlations, errors = [], []
        for method in ("fbp", "tv", "moments"):
            image, error, coverage = checked(*scan, "--views", f"::{step}", "--method", method)
            correlation, distance = compared(image, full)
            alike, _ = compared(smoothed(image), full)
            judged = "", ""
            if method == "moments":
                closest = correlation >= max(MIN_CORRELATION, *correlations)
                judged = verdict(closest), verdict(error < min(errors))
            figures = f"{correlation:.4f}", f"{distance:.1%}", f"{alike:.4f}", error, coverage
            yield name, f"::{step}", method, *figures, *judged
            correlations.append(correlation)
            errors.append(error)


def main():
    columns = ["Scan", "Views", "Method", "Correlation", "Distance", "Correlation, both smoothed"]
    columns += ["Left-out error", "In the 90% interval: all / behind the object"]
    table("Measured scans", [*columns, "Closest", "Best predictions"], rows())

"""Truths drawn from the `ct` prior, and their measurements, as tensors."""

import torch
import zarr

from benchmarks.harness import svct
from svct_tools import Geometry, Measurement, Projector


def draws(count, views):
    """Truths (count, N, N) and their `Measurement`, at the paper's noise."""
    truths = svct("prior-sample", "ct", "-n", count, "--seed", 2)
    sinograms = zarr.open_array(svct("project", truths, "--views", views, "--seed", 2))
    x, y = torch.from_numpy(zarr.open_array(truths)[:]), torch.from_numpy(sinograms[:])
    A = Projector(Geometry.even(x.shape[-1], views))
    return x, Measurement(A, y, sinograms.attrs["sigma_y"])

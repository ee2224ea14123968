"""The default weight of `tv`, beside half and twice that, on patients that it was not fitted on."""

import numpy as np
import torch
import zarr

from benchmarks.harness import data, svct, table
from svct_tools import Geometry, Projector
from svct_tools.metrics.fidelity import psnr
from svct_tools.physics.fbp import fbp
from svct_tools.physics.tv import default_weight, tv

VIEWS, SIGMA_Y = (6, 18, 60, 180), 0.58


def middle_slices():
    images = zarr.open_array(svct("import", data("ct128/val")))
    groups = np.array(images.attrs["groups"])
    rows = [int(np.median(np.flatnonzero(groups == group))) for group in np.unique(groups)]
    return torch.from_numpy(images.oindex[rows])


def row(x, views):
    A = Projector(Geometry.even(x.shape[-1], views))
    y = A(x)
    y += SIGMA_Y * torch.randn(y.shape, generator=torch.Generator().manual_seed(0))
    weights = default_weight(A, y, SIGMA_Y).tolist()
    images = [fbp(A.geometry, y).clamp(0, 1)]
    for factor in (0.5, 1, 2):
        pairs = zip(y, weights, strict=True)
        images.append(torch.stack([tv(A, one, SIGMA_Y, factor * w) for one, w in pairs]))
    return views, f"{np.mean(weights):.1f}", *(f"{psnr(found, x).mean():.2f}" for found in images)


def main():
    x = middle_slices()
    columns = ["Views", "Default λ", "FBP, clipped", "TV, λ/2", "TV, default", "TV, 2λ"]
    title = f"PSNR in dB on the middle slices of {len(x)} validation patients"
    table(title, columns, (row(x, views) for views in VIEWS))

"""`moments` on a Gaussian prior, beside its posterior computed with dense matrices."""

import torch
import zarr

from benchmarks.harness import data, svct, table, verdict
from svct_tools import Geometry, Projector, load_prior
from tests.dense import DenseGaussian, matrix_of

SIZE, SAMPLES = 48, 512


def rows():
    images = svct("import", data("ct128/train"), "--size", SIZE)
    prior = svct("train", images, "--arch", "gaussian")
    truth, dense = (
        svct("prior-sample", prior, "-n", 1),
        DenseGaussian.of(load_prior(prior).gaussian),
    )
    for views in (1, 6, 18, 180):
        path = svct("project", truth, "--views", views)
        sinograms = zarr.open_array(path)
        samples = zarr.open_array(svct("reconstruct", path, "--samples", SAMPLES))[0]
        samples = torch.from_numpy(samples).double().flatten(1)
        H = matrix_of(Projector(Geometry.even(SIZE, views), dtype=torch.float64), SIZE)
        y = torch.from_numpy(sinograms[0]).double().flatten()
        posterior = dense.given(H, y, sinograms.attrs["sigma_y"])
        variance = posterior.covariance.trace()
        off = (samples.mean(0) - posterior.mean).norm() / posterior.mean.norm()
        chance = (variance / SAMPLES).sqrt() / posterior.mean.norm()
        squares = (samples - samples.mean(0)).square().sum(1) / variance * SAMPLES / (SAMPLES - 1)
        spread, error = squares.mean().sqrt(), squares.std() / SAMPLES**0.5 / 2
        yield (
            views,
            f"{off:.2%}",
            f"{chance:.2%}",
            f"{spread:.3f} ± {error:.3f}",
            verdict(off <= 0.03, abs(spread - 1) <= 0.03),
        )


def main():
    columns = ["Views", "Error of the mean", "From chance alone", "Deviation / true", "Within 3%"]
    table(f"Gaussian prior, {SIZE} x {SIZE}, {SAMPLES} samples of one sinogram", columns, rows())

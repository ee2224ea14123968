import json

import numpy as np
import pytest
import zarr

from svct_tools.data.arrays import follow
from svct_tools.store.store import Store


def test_counts_are_poisson_and_their_noise_is_kept(svct, images, tmp_path):
    command = ("project", images, "--views", 12, "--photons", 40, "--attenuation", 0.3)
    store = Store(svct(*command).path)
    clean = zarr.open_array(svct("project", images, "--views", 12, "--sigma-y", 0).path)[:]
    counts, expected = (40 * np.exp(-0.3 * y) for y in (store.read(0, 48), clean))
    levels = follow(store, "noise", "").read(0, 48)
    np.testing.assert_allclose(levels, counts**-0.5 / 0.3, rtol=1e-4)
    np.testing.assert_allclose(2 * counts, np.round(2 * counts), atol=1e-3)
    z = (counts.round() - expected) / expected**0.5
    assert abs(z.mean()) < 4 / z.size**0.5 and abs(z.var() - 1) < 4 * (2.5 / z.size) ** 0.5
    again = svct(*command, "--batch-size", 5, "-o", tmp_path / "again.zarr").path
    np.testing.assert_allclose(zarr.open_array(again)[:], store.read(0, 48), atol=1e-5)


def test_moments_weighs_each_reading_by_its_count(svct, gaussian_prior):
    truths = svct("prior-sample", gaussian_prior, "-n", 32).path
    y = svct("project", truths, "--views", 6, "--photons", 10_000).path
    made = svct("reconstruct", y, "--samples", 2).path
    record = json.loads(svct("metrics", made, "--features", "none", "--json").stdout)
    assert record["nmc"] == pytest.approx(1, abs=0.08) and record["acquisition"] == "10000 photons"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--photons", 100, "--sigma-y", 1), "Leave out --sigma-y"),
        (("--photons", 100, "--values", "deflections"), "line integrals"),
        (("--photons", "nan"), "from 1 to"),
        (("--attenuation", 1), "goes with --photons"),
    ],
)
def test_options_that_clash_are_refused(svct, images, options, message):
    assert message in svct("project", images, "--views", 3, *options, fails=True).stderr

import json

import numpy as np
import pytest
import zarr
from scipy.stats import norm, poisson

from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.photons import Photons
from svct_tools.store.store import Store
from tests import ellipses


def test_counts_are_poisson_and_tell_their_own_noise(svct, images, tmp_path):
    command = ("project", images, "--views", 12, "--photons", 40, "--attenuation", 0.3)
    store = Store(svct(*command).path)
    clean = zarr.open_array(svct("project", images, "--views", 12, "--sigma-y", 0).path)[:]
    counts, expected = (40 * np.exp(-0.3 * y) for y in (store.read(0, 48), clean))
    levels = Acquisition.from_attributes(store.attributes, 12, 16).noise_levels(store.read(0, 48))
    assert "noise" not in store.links
    np.testing.assert_allclose(levels, counts**-0.5 / 0.3, rtol=1e-4)
    np.testing.assert_allclose(2 * counts, np.round(2 * counts), atol=1e-3)
    z = (counts.round() - expected) / expected**0.5
    assert abs(z.mean()) < 4 / z.size**0.5 and abs(z.var() - 1) < 4 * (2.5 / z.size) ** 0.5
    again = svct(*command, "--batch-size", 5, "-o", tmp_path / "again.zarr").path
    np.testing.assert_allclose(zarr.open_array(again)[:], store.read(0, 48), atol=1e-5)


def test_moments_weighs_each_measurement_by_its_count(svct, gaussian_prior):
    truths = svct("prior-sample", gaussian_prior, "-n", 32).path
    y = svct("project", truths, "--views", 6, "--photons", 10_000).path
    made = svct("reconstruct", y, "--samples", 2).path
    record = json.loads(svct("metrics", made, "--features", "none", "--json").stdout)
    assert record["nmc"] == pytest.approx(1, abs=0.08) and record["acquisition"] == "10000 photons"


@pytest.mark.parametrize("mean", [1001, 1e5])
def test_large_counts_are_still_poissons_quantiles(mean):
    photons, z = Photons(mean, 1.0), np.linspace(-5, 5, 201)
    difference = photons.expected(photons.measured(0 * z, z)) - poisson.ppf(norm.cdf(z), mean)
    assert np.abs(difference).max() < 1.001 and np.mean(np.abs(difference) > 0.5) < 0.03


def test_the_default_noise_is_a_hundredth_of_the_mean_range(svct, tmp_path):
    disc = 24 * ellipses.image(64, 24, [(1, 0, 0, 1, 1)])
    np.save(tmp_path / "x.npy", [disc, 3 * disc])
    made = zarr.open_array(svct("project", tmp_path / "x.npy", "--views", 2).path)
    assert made.attrs["sigma_y"] == pytest.approx(0.01 * (48 + 3 * 48) / 2, rel=0.01)


def test_photons_are_refused_for_hounsfield_units(svct, tmp_path):
    np.save(tmp_path / "hu.npy", np.pad(np.full((8, 8), 40.0), 4, constant_values=-1000))
    command = ("project", tmp_path / "hu.npy", "--views", 2, "--photons", 1000)
    for options in ((), ("--attenuation", 0.01)):
        assert "Hounsfield" in svct(*command, *options, fails=True).stderr


def test_each_input_has_noise_of_its_own(svct, tmp_path):
    noises = []
    for name in (0, 1):
        x = zarr.create_array(tmp_path / f"{name}.zarr", shape=(3, 16, 16), dtype="f4")
        x[1, 4 + name] = 1
        y = zarr.open_array(svct("project", x.store.root, "--views", 20, "--sigma-y", 1).path)
        noises.append(y[0].ravel())
    assert abs(np.corrcoef(noises)[0, 1]) < 4 / 320**0.5


def test_the_slices_of_a_volume_keep_their_places(svct, tmp_path):
    hu = np.zeros((3, 16, 16), np.int16)
    np.savez(tmp_path / "ct.npz", hu=hu, pixel_mm=[0.5] * 3, z_mm=[0, 1, 2])
    images = svct("import", tmp_path / "ct.npz", "--size", 16).path
    made = zarr.open_array(svct("project", images, "--views", 3).path)
    assert (made.attrs["spacing"], made.attrs["positions"]) == (0.5, [0, 2, 4])


def test_a_curved_detector_is_stored_and_reconstructed(svct, tmp_path):
    x = ellipses.image(48, 20)
    np.save(tmp_path / "x.npy", x)
    options = ("--views", 90, "--source-to-axis", 45, "--sigma-y", 0)
    curved, flat = (
        svct("project", tmp_path / "x.npy", *options, *more).path for more in (["--curved"], [])
    )
    assert np.abs(zarr.open_array(curved)[:] - zarr.open_array(flat)[:]).max() > 0.3
    found = zarr.open_array(svct("reconstruct", curved, "--method", "fbp").path)[0, 0]
    assert ellipses.distance(found, x) < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--photons", 100, "--sigma-y", 1), "Leave out --sigma-y"),
        (("--photons", 100, "--values", "deflections"), "line integrals"),
        (("--photons", "nan"), "from 1 to"),
        (("--attenuation", 1), "goes with --photons"),
        (("--curved",), "Give --source-to-axis"),
        (("--source-to-axis", 0), "above zero"),
    ],
)
def test_options_that_clash_are_refused(svct, images, options, message):
    assert message in svct("project", images, "--views", 3, *options, fails=True).stderr

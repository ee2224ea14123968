"""`svct average`, on a steady core and a blob that circles it."""

import numpy as np
import pytest
import zarr

from svct_tools.store.store import Store
from tests.cli.test_series import CLEAN, FRAMES, NOISE, NOISY, RIG, SIZE


def prepared(svct, folder, measured=NOISY, *options):
    np.save(folder / "film.npy", measured)
    return svct("prepare", folder / "film.npy", "--axes", "tvsd", *RIG, *options).path


def values(path):
    return zarr.open_array(path)[:]


def noise_of_mean(svct, series):
    mean = svct("average", svct("reconstruct", series, "--method", "fbp").path).path
    return Store(mean).attributes["sigma_y"]


def test_a_linear_method_gives_the_statistics_of_its_frames(svct, tmp_path):
    series = svct("reconstruct", prepared(svct, tmp_path), "--method", "fbp").path
    mean, rms = (values(svct("average", series, *more).path) for more in ((), ("--rms",)))
    np.testing.assert_allclose(mean, values(series).mean(0), atol=1e-5)
    np.testing.assert_allclose(rms, values(series).std(0), atol=1e-5)


def test_random_noise_averages_out_and_a_fixed_pattern_does_not(svct, tmp_path):
    assert noise_of_mean(svct, prepared(svct, tmp_path)) == pytest.approx(
        NOISE / FRAMES**0.5, rel=0.3
    )
    pattern = np.random.default_rng(1).normal(0, NOISE, CLEAN.shape[1:]).astype("f4")
    assert noise_of_mean(svct, prepared(svct, tmp_path, NOISY + pattern)) > 0.8 * NOISE


def test_the_options_of_the_series_carry_over_and_the_rms_has_no_offset(svct, tmp_path):
    sinograms = prepared(svct, tmp_path, NOISY[:4, :, :1])
    options = "--method", "dds", "--steps", 3, "--set", "iterations=2", "--units", "-2,100,kg/m3"
    series = svct("reconstruct", sinograms, *options).path
    mean = svct("average", series, "--samples", 3).path
    given, taken = (Store(path).attributes["recipe"]["options"] for path in (series, mean))
    assert all(taken[name] == given[name] for name in ("method", "steps", "set"))

    ran = svct("average", series, "--rms", "--samples", 3)
    assert values(ran.path).shape == (1, 3, SIZE, SIZE) and values(ran.path).std(1).max() > 0
    for store, expected in ((mean, 100 - 2 * values(mean)), (ran.path, 2 * values(ran.path))):
        exported = np.load(svct("export", store, "-o", tmp_path / f"{store.stem}.npy").path)
        np.testing.assert_allclose(exported, expected, rtol=1e-5)
    again = svct("average", series, "--rms", "--samples", 3)
    assert (again.path, again.stderr) == (ran.path, "")


def test_what_is_no_series_is_refused(svct, tmp_path, images):
    one = prepared(svct, tmp_path, NOISY, "--frames", 0)
    assert "two or more frames" in svct("average", one, fails=True).stderr
    assert "svct prepare" in svct("average", tmp_path / "film.npy", fails=True).stderr
    assert "holds images" in svct("average", images, fails=True).stderr

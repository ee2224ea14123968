"""`svct average`, on a steady core and a blob that circles it."""

import numpy as np
import pytest
import zarr

from svct_tools.data.arrays import follow
from svct_tools.data.sinograms import Sinograms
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


def test_the_noise_is_reported_in_the_files_units(svct, tmp_path):
    series = svct(
        "reconstruct", prepared(svct, tmp_path, NOISY, "--pixel-size", 0.1), "--method=fbp"
    )
    reported = svct("average", series.path).stderr.partition("Noise: ")[2].split()[0]
    assert float(reported) == pytest.approx(NOISE / FRAMES**0.5, rel=0.3)


def test_stated_gains_are_no_noise_in_the_mean(svct, tmp_path):
    gains = np.array([1, 1.3, 0.75, 1.1, 0.9, 1.05])
    np.savetxt(table := tmp_path / "gains.csv", gains, header="gain", comments="")
    measured = NOISY + (gains[:, None, None] - 1) * CLEAN
    found = noise_of_mean(svct, prepared(svct, tmp_path, measured, "--cameras", table))
    assert found == pytest.approx(NOISE / FRAMES**0.5, rel=0.3)


def test_fixed_errors_are_found_in_the_few_rows_that_show_the_flow(svct, tmp_path):
    measured = np.random.default_rng(0).normal(0, NOISE, (4, 6, 12, SIZE))
    measured[:, :, 0] += CLEAN[:4, :, 0] * np.c_[[1, 1.2, 1, 0.8, 1, 1]]
    series = prepared(svct, tmp_path, measured)
    assert noise_of_mean(svct, series) > 0.7 * Store(series).attributes["sigma_y"] > 3 * NOISE


def test_what_cone_beams_contradict_does_not_average_out(svct, tmp_path):
    cos, sin, zero = np.cos(angles := np.arange(6) * np.pi / 6), np.sin(angles), np.zeros(6)
    steps = [cos, sin, zero, zero, zero, zero + 1]
    vectors = np.transpose([1e4 * sin, -1e4 * cos, zero, -20 * sin, 20 * cos, zero, *steps])
    np.savetxt(table := tmp_path / "vectors.txt", vectors)
    np.save(film := tmp_path / "film.npy", NOISY + CLEAN * np.c_[[0, 0.4, 0, -0.3, 0, 0]][:, None])
    series = svct("prepare", film, "--axes", "tvsd", "--vectors", table).path
    assert noise_of_mean(svct, series) > 0.7 * Store(series).attributes["sigma_y"] > 3 * NOISE


def sinograms_of_mean(svct, series):
    mean = svct("average", svct("reconstruct", series, "--method", "fbp").path).path
    return Sinograms.of(follow(Store(mean), "sinograms", ""))


def test_the_mean_of_noiseless_frames_has_the_noise_that_it_states(svct, tmp_path):
    mean = sinograms_of_mean(svct, prepared(svct, tmp_path, NOISY, "--sigma-y", 0))
    assert mean.sigma_y > 0 and mean.noise is None


def test_a_camera_that_drops_frames_is_averaged_over_its_own(svct, tmp_path):
    dropped = NOISY.copy()
    dropped[:3, 2] = np.nan
    mean = sinograms_of_mean(svct, prepared(svct, tmp_path, dropped, "--air", 0))
    np.testing.assert_allclose(mean.read([0])[0], np.nanmean(dropped[:, :, 0], 0), atol=1e-5)


def test_a_sample_that_diverged_is_left_out_of_the_rms(svct, tmp_path):
    options = "--method", "dds", "--steps", 3, "--samples", 3
    series = svct("reconstruct", prepared(svct, tmp_path, NOISY[:3, :, :1]), *options).path
    zarr.open_array(series, mode="r+")[1, 0, 0] = 1e6
    assert values(svct("average", series, "--rms", "--samples", 2).path).max() < 10
    zarr.open_array(series, mode="r+")[1] = np.nan
    assert "diverged" in svct("average", series, "--rms", "--samples", 1, fails=True).stderr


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

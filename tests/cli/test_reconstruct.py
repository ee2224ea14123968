"""What `svct reconstruct` promises whatever its input: its random numbers, units and regions."""

import json

import numpy as np
import pytest
import torch
import zarr

from svct_tools import Geometry, Measurement, Projector, load_prior, sample_posterior
from svct_tools.seeds import stream_of


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def result(svct):
    return lambda *words: zarr.open_array(svct("reconstruct", *words).path)[:]


def save(name, balls, width=32, views=8, heights=(0,), gain=1.0, **more):
    """Exact line integrals, with noise, of balls (x, y, radius, value) centred at z = 0."""
    angles = np.arange(views) * np.pi / views
    across, z = np.arange(width) - (width - 1) / 2, np.array(heights)[:, None, None]
    y = 0
    for x, down, radius, value in balls:
        offset = across - (x * np.cos(angles) - down * np.sin(angles))[:, None]
        y = y + 2 * value * np.sqrt(np.maximum(radius**2 - offset**2 - z**2, 0))
    y = np.random.default_rng(0).normal(y, 0.002)
    np.savez(name, sinogram=(gain * y).astype(np.float32), angles=angles, **more)
    return name, "--axes", "svd"


def likeness(a, b):
    """The correlation of two sets of samples' departures from their means."""
    return np.corrcoef(*((x - x.mean(1, keepdims=True)).ravel() for x in (a, b)))[0, 1]


def test_inputs_get_their_own_random_numbers_and_methods_share_them(result, gaussian_prior):
    files = [save(f"{shift}.npz", [(shift, 1, 8, 0.05)]) for shift in (0, 1)]
    options = ("--prior", gaussian_prior, "--samples", 8, "--steps", 4, "--weight", 1e-4)
    first, second = (result(*file, *options, "--method", "dps") for file in files)
    assert abs(likeness(first, second)) < 0.2
    assert likeness(first, result(*files[0], *options, "--method", "mcg")) > 0.4


def test_a_slice_has_the_same_random_numbers_whichever_others_are_chosen(
    svct, result, gaussian_prior
):
    file = save("y.npz", [(2, 1, 8, 0.05)], heights=range(4))
    stated = ("--center", 15.5, "--sigma-y", 0.002, "--scale", 0.1, "--keep-stripes")
    options = ("--prior", gaussian_prior, "--method", "exact", "--samples", 2, "--no-volume")
    whole = result(*file, *stated, *options)
    np.testing.assert_allclose(
        result(*file, *stated, *options, "--slices", 2)[0], whole[2], atol=1e-4
    )
    store = svct("prepare", *file, *stated).path
    np.testing.assert_allclose(result(store, *options, "--slices", "3,1"), whole[[3, 1]], atol=1e-5)


def test_the_python_api_draws_what_the_command_does(result, sinograms, gaussian_prior):
    store = zarr.open_array(sinograms)
    A = Projector(Geometry.even(16, 6))
    measurement = Measurement(A, torch.from_numpy(store[:]), store.attrs["sigma_y"])
    drawn = sample_posterior(load_prior(gaussian_prior), measurement, "exact", samples=2)
    np.testing.assert_allclose(
        drawn, result(sinograms, "--method", "exact", "--samples", 2), atol=1e-4
    )


def test_a_stream_tells_noise_apart_but_not_units():
    rng = np.random.default_rng(0)
    frames = (1000 + rng.standard_normal((50, 6, 64)) + 100 * np.hanning(64)).astype(np.float32)
    assert len({stream_of(frame) for frame in frames}) == len(frames)
    for gain in (np.float32(3.5), np.float32(1e-6)):
        assert stream_of(gain * frames[0]) == stream_of(frames[0])
    assert stream_of(np.zeros(4)) == stream_of(np.full(4, np.nan))


@pytest.mark.parametrize("prior", ["generic", "ct", "jet"])
def test_a_scan_times_a_constant_gives_the_image_times_that_constant(result, prior):
    def image(gain):
        file = save(f"{gain}.npz", [(1, 2, 9, 0.35), (3, 0, 3, 0.2)], gain=gain)
        return result(*file, "--prior", prior, "--method", "dps", "--steps", 2) / gain

    plain = image(1)
    for gain in (3.5, 1e-4):
        assert np.linalg.norm(image(gain) - plain) < 0.01 * np.linalg.norm(plain)


def test_a_faint_part_outside_the_region_of_interest_is_sampled_too(svct):
    file = save("y.npz", [(-11, -10, 8, 0.1), (18, 16, 4, 0.002)], width=64, views=18)
    ran = svct("reconstruct", *file, "--crop", "--samples", 3, "--steps", 8)
    samples, (down, x) = zarr.open_array(ran.path)[0], np.indices((64, 64)) - 31.5
    assert "Object: within" in ran.stderr and samples.std(0).min() > 0
    assert samples[:, np.hypot(x - 18, down - 16) < 3].mean() == pytest.approx(0.002, rel=0.4)
    assert samples[:, np.hypot(x + 11, down + 10) < 6].mean() == pytest.approx(0.1, rel=0.03)


def test_rows_that_are_further_apart_than_columns_give_the_true_volume(svct):
    file = save("y.npz", [(0, 0, 8, 0.02)], views=24, heights=range(-11, 12, 2), du=0.1, dv=0.2)
    made = svct("reconstruct", *file, "--method", "fbp").path
    size = json.loads(svct("measure", made, "--above", 0.01, "--json").stdout.splitlines()[-1])
    assert size["value"] == pytest.approx(4 / 3 * np.pi * 0.8**3, rel=0.05)


def test_imported_ct_keeps_its_spacing_up_to_a_measurement(svct):
    np.savez("ct.npz", hu=np.zeros((3, 16, 16), np.int16), pixel_mm=0.5, z_mm=[0, 2.5, 5])
    images = svct("import", "ct.npz", "--size", 8).path
    made = svct("reconstruct", svct("project", images, "--views", 4).path, "--method", "fbp").path
    for store in (images, made):
        size = json.loads(svct("measure", store, "--json").stdout.splitlines()[-1])
        assert (size["value"], size["unit"]) == (pytest.approx(8 * 8 * 7.5), "mm^3")


def test_a_picture_that_is_too_large_is_refused_before_the_work(svct, sinograms, work):
    svct("reconstruct", sinograms, "--method", "fbp", "--size", 8200, "-o", "x.png", fails=True)
    assert not list(work.glob("*fbp*"))


def test_a_prepared_store_takes_views_and_checks_but_no_other_geometry(svct):
    store = svct("prepare", *save("y.npz", [(2, 1, 8, 0.05)], views=20)).path
    ran = svct("reconstruct", store, "--method", "tv", "--views", "::2", "--check", "-o", "x.npy")
    error = float(ran.stderr.split("Check on 10 views left out: rms error ")[1].split(",")[0])
    assert error < 0.03
    assert "Leave out --center" in svct("reconstruct", store, "--center", 3, fails=True).stderr


def test_a_finished_result_estimates_nothing_again(svct, gaussian_prior):
    file = save("y.npz", [(2, 1, 8, 0.05)], heights=range(4))
    command = ("reconstruct", *file, "--prior", gaussian_prior, "--method", "exact")
    assert "Volume:" in svct(*command).stderr and "Volume:" not in svct(*command).stderr


def test_a_misfit_is_put_down_to_its_cause(svct, gaussian_prior, drawn):
    coarse = (*save("y.npz", [(2, 1, 8, 0.5)]), "--prior", gaussian_prior, "--sigma-y", 0.01)
    assert "grid is coarser" in svct("reconstruct", *coarse, "--method", "exact").stderr
    quiet = svct("project", drawn, "--views", 6, "--sigma-y", 1e-5).path
    assert "sampling is stable" in svct("reconstruct", quiet, "--method", "exact").stderr

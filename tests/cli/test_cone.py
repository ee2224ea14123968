"""A measured stack with a source distance, from its file to the figures on its result."""

import json

import numpy as np
import pytest
import zarr

from svct_tools.data.arrays import follow
from svct_tools.data.sinograms import Sinograms
from svct_tools.jobs.show.arrays import back_projection
from svct_tools.physics import blocks
from svct_tools.store.plan import Plan
from svct_tools.store.store import Store
from tests import ellipsoids

ROWS, WIDTH, SOURCE, NOISE = 25, 16, 50, 0.05
ANGLES = np.arange(15) * 2 * np.pi / 15
HEIGHTS = np.arange(ROWS) - 12.0
SHAPES = [(0.5, (0, 0, 0), (7, 6, 30)), (0.5, (2, -1, 8), (3, 3, 2))]
READING = ("--axes", "svd", "--values", "integrals", "--sigma-y", NOISE, "--keep-stripes")
READING += ("--center", 7.5, "--scale", 1, "--no-align", "--lean", 0, "--sense", "forward")
READING += ("--source-to-axis", SOURCE, "--dead", "none")


def values(path):
    return zarr.open_array(path)[:]


def store_of(path):
    """The sinograms that a result was made from."""
    return follow(Store(path), "sinograms", "")


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("cone") / "scan.npz"
    y = ellipsoids.readings(ANGLES, WIDTH, HEIGHTS, 1, SOURCE, 3, SHAPES)
    np.savez(path, sinogram=np.random.default_rng(0).normal(y, NOISE), angles=ANGLES)
    return path


@pytest.fixture(scope="module")
def run(svct, scan):
    return lambda *options, **more: svct("reconstruct", scan, *READING, *options, **more)


@pytest.fixture(scope="module")
def fdk(run):
    return run("--method", "fbp").path


def test_slices_cost_their_own_rows_and_equal_those_of_the_whole(run, fdk):
    made = run("--method", "fbp", "--slices", "21,3")
    assert "No NMC" in made.stderr and len(store_of(made.path)) < 15
    assert zarr.open_array(made.path).attrs["positions"] == [21, 3]
    inside = np.hypot(*np.indices((WIDTH, WIDTH)) - 7.5) < 8
    assert np.allclose((values(made.path) - values(fdk)[[21, 3]]) * inside, 0, atol=1e-5)


def test_rows_near_the_source_stay_fans(run, fdk):
    made = run("--method", "fbp", "--slices", "10:15")
    assert "cone" not in json.dumps(store_of(made.path).attributes["recipe"]) + made.stderr.lower()
    assert np.allclose(values(made.path)[2], values(fdk)[12], atol=1e-5)


def test_the_source_may_be_level_with_another_row(svct, scan, fdk, tmp_path):
    np.savez(tmp_path / "top.npz", sinogram=np.load(scan)["sinogram"][14:], angles=ANGLES)
    options = ("--center-row", -2, "--slices", 6, "--method", "fbp")
    made = svct("reconstruct", tmp_path / "top.npz", *READING, *options).path
    assert np.allclose(values(made)[0, 0, 3:-3, 3:-3], values(fdk)[20, 0, 3:-3, 3:-3], atol=1e-5)


def test_binned_rows_keep_their_heights(run):
    made = run("--method", "fbp", "--slices", "15:23", "--bin", 2).path
    cone = store_of(made).attributes["cone"]
    assert cone["slices"][0] - cone["middle"] == (15.5 - 12) / 2 and len(values(made)) == 4


def test_a_blank_row_is_dead(svct, scan, tmp_path):
    y = np.load(scan)["sinogram"]
    y[19] = np.nan
    np.savez(tmp_path / "gap.npz", sinogram=y, angles=ANGLES)
    made = svct("reconstruct", tmp_path / "gap.npz", *READING, "--method", "fbp", "--slices", 20)
    assert values(made.path)[0, 0, 6, 9] == pytest.approx(1, abs=0.2)


def test_tv_is_nearer_to_the_truth_than_with_fans(run):
    truth = ellipsoids.volume(WIDTH, HEIGHTS[19:23], 1, 4, SHAPES)
    cone, fans = (
        np.linalg.norm(values(run("--method", "tv", "--slices", "19:23", flag).path)[:, 0] - truth)
        for flag in ("--cone", "--no-cone")
    )
    assert cone < fans


def test_samples_are_a_volume_that_other_commands_take(svct, run, gaussian_prior, tmp_path):
    options = ("--prior", gaussian_prior, "--samples", 2, "--steps", 12, "--slices", "14:22")
    made = run(*options, "--check")
    assert "lie in the 90% interval" in made.stderr
    assert zarr.open_array(made.path).attrs["volume"]["stretch"] > 0
    record = json.loads(svct("metrics", made.path, "--features", "none", "--json").stdout)
    assert f"NMC {record['nmc']:.3g} " in made.stderr and record["n"] == 8
    assert "independently" not in svct("measure", made.path, "--above", 0.25).stderr
    summary = svct("export", made.path, "--summary", "-o", tmp_path / "summary.npy").path
    assert np.load(summary).shape == (8, 2, WIDTH, WIDTH)


def test_show_draws_fdk_beside_a_result(fdk):
    found = back_projection(Sinograms.of(store_of(fdk)), 20)
    assert np.allclose(found[3:-3, 3:-3], values(fdk)[20, 0, 3:-3, 3:-3], atol=1e-5)


def test_exported_sinograms_keep_their_heights(svct, run, tmp_path):
    made = run("--method", "fbp", "--slices", 20).path
    file = svct("export", store_of(made).path, "-o", tmp_path / "rows.npy").path
    again = values(svct("reconstruct", file, "--method", "fbp").path)
    assert np.allclose(again, values(made), atol=1e-5)


def test_slices_of_a_store_equal_those_of_the_whole(svct, fdk):
    made = svct("reconstruct", store_of(fdk).path, "--method", "fbp", "--slices", "21,3").path
    assert zarr.open_array(made).attrs["positions"] == [21, 3]
    assert np.allclose((values(made) - values(fdk)[[21, 3]])[..., 3:-3, 3:-3], 0, atol=1e-5)


def test_slabs_depend_on_neither_batch_nor_shards(run, gaussian_prior, monkeypatch, tmp_path):
    monkeypatch.setattr(blocks, "SLAB_VOXELS", 4 * WIDTH**2)
    monkeypatch.setattr(Plan, "chunk_rows", 2)
    options = ("--prior", gaussian_prior, "--steps", 4, "--slices", "9:17")
    whole = values(run(*options, "-o", tmp_path / "whole.zarr").path)
    options += ("--batch-size", 3, "-o", tmp_path / "parts.zarr")
    run(*options, "--shard", "1/2")
    written = np.isfinite(values(tmp_path / "parts.zarr")).all((1, 2, 3))
    assert written.tolist() == [False] * 4 + [True] * 4
    assert np.allclose(values(run(*options).path), whole, atol=2e-3)


def test_what_cannot_take_a_cone_says_so(svct, run, fdk):
    assert "fbp, tv, moments" in run("--method", "dps", fails=True).stderr
    assert "more --slices" in run("--slices", 22, "--check", fails=True).stderr
    assert "--no-cone" in svct("tune", store_of(fdk).path, "--method", "tv", fails=True).stderr


def test_neighbouring_slices_do_not_trade_their_mass(run):
    made = values(run("--slices", "18:24", "--steps", 16).path)[:, 0]
    truth = ellipsoids.volume(WIDTH, HEIGHTS[18:24], 1, 4, SHAPES)
    assert np.allclose(made.sum((1, 2)), truth.sum((1, 2)), rtol=0.1)


def test_a_sum_survives_binning_and_export(svct, run, tmp_path):
    def total(path):
        return json.loads(svct("measure", path, "--json").stdout.splitlines()[-2])["value"]

    fans = ("--method", "fbp", "--no-cone", "--slices")
    whole, binned, few = (
        run(*fans, *more).path for more in (["8:16"], ["8:16", "--bin", 2], ["8:16:4"])
    )
    result = svct("export", few, "-o", tmp_path / "result.npy").path
    rows = svct("export", store_of(few).path, "-o", tmp_path / "rows.npy").path
    again = svct("reconstruct", rows, "--method", "fbp").path
    for other in (binned, few, result, again):
        assert total(other) == pytest.approx(total(whole), rel=0.1)


def test_a_tilted_parallel_beam_is_fitted_and_checked_slice_by_slice(
    svct, gaussian_prior, tmp_path
):
    lean = 4
    along, across = np.meshgrid(HEIGHTS, np.arange(WIDTH) - 7.5, indexing="ij")
    u = across * np.cos(np.radians(lean)) - along * np.sin(np.radians(lean))
    rod = np.sqrt(np.maximum(16 - (u[:, None] - 2 * np.cos(ANGLES)[:, None]) ** 2, 0))
    np.savez(tmp_path / "y.npz", sinogram=np.random.default_rng(0).normal(rod, 0.2), angles=ANGLES)
    reading = ("--axes", "svd", "--center", 7.5, "--sigma-y", 0.2, "--scale", 1, "--no-align")
    options = (*reading, "--keep-stripes", "--slices", "2,22", "--method", "tv", "--check")

    def error(angle):
        said = svct("reconstruct", tmp_path / "y.npz", *options, "--lean", angle).stderr
        return float(said.split("rms error ")[1].split(",")[0])

    assert error(lean) < 0.3 < 1 < error(-lean)

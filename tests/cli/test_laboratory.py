"""Scans as laboratories take them, from the file to the image."""

import json

import numpy as np
import pytest
import zarr

from svct_tools.methods.registry import METHODS
from tests.ellipses import distance, image, noisy, sinogram, turn

HALF, FULL = turn(90, 180), turn(120, 360)


@pytest.fixture
def saved(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "scan.npz", **arrays)
        return tmp_path / "scan.npz"

    return save


@pytest.fixture
def solve(svct):
    def run(file, *options, method="fbp"):
        ran = svct("reconstruct", file, "--method", method, *options)
        return zarr.open_array(ran.path)[:].mean(1).squeeze(), ran.stderr

    return run


@pytest.fixture(scope="module")
def fan(svct, drawn):
    return svct("project", drawn, "--views", 7, "--source-to-axis", 24, "--detectors", 18).path


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_a_fan(svct, fan, method):
    steps = ["--steps", 12] if METHODS[method].sampler else []
    made = svct("reconstruct", fan, "--method", method, *steps).path
    record = json.loads(svct("metrics", made, "--features", "none", "--json").stdout)
    assert record["acquisition"] == "fan from 24, 18 detectors" and np.isfinite(record["psnr"])
    if method in ("exact", "moments"):
        assert record["nmc"] == pytest.approx(1, abs=0.2)


def test_a_fan_survives_export_and_scores_a_plain_array(svct, solve, fan, tmp_path):
    svct("export", fan, "-o", tmp_path / "fan.npy")
    images = solve(fan, method="tv")[0]
    np.testing.assert_allclose(solve(tmp_path / "fan.npy", method="tv")[0], images, atol=0.01)
    np.save(tmp_path / "y.npy", zarr.open_array(fan)[:])
    np.save(tmp_path / "x.npy", images)
    options = ["--sinograms", tmp_path / "y.npy", "--sigma-y", 0.1, "--features", "none", "--json"]
    assert (
        json.loads(svct("metrics", tmp_path / "x.npy", *options, "--source-to-axis", 24).stdout)[
            "nmc"
        ]
        < 3
    )


def test_a_file_states_its_fan_and_check_predicts_in_it(saved, solve):
    y = noisy(sinogram(-FULL, 72, 28, source=110))
    file = saved(sinogram=y, angles=FULL, sod=11, sdd=55, du=0.5)
    found, said = solve(file, "--check", method="tv")
    assert distance(found, image(72, 28)) < 0.08 and "reverse" in said
    assert float(said.split("rms error ")[1].split(",")[0]) < 0.03


def test_binning_keeps_the_values_and_lifts_the_limit(svct, saved, solve):
    y = sinogram(HALF, 129, 50, center=66.5)
    file = saved(sinogram=noisy(np.stack([y, y, y, 3 * y, y], 1)), angles=HALF)
    found, said = solve(file, "--bin", 2, "--axes", "vsd")
    assert "pixel 66.5" in said and found.shape == (2, 64, 64)
    assert distance(found[0], image(64, 25) / 2) < 0.08 and distance(found[1], 2 * found[0]) < 0.03
    wide = saved(sinogram=noisy(sinogram(turn(3, 180), 2100, 1000)), angles=turn(3, 180))
    assert "--bin 2" in svct("reconstruct", wide, "--no-crop", fails=True).stderr
    assert solve(wide, "--bin", 64, "--steps", 2, method="moments")[0].shape == (32, 32)


def test_beam_hardening_is_undone(svct, saved, solve):
    plate = [(1, 0, 0, 1, 0.8), (-1, 0.3, 0.2, 0.3, 0.2)]
    lengths, truth = sinogram(HALF, 64, 27, ellipses=plate), image(64, 27, plate)
    file = saved(sinogram=noisy((np.sqrt(1 + 1.2 * lengths) - 1) / 0.6, 0.002), angles=HALF)
    assert distance(solve(file)[0], truth) > 0.25
    for option in ("0.3", "auto"):
        assert distance(solve(file, "--hardening", option)[0], truth) < 0.08
    mixed = [(1, 0, 0, 1, 0.8), (1, 0.2, 0, 0.6, 0.5)]
    file = saved(sinogram=noisy(sinogram(HALF, 64, 27, ellipses=mixed)), angles=HALF)
    assert "one material" in svct("info", file, "--hardening", "auto").stdout


@pytest.mark.parametrize("stated", [{"angles": FULL}, {}])
def test_an_axis_near_the_edge_doubles_the_field(saved, solve, stated):
    found, said = solve(saved(sinogram=noisy(sinogram(FULL, 48, 36, 40.5)), **stated))
    assert distance(found, image(82, 36)) < 0.1 and "warning" not in said


@pytest.mark.parametrize("method", ["fbp", "tv"])
def test_an_object_wider_than_the_detector_has_no_air(saved, solve, method):
    counts = np.random.default_rng(0).poisson(4e4 * np.exp(-sinogram(HALF, 48, 48)))
    found, said = solve(saved(data=counts, flat=np.full(48, 4e4), theta=HALF), method=method)
    assert distance(found, image(48, 48)) < 0.25
    assert "air: none found" in said and "wider than the detector" in said


def test_such_an_object_in_line_integrals_and_off_the_middle_of_a_full_turn(saved, solve):
    found, said = solve(saved(data=noisy(sinogram(FULL, 48, 48, 20)), theta=FULL))
    assert distance(found, image(len(found), 48)) < 0.25 and "air: none found" in said


def test_saturated_readings_are_left_out(saved, solve):
    rng = np.random.default_rng(0)
    counts = rng.poisson(9000 * np.exp(-sinogram(HALF, 64, 26)))
    counts[rng.random(counts.shape) < 0.005] = 65535
    assert distance(solve(saved(data=counts, theta=HALF))[0], image(64, 26)) < 0.12


@pytest.mark.parametrize("constant", [0, 3])
def test_negative_phase_keeps_its_sign(saved, solve, constant):
    file = saved(data=noisy(constant - sinogram(HALF, 48, 18)), theta=HALF)
    assert distance(solve(file, method="tv")[0], -image(48, 18)) < 0.1


def test_deflections_are_told_from_line_integrals(saved, solve):
    file = saved(data=noisy(np.gradient(sinogram(HALF, 64, 24), axis=1), 0.001), theta=HALF)
    found, said = solve(file)
    assert distance(found, image(64, 24)) < 0.15 and "Values: deflections" in said


def test_info_and_show_read_a_file_as_reconstruct_does(svct, saved):
    file = saved(sinogram=noisy(sinogram(FULL, 64, 24, 30, 100)), angles=FULL)
    options = ["--views", "::4", "--source-to-axis", 100, "--center", 30]
    findings = json.loads(svct("info", file, *options, "--json").stdout)["as_sinograms"]["findings"]
    assert findings["angles"]["value"]["count"] == 30 and findings["center"]["given"]
    assert svct("show", file, *options, "--centers", "28:32:2").path.stat().st_size > 10_000
    assert "range" in svct("show", file, "--centers", "0:99:1", status=2).stderr
    text = svct("reconstruct", "--help").stdout
    assert text.index("--output") < text.index("its geometry:") < text.index("--lean")


def test_export_gives_the_share_of_samples_above_a_value(svct, sinograms, tmp_path):
    made = svct("reconstruct", sinograms, "--method", "exact", "--samples", 4).path
    shares = np.load(svct("export", made, "--above", 0.4, "-o", tmp_path / "p.npy").path)
    np.testing.assert_array_equal(shares, (zarr.open_array(made)[:] > 0.4).mean(1))

"""`svct prepare`: its store, its report, and its findings applied to other scans."""

import json
import subprocess
import sys

import numpy as np
import pytest
import zarr

from tests.ellipses import noisy, sinogram, turn

ANGLES = turn(24, 360)
ROUND = [(1, 0, 0, 1, 1)]


@pytest.fixture
def scan(tmp_path):
    """A fan that turns backwards about an axis off the middle, with none of that stated."""
    np.save(tmp_path / "a.npy", noisy(sinogram(-ANGLES, 64, 22, 33.4, 100)))
    return tmp_path / "a.npy"


def findings(store):
    return {name: item["value"] for name, item in zarr.open_array(store).attrs["findings"].items()}


def test_reconstruct_makes_the_same_of_a_scan_and_of_its_store(svct, scan, tmp_path):
    ran = svct("prepare", scan, "--views", "::2")
    assert "Axis of rotation: pixel 33.4" in ran.stderr
    direct = svct("reconstruct", scan, "--views", "::2", "--method", "fbp").path
    assert svct("reconstruct", ran.path, "--method", "fbp").path == direct


@pytest.mark.parametrize("reading", [("--pixel-size", 0.25), ("--bin", 2)])
def test_options_mean_the_same_for_a_scan_and_for_its_store(svct, scan, reading):
    stated = ("--sigma-y", 0.1, "--scale", 2, "--method", "fbp")
    direct = svct("reconstruct", scan, *reading, *stated).path
    stored = svct("reconstruct", svct("prepare", scan, *reading).path, *stated).path
    direct, stored = (zarr.open_array(store).attrs for store in (direct, stored))
    for name in ("sigma_y", "scale"):
        assert stored[name] == pytest.approx(direct[name])
    assert "--sigma-y 0.1 --scale 2" in stored["history"][-1]


def test_a_finished_store_returns_without_any_maths(svct, scan):
    first = svct("prepare", scan)
    command = [sys.executable, "-X", "importtime", "-m", "svct_tools", "prepare", scan]
    again = subprocess.run(command, capture_output=True, text=True, check=True)
    assert again.stdout.strip() == str(first.path) and first.stderr in again.stderr
    assert " torch" not in again.stderr and "scan.steps" not in again.stderr


def test_findings_apply_to_a_scan_that_cannot_show_them(svct, scan, tmp_path):
    np.save(tmp_path / "b.npy", noisy(sinogram(-ANGLES, 64, 22, 33.4, 100, ROUND)))
    first = svct("prepare", scan).path
    second = svct("prepare", tmp_path / "b.npy", "--like", first).path
    own, like = (zarr.open_array(store).attrs for store in (first, second))
    for name in ("angles", "center", "source", "scale"):
        assert like[name] == pytest.approx(own[name])
    assert findings(second)["sense"] == "reverse"
    assert findings(svct("prepare", scan, "--like", first, "--scale", 3).path)["scale"] == 3
    assert "not one" in svct("prepare", scan, "--like", scan, fails=True).stderr


def test_many_scans_get_a_line_each(svct, scan, tmp_path):
    np.save(tmp_path / "b.npy", 1000 * np.load(scan))
    ran = svct("prepare", scan, tmp_path / "b.npy")
    one, other = map(findings, ran.stdout.splitlines())
    assert len(ran.stderr.splitlines()) == 2 and "b.npy: 24 views of integrals" in ran.stderr
    for name, factor in {"center": 1, "source": 1, "scale": 1000, "sigma_y": 1000}.items():
        assert other[name] == pytest.approx(factor * one[name], rel=1e-4)


def test_the_spacing_of_rows_reaches_the_store(svct, tmp_path):
    stack = noisy(np.stack([sinogram(ANGLES, 32, 12)] * 3, axis=1))
    np.savez(tmp_path / "a.npz", sinogram=stack, angles=ANGLES, du=0.1, dv=0.2)
    described = json.loads(svct("info", svct("prepare", tmp_path / "a.npz").path, "--json").stdout)
    assert described["positions"] == pytest.approx([0, 2, 4])

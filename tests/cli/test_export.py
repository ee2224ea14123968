"""Exports that go back into svct, and what `export` makes of unusual stores."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

from svct_tools.formats.export.files import read_metadata

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format1"
ANGLES = "0,10,25,40,70,100,120,150deg"


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("suffix", [".tif", ".npy"])
def test_exported_sinograms_keep_their_geometry(svct, tmp_path, suffix, count):
    truths = svct("phantoms", "ellipses", "-n", count, "--size", 16).path
    store = svct("project", truths, "--angles", ANGLES, "--sigma-y", 0.07).path
    file = svct("export", store, "-o", tmp_path / f"y{suffix}").path
    result = zarr.open_array(svct("reconstruct", file, "--method", "fbp").path)
    read = zarr.open_array(tmp_path / "work" / result.attrs["links"]["sinograms"]["relative"])
    assert read.shape == (count, 8, 16)
    assert read.attrs["angles"] == pytest.approx(zarr.open_array(store).attrs["angles"])
    assert read.attrs["sigma_y"] == pytest.approx(0.07)


def test_reconstruct_never_replaces_its_input(svct, sinograms, tmp_path):
    file = svct("export", sinograms, "-o", tmp_path / "y.tif").path
    before = file.read_bytes()
    ran = svct("reconstruct", file, "--method", "fbp", "-o", file, "--force", fails=True)
    assert "is an input" in ran.stderr
    assert file.read_bytes() == before


def test_a_later_check_is_recorded_in_the_export(svct, sinograms, tmp_path):
    file = svct("export", sinograms, "-o", tmp_path / "y.tif").path
    command = ("reconstruct", file, "--views", "::2", "--method", "fbp", "-o", tmp_path / "x.tif")
    assert "left_out" not in read_metadata(svct(*command).path)
    assert "left_out" in read_metadata(svct(*command, "--check").path)


def test_a_summary_in_large_units_is_not_divergence(svct, drawn, gaussian_prior, tmp_path):
    np.save(tmp_path / "x.npy", 1000 * zarr.open_array(drawn)[:])
    y = svct("project", tmp_path / "x.npy", "--views", 6, "--sigma-y", 0.1).path
    exact = ("--prior", gaussian_prior, "--method", "exact", "--samples", 3)
    store = svct("reconstruct", y, *exact).path
    samples = zarr.open_array(store)[:]
    assert samples.max() > 100
    summary = tifffile.imread(svct("export", store, "--summary").path)
    np.testing.assert_allclose(summary[:, 0], samples.mean(1), rtol=1e-5)


@pytest.mark.parametrize("command", ["show", "export"])
def test_features_are_not_pictures(svct, command):
    assert "holds features" in svct(command, FORMAT_1 / "features.zarr", fails=True).stderr

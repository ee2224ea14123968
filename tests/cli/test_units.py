"""Physical units, from the option to each output."""

import json
import shutil

import numpy as np
import pytest
import zarr

from svct_tools.formats.export.files import read_metadata

LABEL = "kg/m³ $_{ <&>, =1"


def measured(svct, *words):
    records = map(json.loads, svct("measure", *words, "--json").stdout.splitlines())
    return {record["quantity"]: record for record in records if record["slice"] == 0}


@pytest.fixture(scope="module")
def dense(svct, sinograms, tmp_path_factory):
    path = tmp_path_factory.mktemp("units") / "dense.zarr"
    options = ("--method", "exact", "--samples", 4, "--slices", "0:2")
    return svct("reconstruct", sinograms, *options, "--units", f"-3,1.2,{LABEL}", "-o", path).path


def test_a_negative_factor_reaches_measure_export_and_show(svct, dense, tmp_path):
    stored = zarr.open_array(dense)[:].astype(float)
    density = 1.2 - 3 * stored
    found = measured(svct, dense, "--below", 0.5)
    sums = np.where(density[0] < 0.5, density[0], 0).sum((1, 2))
    assert found["sum"]["value"] == pytest.approx(sums.mean())
    assert found["sum"]["sd"] == pytest.approx(sums.std(ddof=1))
    assert (found["mean"]["unit"], found["sum"]["unit"]) == (LABEL, f"{LABEL} pixel^2")

    summary = svct("export", dense, "--summary", "-o", tmp_path / "a.npy").path
    expected = np.stack([density.mean(1), 3 * stored.std(1, ddof=1)], 1)
    np.testing.assert_allclose(np.load(summary), expected, rtol=1e-6)
    assert read_metadata(summary)["unit"] == LABEL
    likely = svct("export", dense, "--above", 0.5, "-o", tmp_path / "b.npy").path
    np.testing.assert_array_equal(np.load(likely), (density > 0.5).mean(1))

    drawn = svct("show", dense, "--items", 0, "-o", tmp_path / "a.svg").path.read_text()
    assert "value (kg/m³ $_{ &lt;&amp;&gt;, =1)" in drawn


def test_an_export_is_not_converted_twice(svct, dense, tmp_path):
    file = svct("export", dense, "-o", tmp_path / "a.npy").path
    again, first = measured(svct, file)["mean"], measured(svct, dense)["mean"]
    assert (again["value"], again["unit"]) == (pytest.approx(first["value"]), LABEL)
    assert "of its own" in svct("measure", file, "--units", "2,0,g", fails=True).stderr


def test_other_units_replace_the_kept_ones_and_keep_a_small_spread(svct, dense, tmp_path):
    file = svct("export", dense, "--summary", "--units", "1e-9,1,n", "-o", tmp_path / "a.npy").path
    spread = 1e-9 * zarr.open_array(dense)[:].astype(float).std(1, ddof=1)
    np.testing.assert_allclose(np.load(file)[:, 1], spread, rtol=1e-3, atol=1e-15)


def test_standard_deviations_get_no_offset_and_no_sign(svct, dense, tmp_path):
    array = zarr.open_array(copy := shutil.copytree(dense, tmp_path / "rms.zarr"))
    array.attrs["spread"] = True
    file = svct("export", copy, "-o", tmp_path / "a.npy").path
    np.testing.assert_allclose(np.load(file), 3 * array[:], rtol=1e-6)


def test_units_given_to_prepare_multiply_values_per_mm(svct, tmp_path):
    s = np.arange(32) - 15.5  # A disc of 20 pixels across, with 1 per pixel and so 2 per mm.
    np.save(tmp_path / "y.npy", np.tile(2 * np.sqrt((100 - s**2).clip(0)), (24, 1)))
    np.save(tmp_path / "inside.npy", np.outer(abs(s) < 5, abs(s) < 5))
    stated = ("--angles", "0:180:24deg", "--values", "integrals", "--center", 15.5)
    options = (*stated, "--keep-stripes", "--pixel-size", 0.5, "--units", "10,1,kg/m³")
    prepared = svct("prepare", tmp_path / "y.npy", *options).path
    exported = svct("export", prepared, "-o", tmp_path / "z.npy").path
    np.testing.assert_array_equal(np.load(exported), zarr.open_array(prepared)[:])
    for source in ([prepared, "--views", "::2"], [exported], [exported, "--center", 15.5]):
        ran = svct("reconstruct", *source, "--method", "fbp")
        assert "× the value per mm" in ran.stderr
        found = measured(svct, ran.path, "--mask", tmp_path / "inside.npy")
        assert found["mean"]["value"] == pytest.approx(21, rel=0.05)
        assert found["sum"]["value"] == pytest.approx(21 * 5**2, rel=0.05)


@pytest.mark.parametrize("text", ["2", "2,kg", "0,1,kg", "nan,0,kg", "1,5,1,2,kg", "1,0,a\nb"])
def test_bad_units_are_refused(svct, dense, text):
    assert "--units" in svct("measure", dense, "--units", text, status=2).stderr

"""One acquisition, from `project` or a file through stores and exports to every figure."""

import json
from pathlib import Path

import numpy as np
import pytest
import zarr

from svct_tools import Projector
from svct_tools.data.arrays import follow
from svct_tools.formats.export.files import read_metadata
from svct_tools.physics import torch_radon
from svct_tools.report import figure_grids
from svct_tools.store.store import Store

DEFLECTED = ("--views", 6, "--values", "deflections", "--detectors", 23)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def image(svct):
    return lambda *words: zarr.open_array(svct("reconstruct", *words).path)[:]


def scores(svct, *words):
    return json.loads(svct("metrics", *words, "--features", "none", "--json").stdout)


@pytest.mark.parametrize("method", ["exact", "moments"])
def test_deflections_on_a_wide_detector_are_calibrated(svct, gaussian_prior, method):
    y = svct("project", svct("prior-sample", gaussian_prior, "-n", 48).path, *DEFLECTED).path
    made = svct(
        "reconstruct", y, "--method", method, "--samples", 2, "--values", "deflections"
    ).path
    record = scores(svct, made)
    assert zarr.open_array(made).shape == (48, 2, 16, 16)
    assert record["verdict"].startswith("consistent") and abs(record["nmc"] - 1) < 0.05
    assert record["acquisition"] == "23 detectors, deflections"


def test_stating_the_default_detector_gives_the_same_store(svct, drawn):
    assert svct("project", drawn, "--views", 6, "--detectors", 16).path.name == (
        svct("project", drawn, "--views", 6).path.name
    )


@pytest.fixture
def phantom(svct):
    """One on a grid of 32, in air."""
    path = svct("phantoms", "ellipses", "-n", 1, "--size", 24).path
    np.save("x.npy", np.pad(zarr.open_array(path)[0], 4))
    return np.load("x.npy")


def test_a_file_of_deflections_has_its_axis_and_noise_found(svct, image, phantom):
    options = ("--views", 40, "--values", "deflections", "--sigma-y", 0.05, "--detectors", 64)
    np.save("y.npy", zarr.open_array(svct("project", "x.npy", *options).path)[0, :, 6:])
    command = ("y.npy", "--values", "deflections", "--angles", "0:180:40deg", "--method", "tv")
    found = zarr.open_array(svct("reconstruct", *command, "--size", 32, "--check").path)
    assert found.attrs["findings"]["center"]["value"] == pytest.approx(25.5, abs=0.2)
    assert (
        0.05 < found.attrs["sigma_y"] < 0.075
    )  # So small an object is all edges, which add to it.
    assert np.linalg.norm(found[0, 0] - phantom) < 0.15 * np.linalg.norm(phantom)
    # An angle of deflection is the same in any unit of length.
    np.testing.assert_allclose(image(*command, "--pixel-size", 0.1), image(*command), atol=1e-5)


def test_a_smaller_grid_is_the_middle_of_the_usual_one(svct, image, sinograms):
    small = svct("reconstruct", sinograms, "--method", "fbp", "--size", 10).path
    whole = image(sinograms, "--method", "fbp")
    np.testing.assert_allclose(zarr.open_array(small)[:], whole[..., 3:13, 3:13], atol=1e-4)
    assert "--truth" in svct("metrics", small, fails=True).stderr
    assert "--truth" in svct("show", small, "--items", 0).stderr


@pytest.fixture(params=["even noise", "counts"])
def scan(request, svct, phantom):
    """The options that read a file with a shifted axis and a dead detector."""
    made = svct("project", "x.npy", "--views", 24, "--sigma-y", 0, "--detectors", 100).path
    y, rng = zarr.open_array(made)[0, :, 20:68] / 4, np.random.default_rng(0)
    if request.param == "counts":
        np.savez("y.npz", sinogram=rng.poisson(300 * np.exp(-y)) + 0.5, flats=np.full(48, 300.0))
    else:
        np.savez("y.npz", sinogram=y + 0.01 * rng.standard_normal(y.shape))
    return "y.npz", "--angles", "0:180:24deg", "--center", 29, "--dead", 20, "--pixel-size", 0.5


def sinograms_of(result):
    return follow(Store(result), "sinograms", "").path


@pytest.mark.parametrize("suffix", [".tif", ".npy"])
def test_an_export_of_a_scan_gives_the_same_image(svct, image, scan, gaussian_prior, suffix):
    method = ("--prior", gaussian_prior)
    first = svct("reconstruct", *scan, *method).path
    file = svct("export", sinograms_of(first), "-o", f"out{suffix}").path
    again = zarr.open_array(svct("reconstruct", file, *method).path)
    np.testing.assert_allclose(again[:], zarr.open_array(first)[:], atol=1e-3)
    assert again.attrs["pixel_size"] == 0.5 and again.attrs["findings"]["dead"]["value"] == [20]
    np.testing.assert_allclose(image(file, *method, "--pixel-size", 0.5), again[:], atol=1e-3)
    assert scores(svct, first, "--sinograms", file)["nmc"] == pytest.approx(
        scores(svct, first)["nmc"]
    )


@pytest.mark.parametrize("beam", [(), ("--source-to-axis", 400, "--sense", "forward")])
def test_an_export_takes_the_options_of_a_scan(svct, image, scan, beam):
    file = svct("export", svct("prepare", *scan, *beam).path, "-o", "out.tif").path
    center = read_metadata(file)["center"]
    plain = image(file, "--method", "fbp")
    for option in (("--center", center), ("--center", center + 2), ("--bin", 2)):
        made = zarr.open_array(svct("reconstruct", file, "--method", "fbp", *option).path)
        assert made.attrs["pixel_size"] == (1 if "--bin" in option else 0.5)
        assert made[:].mean() == pytest.approx(plain.mean(), rel=0.05)
        same = made.shape == plain.shape and np.allclose(made[:], plain, atol=1e-4)
        assert same == (option[1] == center)


def test_the_axes_drawn_for_an_export_count_its_own_pixels(svct, scan, monkeypatch):
    file = svct("export", svct("prepare", *scan, "--bin", 2).path, "-o", "out.tif").path
    titles, draw = [], figure_grids.images_figure
    monkeypatch.setattr(figure_grids, "images_figure", lambda *a: titles.append(a[0]) or draw(*a))
    svct("show", file, "--centers", "8:9:1")
    assert titles[0].endswith(f"would take {read_metadata(file)['center']:g}")


def test_uneven_noise_goes_beside_an_export_and_is_missed_if_lost(svct, sinograms, phantom):
    y = zarr.open_array(svct("project", "x.npy", "--views", 12).path)[0]
    y[3, 10] = np.nan
    np.save("y.npy", y)
    fbp = ("--method", "fbp")
    svct("export", sinograms_of(svct("reconstruct", "y.npy", *fbp).path), "-o", "out.npy")
    (beside,) = Path().glob("out.noise-*.npy")
    assert np.argwhere(np.isinf(np.load(beside))).tolist() == [[0, 3, 10]]
    again = Store(sinograms_of(svct("reconstruct", "out.npy", *fbp).path))
    assert np.argwhere(np.isinf(again.noise.read(0, 1))).tolist() == [[0, 3, 10]]
    levels = beside.read_bytes()
    other = svct("reconstruct", "y.npy", *fbp, "--dead", 4).path
    svct("export", sinograms_of(other), "-o", "out.npy", "--force")
    assert beside.read_bytes() == levels
    (new,) = set(Path().glob("out.noise-*.npy")) - {beside}
    new.unlink()
    assert f"needs {new.name}" in svct("reconstruct", "out.npy", *fbp, fails=True).stderr


def test_noiseless_sinograms_stay_so_in_an_export(svct, image, drawn, gaussian_prior):
    store = svct("project", drawn, "--angles", "100,0,30deg", "--sigma-y", 0).path
    exact = ("--method", "exact", "--prior", gaussian_prior)
    np.testing.assert_allclose(
        image(svct("export", store).path, *exact), image(store, *exact), atol=1e-4
    )


def test_deflections_in_large_units_have_not_diverged(svct):
    squares = (np.arange(192) - 95.5) ** 2
    np.save("x.npy", 1000 * np.exp(-(squares + squares[:, None]) / 1000))
    y = svct("project", "x.npy", "--views", 12, "--values", "deflections", "--sigma-y", 1).path
    assert "diverged" not in svct("reconstruct", y, "--method", "fbp").stderr


def test_a_step_that_needs_line_integrals_refuses_deflections(svct, drawn):
    command = ("reconstruct", "--method", "mcg", "--set", "rule=authors")
    y = svct("project", drawn, *DEFLECTED).path
    assert "needs line integrals" in svct(*command, y, fails=True).stderr


def test_an_export_of_simulated_sinograms_is_its_store(svct, image, drawn, gaussian_prior):
    store, method = (
        svct("project", drawn, *DEFLECTED).path,
        ("--prior", gaussian_prior, "--steps", 4),
    )
    file, made = svct("export", store, "-o", "y.npy").path, svct("reconstruct", store, *method).path
    np.testing.assert_allclose(image(file, *method), zarr.open_array(made)[:], atol=1e-4)
    assert scores(svct, made, "--sinograms", file)["nmc"] == pytest.approx(
        scores(svct, made)["nmc"]
    )


def test_an_edited_record_gives_a_new_result_or_is_refused(svct, image, scan):
    svct("export", sinograms_of(svct("reconstruct", *scan, "--method", "fbp").path), "-o", "y.npy")
    command = ("y.npy", "--method", "tv")
    before, record = image(*command), json.loads(Path("y.npy.svct.json").read_text())
    record["metadata"]["sigma_y"] *= 10
    Path("y.npy.svct.json").write_text(json.dumps(record))
    assert not np.allclose(image(*command), before, atol=0.01)
    record["metadata"]["center"] = "left"
    Path("y.npy.svct.json").write_text(json.dumps(record))
    assert "no valid 'center'" in svct("reconstruct", *command, fails=True).stderr


def test_dead_readings_stay_dead_under_sigma_y(svct, image, scan):
    store = sinograms_of(svct("reconstruct", *scan, "--method", "fbp").path)
    command = (store, "--method", "tv", "--sigma-y", 0.05)
    before = image(*command)
    zarr.open_array(store, mode="r+")[:, :, 20] = 99
    np.testing.assert_array_equal(image(*command), before)


def test_torch_radon_serves_the_methods_that_need_no_exact_adjoint(
    svct, image, sinograms, monkeypatch
):
    """A stand-in whose adjoint is too strong shows which projector a method was given."""

    class Rough(Projector):
        def T(self, y):
            return 2 * super().T(y)

    radon, dps = ("--backend", "torch-radon"), (sinograms, "--method", "dps", "--steps", 3)
    assert (
        "needs a CUDA GPU"
        in svct("reconstruct", *dps, *radon, "--device", "cpu", fails=True).stderr
    )
    monkeypatch.setattr(torch_radon, "TorchRadonProjector", Rough)
    expected = image(*dps, "--weight", 0.02)
    np.testing.assert_allclose(image(*dps, *radon, "--weight", 0.01), expected, atol=1e-4)
    assert "choose from fbp, mcg, dps" in svct("reconstruct", sinograms, *radon, fails=True).stderr


def test_images_too_large_to_project_are_refused_by_size(svct):
    zarr.create_array("huge.zarr", shape=(100_000, 100_000), dtype="f4")
    assert "stops at 8,192" in svct("project", "huge.zarr", "--views", 3, fails=True).stderr

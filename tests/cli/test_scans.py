"""`svct reconstruct` on users' own files: the Reconstruction pitfalls, from file to image."""

import gc
import json

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
import torch
import zarr

from svct_tools import Geometry, Projector
from svct_tools.formats.export.files import read_metadata
from svct_tools.jobs.reconstruct import job
from svct_tools.metrics.prediction import inside_interval
from tests.formats.savers import WITHOUT_ANGLES, save_in_every_format

SIZE, VIEWS = 48, 20
ANGLES = np.arange(VIEWS) * np.pi / VIEWS
QUICK = ["--steps", 6]


@pytest.fixture(scope="module")
def truth():
    y, x = np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2

    def disc(column, row, radius):
        return np.clip(radius - np.hypot(x - column, y - row), 0, 1)

    return (0.03 * disc(2, -1, 15) + 0.02 * disc(7, 3, 5) - 0.02 * disc(-5, -6, 4)).astype("f4")


def scan(image, angles=ANGLES, center=None, detectors=SIZE):
    A = Projector(Geometry.of(SIZE, angles, detectors, center))
    clean = A(torch.from_numpy(image)).numpy()
    return (clean + 0.005 * np.random.default_rng(0).standard_normal(clean.shape)).astype("f4")


@pytest.fixture(scope="module")
def sinogram(truth):
    return scan(truth)


@pytest.fixture
def reconstruct(svct, tmp_path):
    """Save arrays as a file, reconstruct it, and return the image and the messages."""

    def run(sinogram, *options, **arrays):
        np.savez(tmp_path / "scan.npz", sinogram=sinogram, **arrays)
        ran = svct("reconstruct", tmp_path / "scan.npz", *options)
        return zarr.open_array(ran.path)[0].mean(0), ran.stderr

    return run


def distance(image, reference):
    return np.linalg.norm(image - reference) / np.linalg.norm(reference)


def test_every_format_gives_the_same_image(svct, tmp_path, sinogram, reconstruct):
    expected, _ = reconstruct(sinogram, "--method", "fbp", angles=ANGLES)
    (tmp_path / "saved").mkdir()
    for path in save_in_every_format(tmp_path / "saved", sinogram, ANGLES):
        angles = ["--angles", f"0:180:{VIEWS}"] if path.name in WITHOUT_ANGLES else []
        image = zarr.open_array(svct("reconstruct", path, "--method", "fbp", *angles).path)[0, 0]
        if path.suffix == ".png":  # Its 16-bit values have lost their units.
            assert np.corrcoef(image.ravel(), expected.ravel())[0, 1] > 0.99
        else:
            assert distance(image, expected) < 0.02, path.name


SHUFFLE = np.random.default_rng(1).permutation(VIEWS)
ODD = np.arange(VIEWS) % 2
FORMS = {
    "transposed": lambda y: (y.T, {"angles": ANGLES}, 1),
    "transposed, with no angles": lambda y: (y.T, {}, 1),
    "shuffled": lambda y: (y[SHUFFLE], {"angles": ANGLES[SHUFFLE]}, 1),
    "in degrees": lambda y: (y, {"angles": np.degrees(ANGLES)}, 1),
    "over a full turn": lambda y: (
        np.where(ODD[:, None], y[:, ::-1], y),
        {"angles": ANGLES + np.pi * ODD},
        1,
    ),
    "as counts": lambda y: (
        100 + 5e4 * np.exp(-y),
        {"angles": ANGLES, "flats": np.full(SIZE, 50100.0), "darks": np.full(SIZE, 100.0)},
        1,
    ),
    "as counts, with no flats": lambda y: (5e4 * np.exp(-y), {"angles": ANGLES}, 1),
    "1,000 times larger": lambda y: (y * 1000, {"angles": ANGLES}, 1000),
    "1,000 times smaller": lambda y: (y / 1000, {"angles": ANGLES}, 0.001),
}


@pytest.fixture(scope="module")
def plain_images():
    """By method, from the first test that needs each."""
    return {}


@pytest.mark.parametrize("method", ["fbp", "tv"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_image(reconstruct, plain_images, sinogram, form, method):
    options = ("--method", method)
    if method not in plain_images:
        plain_images[method], _ = reconstruct(sinogram, *options, angles=ANGLES)
    changed, arrays, factor = FORMS[form](sinogram)
    image, _ = reconstruct(changed, *options, **arrays)
    assert distance(image / factor, plain_images[method]) < 0.02


def test_fbp_has_the_scale_and_the_position_of_the_truth(reconstruct, truth):
    angles = np.radians(np.append(np.arange(0, 90, 1.0), np.arange(90, 181, 3.0)))
    image, _ = reconstruct(scan(truth, angles), "--method", "fbp", angles=angles)
    assert (image * truth).sum() / (truth**2).sum() == pytest.approx(1, abs=0.02)
    shifts = [np.roll(truth, step, axis) for step in (1, -1) for axis in (0, 1)]
    assert all(distance(image, truth) < distance(image, (truth + s) / 2) for s in shifts)


def test_an_axis_off_the_middle_is_found_and_reported(reconstruct, truth):
    image, said = reconstruct(scan(truth, center=26.2), angles=ANGLES)
    assert "Axis of rotation: pixel 26." in said
    assert distance(image, truth) < 0.08


def test_a_dead_detector_is_left_out(reconstruct, sinogram, truth):
    counts = 5e4 * np.exp(-sinogram)
    counts[:, 30] = 0
    image, said = reconstruct(counts, angles=ANGLES, flats=np.full(SIZE, 5e4))
    assert "Dead pixels: 30" in said
    assert distance(image, truth) < 0.08


def test_an_object_wider_than_the_detector_gets_a_warning(reconstruct, truth):
    _, said = reconstruct(scan(truth, detectors=22), "--method", "fbp", angles=ANGLES)
    assert "wider than the detector" in said


def test_a_wrong_noise_level_gets_a_warning(reconstruct, sinogram):
    _, said = reconstruct(sinogram, "--sigma-y", 0.0005, *QUICK, angles=ANGLES)
    assert "do not fit the data" in said and "more --steps" in said


def test_a_fixed_size_prior_is_a_stated_resampling(reconstruct, sinogram, truth, gaussian_prior):
    image, said = reconstruct(sinogram, "--prior", gaussian_prior, angles=ANGLES)
    assert "48 detectors are resampled to 16" in said
    assert distance(image, truth) < 0.3


def test_a_tiff_has_error_bars_physical_values_and_the_record(svct, tmp_path, sinogram, truth):
    np.save(tmp_path / "y.npy", sinogram)
    command = ["reconstruct", tmp_path / "y.npy", "--pixel-size", 0.5, "-o", tmp_path / "out.tif"]
    command += ["--sigma-y", 0.005]  # On so narrow a detector, edges inflate the estimate.
    ran = svct(*command, "--check")
    mean, deviation = tifffile.imread(ran.path)
    record = read_metadata(ran.path)
    assert distance(mean, truth / 0.5) < 0.08
    assert 0.4 < np.sqrt(np.mean(deviation**2) / np.mean((mean - truth / 0.5) ** 2)) < 2.5
    assert record["findings"]["center"]["value"] == 23.5
    assert record["nmc"] == pytest.approx(1, abs=0.3)
    assert record["left_out"]["views"] == 4
    assert 0.75 < record["left_out"]["coverage_90"] <= 1
    assert "different recipe" in svct(*command, fails=True).stderr


def test_a_stack_is_reconstructed_slice_by_slice(svct, tmp_path, sinogram):
    stack = np.stack([sinogram * k for k in (1, 2, 3)], 1)
    np.savez(tmp_path / "y.npz", sinogram=stack, angles=ANGLES)
    options = ["--method", "fbp", "--slices", "0,2", "--pixel-size", 0.25]
    made = svct("reconstruct", tmp_path / "y.npz", *options, "-o", tmp_path / "out.nii.gz").path
    volume = nibabel.load(made)
    first, second = np.moveaxis(volume.get_fdata().squeeze(), -1, 0)
    assert volume.header.get_zooms()[:2] == (0.25, 0.25)
    assert distance(second, 3 * first) < 0.01


def test_export_writes_samples_or_their_summary(svct, tmp_path, sinograms):
    store = svct("reconstruct", sinograms, "--method", "exact", "--samples", 3).path
    samples = zarr.open_array(store)[:]
    assert np.array_equal(np.load(svct("export", store, "-o", tmp_path / "a.npy").path), samples)
    summary = tifffile.imread(svct("export", store, "--summary").path)
    np.testing.assert_allclose(summary[:, 1], samples.std(1, ddof=1), rtol=1e-5)
    assert "--samples 2" in svct("export", sinograms, "--summary", fails=True).stderr


def test_someone_elses_file_is_never_replaced(svct, tmp_path, sinogram, work):
    tifffile.imwrite(tmp_path / "scan.tif", sinogram)
    svct("reconstruct", tmp_path / "scan.tif", "-o", tmp_path / "scan.tif", "--force", fails=True)
    assert np.array_equal(tifffile.imread(tmp_path / "scan.tif"), sinogram)
    assert not list(work.glob("*moments*"))


@pytest.mark.parametrize("virtual", [False, True])
def test_data_in_a_linked_file_is_part_of_the_recipe(svct, tmp_path, sinogram, virtual):
    def image(factor):
        with h5py.File(tmp_path / "frames.h5", "w") as file:
            file["data"] = factor * sinogram
        return zarr.open_array(svct("reconstruct", tmp_path / "scan.h5", "--method", "fbp").path)[:]

    with h5py.File(tmp_path / "scan.h5", "w") as file:
        if virtual:
            layout = h5py.VirtualLayout(sinogram.shape, "f4")
            layout[:] = h5py.VirtualSource("frames.h5", "data", sinogram.shape)
            file.create_virtual_dataset("data", layout)
        else:
            file["data"] = h5py.ExternalLink("frames.h5", "data")
    first, figure = image(1), svct("show", tmp_path / "scan.h5").path
    gc.collect()  # Closes the files, which the command opened in this process.
    assert distance(image(2), 2 * first) < 0.01
    assert svct("show", tmp_path / "scan.h5").path != figure


def test_outputs_in_a_scans_folder_are_not_read_as_data(svct, tmp_path, sinogram):
    for view, row in enumerate(sinogram):
        tifffile.imwrite(tmp_path / f"view{view}.tif", np.stack([row, row]))
    command = ["reconstruct", tmp_path, "--axes", "vsd", "--method", "fbp"]
    store = svct(*command).path
    assert str(store) in svct(*command, "-o", tmp_path / "result.tif").stderr
    svct("show", store, "-o", tmp_path / "figure.png")
    assert svct(*command).path == store


def test_a_list_that_fits_as_the_angles_is_named(reconstruct, truth):
    _, said = reconstruct(scan(truth, ANGLES + 1), "--method", "fbp", arr_1=ANGLES + 1)
    assert "from 57.3° to 228.3°, in arr_1" in said


def test_a_noise_level_in_the_file_is_used(svct, tmp_path, sinogram):
    attributes = {"angles": ANGLES.tolist(), "sigma_y": 0.02}
    zarr.create_array(tmp_path / "y.zarr", data=sinogram, attributes=attributes)
    command = ["reconstruct", tmp_path / "y.zarr", "--method", "fbp"]
    assert zarr.open_array(svct(*command).path).attrs["sigma_y"] == pytest.approx(0.02)
    assert "Noise" not in svct(*command, "--sigma-y", 0).stderr


@pytest.mark.parametrize(
    ("options", "status", "hint"), [(["--views", 6], 2, "::10"), (["-o", "a.nrrd"], 1, ".nii.gz")]
)
def test_an_option_that_would_surprise_is_refused(svct, tmp_path, sinogram, options, status, hint):
    np.save(tmp_path / "y.npy", sinogram)
    assert hint in svct("reconstruct", tmp_path / "y.npy", *options, status=status).stderr


def test_a_long_job_is_announced(reconstruct, sinogram, monkeypatch):
    assert "first look" not in reconstruct(sinogram, *QUICK)[1]
    monkeypatch.setattr(job, "LONG_JOB", sinogram.size * SIZE)
    assert "first look" in reconstruct(sinogram, *QUICK, "--samples", 2)[1]


def test_a_summary_leaves_out_samples_that_diverged(svct, sinograms):
    store = svct("reconstruct", sinograms, "--method", "exact", "--samples", 3).path
    samples = zarr.open_array(store, mode="r+")
    samples[1, 0] = np.nan
    ran = svct("export", store, "--summary")
    assert "1 of the 3 samples of item 1 diverged" in ran.stderr
    np.testing.assert_allclose(tifffile.imread(ran.path)[1, 0], samples[1, 1:].mean(0))
    ran.path.unlink()
    samples[1, 1] = 1e9
    assert "no error bars" in svct("export", store, "--summary", fails=True).stderr


def write_cut_off(path):
    np.save(path, np.ones((20, 48)))
    path.write_bytes(path.read_bytes()[:500])


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.touch(), "empty"),
        (write_cut_off, "cut off"),
        (lambda path: path.write_text("not an array, but some words"), "not in NumPy"),
        (lambda path: np.save(path, np.ones((20, 48), complex)), "complex"),
        (lambda path: np.save(path, np.full((20, 48), np.nan)), "NaN"),
        (lambda path: np.lib.format.open_memmap(path, "w+", "u1", (11_000, 11_000)), "limit"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(svct, tmp_path, write, cause):
    write(tmp_path / "y.npy")
    ran = svct("reconstruct", tmp_path / "y.npy", "-o", tmp_path / "out.tif", fails=True)
    assert cause in ran.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["y.npy"]


def test_fan_beam_data_is_refused(svct, tmp_path, sinogram):
    np.savez(tmp_path / "y.npz", sinogram=sinogram, angles=ANGLES, geometry="fan")
    assert "fan" in svct("reconstruct", tmp_path / "y.npz", fails=True).stderr


def test_exact_is_refused_for_a_network(svct, sinograms, small_prior):
    ran = svct("reconstruct", sinograms, "--method", "exact", "--prior", small_prior, fails=True)
    assert "closed form" in ran.stderr


def test_smc_works_with_a_network_and_reports_its_particles(svct, sinograms, small_prior):
    options = ["--method", "smc", "--particles", 3, "--prior", small_prior, *QUICK]
    ran = svct("reconstruct", sinograms, *options)
    assert "of 3 particles" in ran.stderr
    assert np.isfinite(zarr.open_array(ran.path)[:]).all()


def test_samples_that_diverge_are_counted_and_kept(svct, sinograms):
    ran = svct("reconstruct", sinograms, "--method", "dps", "--weight", 1e9, *QUICK)
    scores = json.loads(svct("metrics", ran.path, "--features", "none", "--json").stdout)
    assert "8 of 8 samples diverged" in ran.stderr
    assert scores["diverged"] == 8


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_the_interval_covers_nine_readings_in_ten(noise):
    *predicted, measured = np.random.default_rng(0).standard_normal((9, 20_000))
    measured += noise * np.random.default_rng(1).standard_normal(20_000)
    inside = inside_interval(np.array(predicted), measured, np.full(20_000, noise))
    assert inside.mean() == pytest.approx(0.9, abs=0.01)

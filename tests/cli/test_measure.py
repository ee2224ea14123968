"""`svct measure`, Hounsfield units, and sections of volumes."""

import json
import shutil
import tracemalloc

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
import tifffile
import zarr
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from svct_tools.data.comparison import Comparison, Given
from svct_tools.jobs.measure import measure as job

T_95_OF_3 = 2.353363  # from a table of Student's t
BOX = np.zeros((16, 16), np.uint8)
BOX[3:9, 5:14] = 1


def read(path):
    return zarr.open_array(path)[:]


@pytest.fixture(scope="module")
def ct(svct, tmp_path_factory, drawn, gaussian_prior):
    """Eight slices in Hounsfield units, and four exact samples of each."""
    folder = tmp_path_factory.mktemp("ct")
    hu = read(drawn).clip(0, 1) * 2048 - 1024
    np.savez(folder / "ct.npz", hu=hu)
    x = svct("import", folder / "ct.npz", "--size", 16, "-o", folder / "x.zarr").path
    y = svct("project", x, "--views", 6, "-o", folder / "y.zarr").path
    exact = ("--prior", gaussian_prior, "--method", "exact", "--samples", 4)
    return hu, svct("reconstruct", y, *exact, "-o", folder / "r.zarr").path


@pytest.fixture
def store(ct, tmp_path):
    """Gives a copy of those samples, with more attributes."""

    def make(**attributes):
        path = shutil.copytree(ct[1].parent, tmp_path / "ct", dirs_exist_ok=True) / "r.zarr"
        zarr.open_array(path, mode="r+").attrs.update(attributes)
        return path

    return make


@pytest.fixture
def saved(tmp_path):
    def save(name, values):
        np.save(tmp_path / name, values)
        return tmp_path / f"{name}.npy"

    return save


@pytest.fixture
def measure(svct):
    def run(*arguments):
        records = map(json.loads, svct("measure", *arguments, "--json").stdout.splitlines())
        return {(record["quantity"], record["slice"]): record for record in records}

    return run


@pytest.fixture
def shown(svct, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))

    def run(*arguments):
        svct("show", *arguments)
        figure = figures.pop()
        images = [axes.images[0] for axes in figure.axes if axes.images]
        return images, {text.get_text() for text in figure.findobj(Text)}

    return run


def test_figures_are_in_millimetres_at_the_true_distances(measure, store, saved):
    path = store(pixel_size=0.5, positions=[0, 2, 4, 6, 8, 10, 12, 18])
    found, x = measure(path, "--mask", saved("box", BOX), "--above", 0.2), read(path)
    inside, depths = (x > 0.2) & (BOX > 0), 0.5 * np.array([2, 2, 2, 2, 2, 2, 4, 6])
    areas, sums = 0.25 * inside.sum((2, 3)), 0.25 * (x * inside).sum((2, 3))
    expected = {
        ("size", 1): (areas[1], "mm^2"),
        ("sum", 1): (sums[1], "mm"),
        ("size", None): (depths @ areas, "mm^3"),
        ("sum", None): (depths @ sums, "mm^2"),
        ("mean", None): (depths @ sums / (depths @ areas), "1/mm"),
    }
    assert len(found) == 3 * 9
    for key, (values, unit) in expected.items():
        mean, sd = values.mean(), values.std(ddof=1)
        figures = [found[key][name] for name in ("value", "sd", "high")]
        assert figures == pytest.approx([mean, sd, mean + T_95_OF_3 * sd * 1.25**0.5], rel=1e-4)
        assert found[key]["unit"] == unit
    assert measure(store(spacing=0.5))["sum", None]["unit"] == "mm^3"


def test_exact_samples_hold_the_truth_and_shuffled_pixels_do_not(
    svct, measure, saved, gaussian_prior
):
    count = 300
    x = svct("prior-sample", gaussian_prior, "-n", count).path
    y = svct("project", x, "--views", 2).path
    exact = svct("reconstruct", y, "--method", "exact", "--samples", 3).path
    # Each pixel keeps its own samples, and loses its likeness to its neighbours.
    shuffled = saved("shuffled", np.random.default_rng(0).permuted(read(exact), axis=1))
    patch = np.zeros((16, 16))
    patch[4:8, 4:8] = 1

    def coverage(path):
        found = measure(path, "--truth", x, "--mask", saved("patch", patch))
        return np.mean([found["mean", row]["holds"] for row in range(count)])

    tolerance = 3 * np.sqrt(0.9 * 0.1 / count)
    assert coverage(exact) == pytest.approx(0.9, abs=tolerance)
    assert coverage(shuffled) < 0.9 - tolerance


def test_independent_slices_give_error_bars_only_for_a_region_in_one(svct, measure, store, saved):
    one, apart = saved("one", BOX * (np.arange(8) == 2)[:, None, None]), store(unrelated=False)
    assert "were sampled independently" in svct("measure", apart).stderr
    assert measure(apart)["sum", None]["sd"] is None and measure(apart)["sum", 0]["sd"] > 0
    assert measure(apart, "--mask", one)["sum", None]["sd"] > 0
    assert not svct("measure", store(volume={"stretch": 1.0})).stderr


def test_diverged_samples_are_left_out_and_counted(svct, measure, ct, saved):
    x = read(ct[1])
    x[2, 0], x[5, 1] = np.nan, 1e30
    found = measure(saved("x", x))
    assert found["sum", 2]["value"] == pytest.approx(x[2, 1:].sum() / 3, rel=1e-5)
    assert found["sum", None]["value"] == pytest.approx(x[:, 2:].sum() / 2, rel=1e-5)
    assert [found["sum", row]["diverged"] for row in (0, 2, None)] == [0, 1, 2]
    assert "2 of 32 samples" in svct("measure", saved("x", x)).stderr


def test_what_cannot_be_known_is_null(svct, measure, ct, saved):
    empty = measure(ct[1], "--above", 50)
    assert empty["mean", None]["value"] is None and empty["size", None]["holds"]
    assert "region is empty" in svct("measure", ct[1], "--above", 50).stderr
    lone = measure(saved("lone", np.ones((16, 16))))["sum", 0]
    assert (lone["value"], lone["sd"], lone["low"], lone["truth"]) == (256, None, None, None)


def test_the_table_ends_with_the_volume(svct, ct, saved):
    last = svct("measure", "--mask", saved("box", BOX), stdin=ct[1]).stdout.splitlines()[-1]
    assert " ".join(last.split()) == "volume size 432 0 432 to 432 pixel^3 432 inside"


def _hdf5(path):
    with h5py.File(path, "w") as file:
        file["labels/mask"], file["other"] = BOX, 1 - BOX


def _folder(path):
    path.mkdir()
    for row in range(8):
        Image.fromarray(255 * BOX).save(path / f"{row}.png")


MASKS = {
    "m.png": lambda path: Image.fromarray(np.dstack([255 * BOX, 0 * BOX, 0 * BOX])).save(path),
    "m.jpg": lambda path: Image.fromarray(255 * BOX).save(path),
    "m.tif": lambda path: tifffile.imwrite(path, np.stack([3 * BOX] * 8)),
    "m.npz": lambda path: np.savez(path, region=BOX > 0),
    "m.mat": lambda path: scipy.io.savemat(path, {"BW": BOX, "level": 3}),
    "m.csv": lambda path: np.savetxt(path, BOX, "%d", ","),
    "m.zarr": lambda path: zarr.save_array(path, 0.1 + 0.8 * BOX),
    "m.nii.gz": lambda path: nibabel.save(
        nibabel.Nifti1Image(np.stack([BOX] * 8).T, np.diag([-1, -1, 1, 1])), path
    ),
    "m.h5": _hdf5,
    "m": _folder,
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_in_any_format(measure, ct, tmp_path, name):
    MASKS[name](tmp_path / name)
    found = measure(ct[1], "--mask", tmp_path / name)["mean", 7]
    assert found["value"] == pytest.approx(read(ct[1])[7, :, 3:9, 5:14].mean(), rel=1e-5)


def test_refusals_name_the_remedy(svct, ct, saved, drawn, sinograms, tmp_path):
    summary = svct("export", ct[1], "--summary", "-o", tmp_path / "summary.npy").path
    (tmp_path / "m.roi").write_text("a polygon")
    for arguments, words in [
        (("measure", ct[1], "--mask", saved("small", BOX[:8])), "16 x 16, or of 8 x 16 x 16"),
        (("measure", ct[1], "--mask", saved("empty", 0 * BOX)), "is empty"),
        (("measure", ct[1], "--mask", tmp_path / "m.roi"), "Give the mask as"),
        (("measure", summary), "is a summary"),
        (("measure", svct("export", ct[1], "-o", tmp_path / "a.tif").path), "the store behind it"),
        (("export", drawn, "--hu"), "Leave out --hu"),
        (("export", svct("import", saved("grey", BOX)).path, "--hu"), "Leave out --hu"),
        (("show", sinograms, "--hu"), "Leave out --hu"),
        (("show", sinograms, "--sections", "auto"), "needs reconstructions or images"),
        (("show", ct[1], "--sections", "8,0,0"), "Count from 0"),
    ]:
        ran = svct(*arguments, fails=True)
        assert words in ran.stderr and not ran.stdout


def test_memory_does_not_grow_with_the_slices(saved):
    def peak(count):
        path, mask = saved("x", np.ones((count, 2, 64, 64), "f4")), np.ones((count, 64, 64))
        case, mask = Comparison.of(path, Given()), saved("mask", mask)
        tracemalloc.start()
        for _ in job(case, mask, (0.5, np.inf), False):
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(4) + 100_000 > peak(100)


def test_hounsfield_units_are_those_that_were_imported(svct, measure, shown, ct):
    (hu, path), samples = ct, read(ct[1]) * 2048 - 1024
    found = measure(path, "--hu", "--above", -500)["mean", None]
    assert (found["truth"], found["unit"]) == (pytest.approx(hu[hu > -500].mean(), abs=0.01), "HU")

    def exported(source, *options):
        return tifffile.imread(svct("export", source, *options).path)

    np.testing.assert_allclose(exported(path.with_name("x.zarr"), "--hu"), hu, atol=0.01)
    summary = np.stack([samples.mean(1), samples.std(1, ddof=1)], 1)
    np.testing.assert_allclose(exported(path, "--hu", "--summary"), summary, atol=0.01)
    np.testing.assert_allclose(exported(path, "--hu", "--above", -500), (samples > -500).mean(1))

    (plain, scores), (images, texts) = shown(path), shown(path, "--hu")
    assert images[0].get_clim() == pytest.approx(np.array(plain[0].get_clim()) * 2048 - 1024)
    assert {text for text in scores if "dB" in text} < texts and "spread (HU)" in texts
    assert "value (HU)" in shown(path, "--hu", "--pixel", "auto")[1]
    assert "value (HU)" in shown(path.with_name("x.zarr"), "--hu")[1]


def test_a_volume_is_drawn_in_sections(shown, store):
    assert "slice 4" not in shown(store())[1]
    path = store(volume={"stretch": 1.0}, positions=[0, 1, 2, 3, 4, 5, 6, 11])
    assert {"slice 4", "row 8", "column 8"} <= shown(path)[1]
    assert "Sample 1" in shown(path, "--items", 0)[1]

    images, x = shown(path, "--sections", "2,5,9")[0], read(path)
    slices = np.repeat(range(8), np.array([1, 1, 1, 1, 1, 1, 3, 5]) * 1024 // 14)
    for drawn, volume in [(images[3:6], x.mean(1)), (images[6:], x.std(1, ddof=1))]:
        flat, row, column = (np.asarray(image.get_array()) for image in drawn)
        volume, lines = volume.clip(*drawn[0].get_clim()), np.arange(36, 1022, 73)
        np.testing.assert_allclose(flat, volume[2], atol=1e-6)
        np.testing.assert_allclose(row[lines], volume[slices[lines], 5], atol=1e-6)
        np.testing.assert_allclose(column[lines], volume[slices[lines], :, 9], atol=1e-6)


def test_imported_images_are_measured_between_two_values(measure, ct):
    hu, made = ct
    found = measure(made.parent / "x.zarr", "--hu", "--above", -500.5, "--below", 100.5)
    inside = hu[(hu > -500.5) & (hu < 100.5)]
    assert found["size", None]["value"] == inside.size > 0
    assert found["mean", None]["value"] == pytest.approx(inside.mean(), abs=0.01)


def test_a_mask_with_no_outside_is_questioned(svct, ct, saved):
    assert "every pixel" in svct("measure", ct[1], "--mask", saved("all", BOX + 1)).stderr

"""`svct show`: what is in its figures, and what it does with files."""

import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from typer.testing import CliRunner

from svct_tools.cli.main import build_app
from svct_tools.errors import SvctError
from svct_tools.store.store import Store

APP = build_app()
SAMPLES = ["Sample 1", "Sample 2", "Sample 3"]


def svct(command, stdin=None):
    result = CliRunner().invoke(APP, command.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def read(name):
    return zarr.open_array(name)[:]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stores"))
        svct("phantoms ellipses -n 24 --size 16 -o x.zarr")
        svct("train x.zarr --arch gaussian --rank 8 -o g.safetensors")
        for views in (2, 8):
            svct(f"project x.zarr --views {views} --sigma-y 0.1 -o y{views}.zarr")
            exact = "--method exact --prior g.safetensors --samples 6"
            svct(f"reconstruct y{views}.zarr {exact} -o r{views}.zarr")
        svct("reconstruct y8.zarr --method fbp -o fbp.zarr")
        return Path.cwd()


@pytest.fixture(autouse=True)
def work(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "work é"))
    monkeypatch.setenv("SVCT_WORK", "pictures")


@pytest.fixture
def drawn(monkeypatch):
    """Runs `svct show` and gives its figure, without the time that rendering takes."""
    figures = []

    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))

    def run(arguments):
        svct(f"show {arguments}")
        return figures.pop()

    return run


def top_row(figure):
    return {axes.get_title(): axes.images[0] for axes in figure.axes if axes.get_title()}


def words(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def assert_shows(panel, expected):
    clipped = np.clip(expected, *panel.get_clim())
    np.testing.assert_allclose(panel.get_array(), clipped, atol=1e-5)


def test_each_column_shows_what_it_names(drawn):
    figure = drawn("r8.zarr --items 5")
    samples, truth = read("r8.zarr")[5], read("x.zarr")[5]
    expected = {
        "Truth": truth,
        "FBP": read("fbp.zarr")[5, 0],
        **dict(zip(SAMPLES, samples, strict=False)),
        "Mean": samples.mean(0),
        "Std. deviation": samples.std(0, ddof=1),
        "Residual": samples.mean(0) - truth,
    }
    panels = top_row(figure)
    assert list(panels) == list(expected)
    for name, image in expected.items():
        assert_shows(panels[name], image)
    assert panels["Truth"].get_clim() == pytest.approx((truth.min(), truth.max()), abs=0.05)
    assert f"{-10 * math.log10((expected['Residual'] ** 2).mean()):.1f} dB" in words(figure)
    assert len(figure.axes) == len(panels) + 3  # colour bars


def test_columns_that_do_not_apply_are_left_out(drawn):
    assert list(top_row(drawn("fbp.zarr --items 0"))) == ["Truth", "Reconstruction", "Residual"]
    shutil.rmtree("x.zarr")
    assert list(top_row(drawn("r8.zarr --items 0"))) == ["FBP", *SAMPLES, "Mean", "Std. deviation"]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_diverged_sample_is_shown_and_not_averaged(drawn, value):
    samples = read("r8.zarr")
    samples[0, 4, 3] = value
    np.save("theirs.npy", samples)
    figure = drawn("theirs.npy --truth x.zarr --items 0")
    assert {"no. 5 diverged", "1 of 6 left out"} <= set(words(figure))
    assert_shows(top_row(figure)["Mean"], np.delete(samples[0], 4, 0).mean(0))


def test_an_array_finds_its_truth_through_the_sinograms(drawn):
    np.save("theirs.npy", read("r8.zarr"))
    assert_shows(
        top_row(drawn("theirs.npy --sinograms y8.zarr --items 3"))["Truth"], read("x.zarr")[3]
    )


def test_large_units_are_not_divergence(drawn):
    np.save("theirs.npy", 1000 * read("r8.zarr"))
    assert "diverged" not in " ".join(words(drawn("theirs.npy --kind reconstructions --items 0")))


def test_only_the_items_drawn_are_read(drawn, monkeypatch):
    spans, original = [], Store.read
    monkeypatch.setattr(Store, "read", lambda s, *span: spans.append(span) or original(s, *span))
    figure = drawn("x.zarr --items 7,-1")
    assert spans == [(7, 8), (23, 24)]
    assert_shows(figure.axes[1].images[0], read("x.zarr")[23])


def test_a_file_is_drawn_as_line_integrals_and_its_result_in_physical_units(drawn):
    angles, detectors = np.arange(12) * math.pi / 12, np.arange(32) - 15.5
    disc = 0.1 * np.sqrt(np.maximum(36 - (detectors - 4 * np.cos(angles)[:, None]) ** 2, 0))
    counts = 1000 * np.exp(-disc)
    counts[3, 16] = np.nan
    np.savez("scan.npz", sinogram=counts.T, angles=angles)
    svct("reconstruct scan.npz --method fbp --pixel-size 0.5 -o scan.zarr")
    (stored,) = Path("pictures").glob("scan-" + "?" * 16 + ".zarr")
    for name in ("scan.npz", stored):
        panel = drawn(name).axes[0].images[0]
        assert np.argwhere(panel.get_array().mask).tolist() == [[3, 16]]
        assert abs(panel.get_array() - disc).max() < 0.05
    assert np.ptp(panel.get_extent()[:2]) == 16
    assert {"value (1/mm)", "5 mm"} <= set(words(drawn("scan.zarr")))


def test_pixel_histograms_are_by_views(drawn):
    figure = drawn("r8.zarr r2.zarr --pixel auto --items 3")
    few, many = read("r2.zarr")[3], read("r8.zarr")[3]
    row, column = np.argwhere(few.var(0) == few.var(0).max())[0]
    assert figure.axes[0].patches[0].get_center() == pytest.approx((column, row))
    axes = figure.axes[-1]
    assert axes.get_legend_handles_labels()[1] == [
        "2 views, 6 samples",
        "8 views, 6 samples",
        "truth",
    ]
    for stairs, samples in zip(axes.patches, (few, many), strict=True):
        values = samples[:, row, column]
        assert stairs.get_data().edges[[0, -1]] == pytest.approx([values.min(), values.max()])
    assert axes.lines[0].get_xdata()[0] == read("x.zarr")[3, row, column]


def test_calibration_tells_a_narrow_sampler_from_a_true_one(drawn):
    members = np.random.default_rng(0).normal(0.5, 0.1, (24, 10, 8, 8))
    np.save("truth.npy", members[:, 0])
    np.save("true.npy", members[:, 1:])
    np.save("narrow.npy", 0.5 + (members[:, 1:] - 0.5) / 3)
    true, narrow = drawn("true.npy narrow.npy --truth truth.npy --calibration").subfigs
    assert true.get_suptitle().endswith("consistent with the true posterior")
    assert narrow.get_suptitle().endswith("too narrow (pixels, 4x4)")
    ranks = (members[:, 1:] < members[:, :1]).sum(1)
    band, histogram = (patch.get_data() for patch in true.axes[0].patches)
    assert histogram.values == pytest.approx(np.bincount(ranks.ravel()) / ranks.size)
    assert (band.baseline < 0.1).all() and (band.values > 0.1).all()
    for row, outside in ((true, False), (narrow, True)):
        marks = [line for line in row.axes[1].lines if line.get_markersize() == 5]
        assert bool(marks) == outside


def test_piped_inputs_get_a_picture_each_and_names_stay_text():
    Path("y2.zarr").rename(r"$\frac$.zarr")
    paths = svct("show --items 0", stdin="$\\frac$.zarr\nr8.zarr\n").stdout.splitlines()
    assert [Path(path).parent.name for path in paths] == ["pictures"] * 2
    assert [Image.open(path).width for path in paths] == [1400] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("x.zarr -o p.jpg", "must end in"),
        ("x.zarr y2.zarr -o p.png", "Only reconstructions"),
        ("x.zarr --items 24", "--items is out of range"),
        ("r2.zarr r8.zarr --items 0: -o p.png", "at most 32"),
        ("r2.zarr --truth y2.zarr", "holds sinograms"),
        ("r2.zarr --pixel 16,0", "outside"),
        ("r2.zarr --pixel auto --items 0,1", "one item"),
        ("r2.zarr fbp.zarr --pixel auto", "--samples"),
        ("fbp.zarr --calibration", "--samples"),
        ("nothing.zarr", "does not exist"),
    ],
)
def test_bad_input_leaves_no_picture(arguments, message):
    with pytest.raises(SvctError, match=message):
        svct(f"show {arguments}")
    assert not list(Path().rglob("*.png"))


def test_help_is_light():
    code = "import sys, svct_tools.cli.show; print({'torch', 'matplotlib'} & set(sys.modules))"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b"set()"

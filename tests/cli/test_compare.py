"""Cost, per-image scores, paired differences and their pictures."""

import csv
import json
from importlib.metadata import EntryPoint

import numpy as np
import pytest
import zarr
from matplotlib.figure import Figure
from scipy import stats

QUIET = ("--features", "none")


@pytest.fixture(scope="module")
def pair(svct, sinograms):
    options = (("--method", "exact"), ("--method", "dps", "--steps", 5, "--weight", 0.1))
    return [svct("reconstruct", sinograms, *each, "--samples", 2).path for each in options]


def lines(ran):
    return [json.loads(line) for line in ran.stdout.splitlines()]


def test_a_samples_passes_are_counted_forward_and_back(svct, pair, sinograms, tmp_path):
    exact, dps = lines(svct("metrics", *pair, *QUIET, "--json"))
    assert (exact["evaluations"], dps["evaluations"]) == (0, 10) and dps["seconds"] > 0
    assert "10 network evaluations" in svct("metrics", pair[1], *QUIET).stdout
    np.save(tmp_path / "theirs.npy", zarr.open_array(pair[0])[:])
    theirs = svct("metrics", tmp_path / "theirs.npy", "--sinograms", sinograms, *QUIET, "--json")
    assert lines(theirs)[0]["seconds"] is None


def test_differences_are_those_of_a_paired_t_test_on_the_per_image_scores(svct, pair, drawn):
    rows = list(csv.DictReader(svct("metrics", *pair, "--per-image").stdout.splitlines()))
    a, b = np.reshape([float(row["psnr"]) for row in rows], (2, 8))
    errors = zarr.open_array(pair[0])[:] - zarr.open_array(drawn)[:][:, None]
    assert a == pytest.approx((-10 * np.log10((errors**2).mean((2, 3)))).mean(1), abs=1e-4)
    found = {record["figure"]: record for record in lines(svct("compare", *pair, "--json"))}
    assert list(found) == ["psnr", "ssim", "psnr_of_mean", "nmc", "crps", "energy_distance"]
    interval = stats.ttest_rel(a, b).confidence_interval()
    assert (found["psnr"]["low"], found["psnr"]["high"]) == pytest.approx(interval)
    assert svct("compare", pair[0], pair[0]).stdout.count("includes 0") == 6


@pytest.fixture(scope="module")
def exact(svct, gaussian_prior):
    """Sinograms, and their exact samples with two seeds."""
    truths = svct("prior-sample", gaussian_prior, "-n", 24).path
    y = svct("project", truths, "--views", 6).path
    options = ("--method", "exact", "--samples", 4, "--seed")
    return y, *(svct("reconstruct", y, *options, seed).path for seed in (0, 1))


def energy(svct, *words):
    record = lines(svct("compare", *words, "--json"))[-1]
    assert record["figure"] == "energy_distance"
    return record


def test_exact_is_at_energy_distance_zero_from_itself(svct, exact):
    found = energy(svct, *exact[1:])
    assert found["a_low"] < 0 < found["a_high"] and found["a"] == found["difference"] != 0


@pytest.mark.parametrize("seed", [0, 1], ids=["shared numbers", "other numbers"])
def test_a_narrow_sampler_is_at_an_energy_distance_above_zero(svct, exact, seed, tmp_path):
    y, *stores = exact
    mean = zarr.open_array(
        svct("reconstruct", y, "--method", "exact", "--samples", 32, "--seed", 2).path
    )[:].mean(1, keepdims=True)
    np.save(narrow := tmp_path / "narrow.npy", (zarr.open_array(stores[seed])[:] + mean) / 2)
    found = energy(svct, narrow, stores[0], "--sinograms", y)
    assert found["a_low"] > 0 == found["b"]
    assert energy(svct, stores[0], narrow, "--sinograms", y)["b"] == found["a"]
    # With neither side from `exact`, its samples are drawn.
    np.save(right := tmp_path / "right.npy", zarr.open_array(stores[1])[:])
    both = energy(svct, narrow, right, "--sinograms", y)
    assert both["a"] == pytest.approx(found["a"]) and both["b_low"] < 0 < both["b_high"]
    assert both["low"] > 0


def test_one_sample_or_real_truths_have_no_energy_distance(
    svct, pair, sinograms, images, gaussian_prior
):
    ran = svct("compare", svct("reconstruct", sinograms, "--method", "fbp").path, pair[0])
    assert "Energy" not in ran.stdout and "--samples 2" in ran.stderr
    y = svct("project", images, "--views", 3).path
    made = svct("reconstruct", y, "--prior", gaussian_prior, "--steps", 3, "--samples", 2).path
    assert "Energy" not in svct("compare", made, made).stdout
    # The exact posterior of one prior is no reference for a method with another.
    options = "--method", "exact", "--samples", 2, "--prior"
    other = svct("train", images, "--arch", "gaussian", "--rank", 1).path
    for prior, judged in ((gaussian_prior, True), (other, False)):
        exact = svct("reconstruct", y, *options, prior).path
        assert ("Energy" in svct("compare", made, exact).stdout) == judged


def test_other_sinograms_are_not_paired(svct, pair, drawn):
    y = svct("project", drawn, "--views", 6, "--seed", 1).path
    other = svct("reconstruct", y, "--method", "fbp").path
    assert "cannot be paired" in svct("compare", pair[0], other, fails=True).stderr
    assert "same sinograms" in svct("show", pair[0], other, "--side-by-side", fails=True).stderr
    assert "two reconstructions" in svct("compare", other, status=2).stderr


def test_an_array_with_a_diverged_sample_beside_a_store(svct, pair, drawn, sinograms, tmp_path):
    samples = zarr.open_array(pair[0])[:]
    samples[0, 0] = np.nan
    np.save(theirs := tmp_path / "theirs.npy", samples)
    command = ("compare", theirs, pair[0])
    assert "Give --sinograms" in svct(*command, "--truth", drawn, fails=True).stderr
    assert f"1 of 16 samples in {theirs}" in svct(*command, "--sinograms", sinograms).stderr


@pytest.fixture
def figure(svct, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda drawn, *_, **__: figures.append(drawn))
    return lambda *words, **more: svct("show", *words, **more) and figures.pop()


def test_methods_side_by_side(figure, pair):
    panels = {a.get_title(): a.images for a in figure(*pair, "--side-by-side", "--items", 3).axes}
    assert list(panels)[:4] == ["Truth", "FBP", "exact", "dps"]
    (shown,) = panels["dps"]
    expected = zarr.open_array(pair[1])[3, 0].clip(*shown.get_clim())
    np.testing.assert_allclose(shown.get_array(), expected, atol=1e-5)


def test_figures_are_plotted_against_views_or_cost(svct, figure, pair):
    scores = svct("metrics", *pair, *QUIET, "--json")
    exact, dps = lines(scores)
    for against, points in (("views", [exact, dps]), ("evaluations", [dps])):
        (axes,) = figure("--plot", against, "--columns", "psnr", stdin=scores.stdout).axes
        drawn = [line.get_xydata().tolist() for line in axes.lines]
        assert drawn == [[[record[against], record["psnr"]]] for record in points]
    refused = svct("show", "--plot", "views", "--columns", "fid", stdin=scores.stdout, fails=True)
    assert "have no fid" in refused.stderr


def test_a_table_shows_the_chosen_columns(svct, pair):
    scores = svct("metrics", *pair, *QUIET, "--json").stdout
    text = svct("table", "--columns", "NMC, evaluations", stdin=scores).stdout
    assert (
        "Evaluations" in text
        and "PSNR" not in text
        and "Evaluations" not in svct("table", stdin=scores).stdout
    )
    header = svct("table", "--columns", "nmc", "--format", "csv", stdin=scores).stdout.split()[0]
    assert header == "dataset,views,method,n,nmc,nmc_se,options"
    assert "give some of" in svct("table", "--columns", "speed", stdin=scores, status=2).stderr


def test_a_plugins_tuned_option_is_known_as_such(svct, sinograms, monkeypatch):
    entries = [EntryPoint("mine", "svct_tools.methods.daps:METHOD", "svct.methods")]
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: entries)
    options = ("--method", "mine", "--steps", 2, "--set", "width=0.3")
    made = svct("reconstruct", sinograms, *options).path
    (record,) = lines(svct("metrics", made, *QUIET, "--json"))
    assert record["tuned"] == {"width": 0.3} and "width" not in record["options"]
    entries.clear()
    assert lines(svct("metrics", made, *QUIET, "--json"))[0]["options"]["width"] == 0.3

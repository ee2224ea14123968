"""A method from another package, which svct knows only by what it declares."""

import json
from dataclasses import replace
from importlib.metadata import EntryPoint

import numpy as np
import pytest
import zarr

from svct_tools import Method, Option, SvctError, Tuning, condition
from svct_tools.methods import registry


def pulled(prior, measurement, strength, flat):
    def guided(x, sigma):
        denoised = prior.denoise(x, sigma)
        step = min(strength, 1) / 100 * measurement.A.T(measurement.residual(denoised))
        return 0 * x if flat else denoised + step

    return guided


def undeclared(prior, measurement, weight=0.5):
    return pulled(prior, measurement, weight, False)


def looped(prior, measurement, run):
    x = run.start(1)
    for sigma in run.progress(run.levels):
        x = condition(measurement, prior.denoise(x + sigma * run.normal(16, 16), sigma), sigma, run)
    return x


LOOPED = Method(looped, style="sampler", steps=5)
PULLED = Method(
    pulled,
    "a plain gradient step",
    sampler="ancestral",
    options={"strength": Option(float, "How far.", 0.05), "flat": Option(bool, "Give up.", False)},
    tuning=Tuning("strength"),
)
MINE = ("--method", "mine", "--steps", 8)


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    targets = {"mine": "PULLED", "bare": "undeclared", "looped": "LOOPED"}
    entries = {name: EntryPoint(name, f"{__name__}:{to}", "") for name, to in targets.items()}
    monkeypatch.setattr(registry, "registered", lambda group: entries)


def test_its_options_are_listed_passed_and_recorded(svct, sinograms):
    assert "How far." in svct("methods", "mine").stdout
    assert "mine.sampler=ancestral" in svct("methods", "--facts").stdout.split()
    flat = zarr.open_array(svct("reconstruct", sinograms, *MINE, "--set", "flat=True").path)
    assert not flat[:].any() and "--set flat=True" in flat.attrs["history"][-1]
    usual = svct("reconstruct", sinograms, *MINE).path
    assert zarr.open_array(usual)[:].any()
    assert svct("reconstruct", sinograms, *MINE, "--set", "strength = 5e-2").path == usual


@pytest.mark.parametrize(
    ("assignment", "status", "message"),
    [
        ("power=1", 1, "Its options are strength, flat"),
        ("strength=much", 1, "finite number"),
        ("flat=1", 1, "true, false"),
        ("strength", 2, "KEY=VALUE"),
    ],
)
def test_a_wrong_option_is_refused(svct, sinograms, assignment, status, message):
    assert (
        message in svct("reconstruct", sinograms, *MINE, "--set", assignment, status=status).stderr
    )


def test_a_new_revision_never_reuses_a_store(svct, sinograms, monkeypatch, tmp_path):
    command = ("reconstruct", sinograms, *MINE)
    old = svct(*command).path
    monkeypatch.setitem(globals(), "PULLED", replace(PULLED, revision=2))
    assert svct(*command).path != old
    assert "different recipe" in svct(*command, "-o", old, fails=True).stderr


def test_its_own_option_is_tuned(svct, sinograms):
    path = svct("tune", sinograms, *MINE, "--refinements", 0).path
    tuned = json.loads(path.read_text())
    assert tuned["option"] == "strength" and tuned["weight"] > 0.05
    by_number = svct("reconstruct", sinograms, *MINE, "--set", f"strength={tuned['weight']}")
    assert svct("reconstruct", sinograms, *MINE, "--weight", path).path == by_number.path


def test_a_bare_function_takes_a_weight(svct, sinograms):
    def image(*options):
        return zarr.open_array(svct("reconstruct", sinograms, "--method", "bare", *options).path)[:]

    np.testing.assert_array_equal(image(), image("--weight", 0.5))
    assert not np.allclose(image(), image("--weight", 0.1))


def test_a_declaration_that_names_no_such_option_is_refused():
    with pytest.raises(SvctError, match="'weight' without declaring"):
        Method(pulled, tuning=Tuning())


def test_an_own_loop_gives_one_result_however_it_is_run(
    svct, gaussian_prior, tmp_path, monkeypatch
):
    y = svct("project", svct("prior-sample", gaussian_prior, "-n", 40).path, "--views", 3).path
    command = ("reconstruct", y, "--method", "looped", "--samples", 2)
    whole = zarr.open_array(svct(*command).path)[:]
    for shard in ("1/2", "0/2"):
        svct(*command, "--shard", shard, "--batch-size", 7, "-o", tmp_path / "shards.zarr")

    def killed(prior, measurement, run):
        if (tmp_path / "killed.zarr/c.0.0.0.0").exists():
            raise KeyboardInterrupt
        return looped(prior, measurement, run)

    with monkeypatch.context() as patch:
        patch.setitem(globals(), "LOOPED", replace(LOOPED, code=killed))
        svct(*command, "--batch-size", 32, "-o", tmp_path / "killed.zarr", status=130)
    for path in (tmp_path / "shards.zarr", svct(*command, "-o", tmp_path / "killed.zarr").path):
        np.testing.assert_allclose(zarr.open_array(path)[:], whole, atol=2e-3)
        assert (
            json.loads(svct("metrics", path, "--features", "none", "--json").stdout)["evaluations"]
            == 5
        )

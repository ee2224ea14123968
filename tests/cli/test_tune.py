import json

import numpy as np
import pytest
import zarr

DPS = ("--method", "dps", "--steps", 30)
BRIEF = ("--method", "dps", "--steps", 4, "-n", 2, "--refinements", 0)


@pytest.fixture(scope="module")
def noisy(svct, drawn):
    return svct("project", drawn, "--views", 6, "--sigma-y", 0.3).path


@pytest.fixture(scope="module")
def tuned(svct, noisy):
    return svct("tune", noisy, *DPS, "--weight", 0.01, "--refinements", 3).path


def nmc(svct, sinograms, reconstructions, folder):
    np.save(folder / "samples.npy", zarr.open_array(reconstructions)[:, 0])
    fitted = svct("project", folder / "samples.npy", "--views", 6, "--sigma-y", 0).path
    return np.mean((zarr.open_array(fitted)[:] - zarr.open_array(sinograms)[:]) ** 2) / 0.3**2


def test_the_tuned_weight_brings_nmc_near_1(svct, noisy, tuned, tmp_path):
    before = svct("reconstruct", noisy, *DPS, "--weight", 0.01)
    after = svct("reconstruct", noisy, *DPS, "--weight", tuned)
    assert nmc(svct, noisy, before.path, tmp_path) > 2 and "svct tune" in before.stderr
    assert nmc(svct, noisy, after.path, tmp_path) == pytest.approx(1, abs=0.25)
    assert "warning" not in after.stderr
    weight = json.loads(tuned.read_text())["weight"]
    assert svct("reconstruct", noisy, *DPS, "--weight", weight).path == after.path


def test_a_weight_for_another_case_is_questioned(svct, drawn, noisy, tuned):
    fewer = svct("project", drawn, "--views", 3).path
    for arguments in [(fewer, *DPS), (noisy, "--method", "dps", "--steps", 3)]:
        ran = svct("reconstruct", *arguments, "--weight", tuned)
        assert "tuned for 6 views and 30 ancestral steps" in ran.stderr


def test_a_weight_for_another_method_or_no_weight_is_refused(svct, noisy, tuned):
    for weight, expected in [(tuned, "for --method dps"), (noisy / "zarr.json", "neither")]:
        ran = svct("reconstruct", noisy, "--method", "mcg", "--weight", weight, fails=True)
        assert expected in ran.stderr


def test_a_search_that_cannot_fit_the_data_says_so(svct, noisy):
    assert "no weight tried" in svct("tune", noisy, *BRIEF, "--sigma-y", 0.01).stderr


def test_a_bare_array_needs_its_noise_and_its_angles_count(svct, noisy, gaussian_prior, tmp_path):
    np.save(tmp_path / "y.npy", zarr.open_array(noisy)[:])
    command = ["tune", tmp_path / "y.npy", *BRIEF, "--prior", gaussian_prior]
    assert "Give --sigma-y" in svct(*command, fails=True).stderr
    command += ["--sigma-y", 0.3]
    assert svct(*command).path != svct(*command, "--angles", "0,10,20,30,40,50deg").path
    assert "2 angles" in svct(*command, "--angles", "0,10deg", fails=True).stderr


def test_a_method_with_nothing_to_tune_is_refused(svct, noisy):
    assert (
        "Those that do: tv, mcg, dps, dds"
        in svct("tune", noisy, "--method", "pig", fails=True).stderr
    )


def test_tv_is_tuned_for_its_image(svct, noisy):
    path = svct("tune", noisy, "--method", "tv", "-n", 2, "--refinements", 1).path
    tuned = json.loads(path.read_text())
    assert tuned["psnr"] == max(tuned["trial_psnr"]) > min(tuned["trial_psnr"])
    assert f"PSNR {tuned['psnr']:.1f} dB" in svct("info", path).stdout


def test_a_weight_for_another_rule_is_refused(svct, noisy, tuned):
    clash = svct("reconstruct", noisy, *DPS, "--weight", tuned, "--set", "rule=literal", fails=True)
    assert "is for rule=bounded" in clash.stderr


def test_a_prior_with_no_weights_says_that_it_borrows(svct, noisy):
    command = ("reconstruct", noisy, "--method", "dps", "--steps", 2)
    assert "borrowing that of ct" in svct(*command).stderr
    assert "borrowing" not in svct(*command, "--weight", 1).stderr


def test_truths_that_are_gone_are_only_a_warning(svct, drawn, gaussian_prior, tmp_path):
    np.save(tmp_path / "x.npy", zarr.open_array(drawn)[:])
    y = svct("project", tmp_path / "x.npy", "--views", 6).path
    (tmp_path / "x.npy").unlink()
    assert "NMC alone decides" in svct("tune", y, *BRIEF, "--prior", gaussian_prior).stderr
    assert "Give --truth" in svct("tune", y, "--method", "tv", fails=True).stderr

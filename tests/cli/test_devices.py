"""The commands on a stand-in for a GPU, and the choice of a device."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
import zarr

from benchmarks import gpu
from svct_tools import load_prior
from svct_tools.jobs import hardware
from svct_tools.methods.registry import METHODS
from tests.stand_in_gpu import stand_in_gpu


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(3),
        lambda x: torch.ones(3)[x.long()],
        lambda x: x.normal_(generator=torch.Generator()),
        np.asarray,
    ],
)
def test_the_stand_in_refuses_what_cuda_does(mistake):
    with stand_in_gpu() as device:
        x = torch.ones(3, device=device)
        assert (x + torch.tensor(1))[[0, 1]].tolist() == [2, 2]
        with pytest.raises((RuntimeError, TypeError), match="the device"):
            mistake(x)


@pytest.fixture
def on_both(svct, tmp_path, monkeypatch):
    """Runs a command on the CPU and on the stand-in, in work folders of their own."""
    monkeypatch.setattr("svct_tools.priors.precision.network_dtype", lambda device: torch.float32)

    def run(*command):
        monkeypatch.setenv("SVCT_WORK", str(tmp_path / "cpu"))
        expected = svct(*command, "--device", "cpu")
        monkeypatch.setenv("SVCT_WORK", str(tmp_path / "device"))
        with stand_in_gpu():
            return expected, svct(*command, "--device", "meta")

    return run


def assert_same_stores(*runs):
    expected, found = (zarr.open_array(ran.path)[:] for ran in runs)
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("method", METHODS)
def test_each_method(on_both, sinograms, small_prior, gaussian_prior, method):
    prior = small_prior if method in ("moments", "dps") else gaussian_prior
    options = ("--method", method, "--prior", prior, "--steps", 2)
    if method == "mcg":  # In so few steps, its default weight magnifies every rounding.
        options += ("--weight", 1e-6)
    if method == "moments":  # Two steps magnify a rounding 10,000 times, and four do not.
        options += ("--steps", 4)
    if method == "smc":  # With sharp weights, rounding decides which particle survives.
        options += ("--sigma-y", 3)
    assert_same_stores(*on_both("reconstruct", sinograms, *options))


def test_a_cone_beam_with_uneven_noise(on_both, gaussian_prior):
    (cone,) = Path(__file__).parents[1].glob("fixtures/format3/cone-7*.zarr")
    assert_same_stores(*on_both("reconstruct", cone, "--method", "fbp"))
    assert_same_stores(*on_both("reconstruct", cone, "--steps", 2, "--prior", gaussian_prior))


def test_training(on_both, images):
    options = ("--width", 8, "--rank", 2, "--steps", 2, "--batch-size", 2)
    x = torch.rand(1, 16, 16, generator=torch.Generator().manual_seed(0))
    denoised = [load_prior(ran.path).denoise(x, 0.3) for ran in on_both("train", images, *options)]
    torch.testing.assert_close(*denoised, atol=0.01, rtol=0)


def test_drawing_projecting_tuning_and_scoring(on_both, svct, small_prior):
    assert_same_stores(*(drawn := on_both("prior-sample", small_prior, "-n", 2, "--steps", 2)))
    fan = ("--views", 4, "--source-to-axis", 40, "--photons", 1000)
    assert_same_stores(*(y := on_both("project", drawn[0].path, *fan)))
    assert_same_stores(*(x := on_both("reconstruct", y[0].path, "--steps", 2, "--samples", 2)))
    scores = on_both("metrics", x[0].path, "--features", "none", "--json")
    tuned = on_both("tune", y[0].path, "--method", "dps", "--steps", 2, "--refinements", 0, "-n", 1)
    for texts in ([ran.stdout for ran in scores], [ran.path.read_text() for ran in tuned]):
        expected, found = (json.loads(text)["nmc"] for text in texts)
        assert found == pytest.approx(expected, rel=0.01)


def test_the_gpu_check_passes_on_the_stand_in(small_prior, drawn):
    truths = torch.from_numpy(zarr.open_array(drawn)[:2])
    with stand_in_gpu() as device:
        *ours, radon = gpu.projector_rows(truths, device)
        ours.append(gpu.method_row("dps", small_prior, truths, device, steps=2))
    assert {row[-1] for row in ours} == {"met"} and radon[-1].startswith("not run")


def test_a_gpu_that_cannot_be_used_is_not_silently_a_cpu(monkeypatch, capsys):
    monkeypatch.setattr(
        torch.cuda, "is_available", lambda: warnings.warn("Old driver", stacklevel=1)
    )
    assert hardware._default_device.__wrapped__() == "cpu"
    assert "cannot use the GPU. Old driver" in capsys.readouterr().err


def test_a_device_that_is_asked_for_is_required(svct, small_prior, monkeypatch):
    monkeypatch.setenv("SVCT_DEVICE", "cuda:99")
    assert "Cannot use --device cuda:99" in svct("prior-sample", small_prior, fails=True).stderr

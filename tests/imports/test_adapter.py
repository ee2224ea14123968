import sys
from dataclasses import replace
from importlib.metadata import EntryPoint

import numpy as np
import pytest
import torch
import zarr
from torch import nn

from svct_tools import Adapter, SvctError, load_prior
from svct_tools.priors.adapters.schedule import named_alphas
from svct_tools.priors.dct import idct

MEAN, DEVIATION = 0.4, 0.1
IMAGES = MEAN + DEVIATION * torch.randn(4, 8, 8, generator=torch.Generator().manual_seed(0))


def wiener(x, sigma):
    return MEAN + DEVIATION**2 / (DEVIATION**2 + sigma**2) * (x - MEAN)


class Ideal(nn.Module):
    """What training would reach on independent Gaussian pixels, mapped to −1 to 1."""

    def __init__(self, predicts="sample", alphas=None, mean=MEAN):
        super().__init__()
        self.predicts, self.alphas = predicts, alphas
        self.mean = self.tied = nn.Parameter(torch.tensor(2 * mean - 1.0))

    def forward(self, x, t):
        if self.alphas is None:
            a, s = 1, float(t[0])
        else:
            alpha = float(self.alphas[round(float(t[0]))])
            a, s = alpha**0.5, (1 - alpha) ** 0.5
        score = (a * self.mean - x) / ((a * 2 * DEVIATION) ** 2 + s**2)
        noise = -s * score
        sample = (x - s * noise) / a
        v = (a * noise - s * sample) / (a**2 + s**2) ** 0.5
        return {"score": score, "epsilon": noise, "sample": sample, "v": v}[self.predicts]


def ideal(network=None, **reading):
    usual = {"predicts": "sample", "noise_range": (0.02, 20), "value_range": (-1, 1)}
    return Adapter(network or Ideal(), 8, **(usual | reading))


@pytest.mark.parametrize("schedule", ["sigma", "cosine"])
@pytest.mark.parametrize("predicts", ["sample", "epsilon", "v", "score"])
def test_each_prediction_gives_the_posterior_mean(predicts, schedule):
    alphas = named_alphas("cosine")
    sigma, x = (1 / float(alphas[200]) - 1) ** 0.5 / 2, torch.rand(2, 8, 8)
    if schedule == "sigma":
        adapter = ideal(Ideal(predicts), predicts=predicts)
    else:
        network = Ideal(predicts, alphas)
        adapter = ideal(network, predicts=predicts, schedule=schedule, noise_range=None)
    torch.testing.assert_close(adapter.prior(IMAGES).denoise(x, sigma), wiener(x, sigma))


def test_the_network_is_asked_only_where_it_was_trained():
    # σ is 0, ½, 2 and infinite, in the network's units.
    adapter = ideal(Calls(lambda x: x / 2), schedule=[1, 0.8, 0.2, 0], noise_range=None)
    prior, x = adapter.prior(IMAGES), torch.rand(1, 8, 8)
    adapter.network.levels.clear()
    results = [prior.denoise(x, sigma) for sigma in (1348, 1, 0.5, 0.25, 0.2499, 1e-6)]
    assert adapter.network.levels == pytest.approx([2, 1.5, 1, 1, 1])
    torch.testing.assert_close(results[0], idct(prior.gaussian.mean[None]), atol=1e-3, rtol=0)
    torch.testing.assert_close(results[4], results[3], atol=1e-3, rtol=0)
    torch.testing.assert_close(results[5], x)


def test_the_size_may_be_a_numpy_integer():
    assert replace(ideal(), size=np.int64(8)).prior(IMAGES).size == 8


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.levels = function, []

    def forward(self, x, t):
        self.levels.append(float(t[0]))
        return self.function(x)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"predicts": "noise"}, "one of sample"),
        ({"noise_range": None}, "trained on"),
        ({"schedule": torch.linspace(1e-4, 0.02, 9), "noise_range": None}, "not β itself"),
        ({"network": Calls(lambda x: x @ torch.eye(3))}, "fails on grey images"),
        ({"network": Calls(lambda x: x.repeat(1, 3, 1, 1))}, r"with \(2, 3, 8, 8\)"),
        ({"network": Calls(torch.log)}, "NaN"),
        ({"network": Calls(torch.detach), "predicts": "epsilon"}, "no gradient"),
        ({"network": Calls(lambda x: x - x.mean(0))}, "rest of the batch"),
    ],
)
def test_refuses_with_the_reason(arguments, reason):
    with pytest.raises(SvctError, match=reason):
        ideal(**arguments).prior(IMAGES)


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Registers a function as the adapter `mine`, and gives a checkpoint for it."""
    entry = EntryPoint("mine", "my_prior:adapter", "svct.priors")
    monkeypatch.setattr(
        "importlib.metadata.entry_points", lambda group: [entry] if group == entry.group else []
    )
    (tmp_path / "my_prior.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mean.txt").write_text(str(MEAN))

    def register(function=lambda path: ideal(Ideal(mean=float(path.read_text()) if path else 0))):
        __import__("my_prior").adapter = function
        return tmp_path / "mean.txt"

    yield register
    del sys.modules["my_prior"]


def test_a_plugin_becomes_a_prior_like_any_other(svct, plugin, tmp_path, monkeypatch):
    command = ("import-prior", plugin(), "--adapter", "mine", "--draws", 16, "--rank", 0)
    made = svct(*command, "-o", tmp_path / "mine.safetensors").path
    prior, x = load_prior(made), torch.rand(1, 8, 8)
    torch.testing.assert_close(prior.denoise(x, 0.1), wiener(x, 0.1))
    # The fit comes from 1,024 drawn pixels: standard errors of 0.003 and 4.4%.
    assert idct(prior.gaussian.mean).mean() == pytest.approx(MEAN, abs=0.012)
    assert prior.gaussian.spectrum.mean() == pytest.approx(DEVIATION**2, rel=0.18)

    drawn = svct("prior-sample", made, "-n", 4, "--sampler", "ancestral", "--steps", 20).path
    assert zarr.open_array(drawn)[:].mean() == pytest.approx(MEAN, abs=0.025)

    with monkeypatch.context() as without:
        without.setitem(sys.modules, "svct_tools.priors.files", None)
        assert svct(*command, "-o", made).path == made
    (tmp_path / "my_prior.py").write_text("# corrected")
    assert "different recipe" in svct(*command, "-o", made, fails=True).stderr


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda path: Ideal(), "returned a Ideal"),
        (lambda path: path.read_text() and 1 / 0, "failed on .*division by zero"),
        (lambda path: ideal(Calls(torch.sin if path else torch.cos)), "another network"),
        (lambda path: ideal(Ideal(mean=9)), "draws values from"),
    ],
)
def test_refuses_a_wrong_plugin(imported, plugin, function, reason):
    with pytest.raises(SvctError, match=reason):
        imported(plugin(function), None, "mine")


def test_images_that_do_not_suit_the_network(imported, plugin, tmp_path, capsys):
    np.save(tmp_path / "right.npy", IMAGES)
    np.save(tmp_path / "large.npy", IMAGES.repeat(1, 2, 2))
    imported(plugin(), tmp_path / "right.npy", "mine")
    assert "warning" not in capsys.readouterr().err
    imported(plugin(), tmp_path / "right.npy", "mine", value_range=(0.0, 1.0))
    assert "Check --value-range" in capsys.readouterr().err
    with pytest.raises(SvctError, match="svct import --size 8"):
        imported(plugin(), tmp_path / "large.npy", "mine")

import itertools
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
import zarr
from safetensors.torch import load_file

from svct_tools.jobs.train import run as training_run
from svct_tools.priors.card import read_card
from svct_tools.priors.files import load_prior, section
from svct_tools.priors.trainer import Trainer

NARROW = ("--width", 4, "--rank", 4, "--batch-size", 2)


@pytest.fixture(autouse=True)
def brief_evaluation(monkeypatch):
    monkeypatch.setattr("svct_tools.priors.trainer.EVALUATION_BATCHES", 1)


def interrupted_at(step):
    real = Trainer.step

    def interrupt(self, progress):
        if self.steps == step:
            raise KeyboardInterrupt
        return real(self, progress)

    return mock.patch.object(Trainer, "step", interrupt)


@pytest.mark.parametrize("arch", ["small", "ncsnpp", "gaussian", "mixture"])
def test_each_architecture_makes_a_prior_that_samples(svct, images, work, arch):
    path = svct("train", images, "--arch", arch, *NARROW, "--steps", 2, "--components", 2).path
    assert list(work.glob("[!.]*")) == [path] and read_card(path)["arch"] == arch
    samples = zarr.open_array(svct("prior-sample", "-n", 2, "--steps", 2, stdin=path).path)[:]
    assert samples.shape == (2, 16, 16) and np.isfinite(samples).all()


def test_the_card_describes_the_prior(images, small_prior):
    card = read_card(small_prior)
    described = {"format": 2, "arch": "small", "size": 16, "width": 8, "value_range": [0, 1]}
    assert card.items() >= described.items()
    assert card["training_data"] == {
        "id": zarr.open_array(images).attrs["id"],
        "images": 42,
        "groups": 7,
        "held_out_groups": [4],
    }
    assert card["training"]["steps"] == 3 and card["training"]["held_out_loss"] > 0
    assert card["credits"] == ["Synthetic images: svct phantoms ellipses"]
    assert [line.split()[1] for line in card["history"]] == ["phantoms", "train"]


def test_a_held_out_patient_shapes_nothing_but_its_loss(svct, images, tmp_path):
    values, priors = zarr.open_array(images)[:], []
    for gain in (1, 0.5):
        for patient, slices in enumerate(np.split(values, 3)):
            np.save(tmp_path / f"{patient}.npy", slices * (gain if patient == 1 else 1))
        imported = svct("import", *sorted(tmp_path.glob("*.npy")), "--size", 16, "--window", "0:1")
        priors.append(svct("train", imported.path, *NARROW, "--steps", 2).path)
    torch.testing.assert_close(*map(load_file, priors), rtol=0, atol=0)
    first, second = map(read_card, priors)
    assert first["training_data"]["held_out_groups"] == [1]
    assert first["training"]["held_out_loss"] != second["training"]["held_out_loss"]


@pytest.mark.parametrize("arch", ["small", "ncsnpp"])
def test_an_interrupted_run_resumes_bit_for_bit(svct, images, tmp_path, arch):
    command = ["train", images, "--arch", arch, *NARROW, "--steps", 4, "--checkpoint-every", 0]
    path = tmp_path / "resumed" / "prior.safetensors"
    with interrupted_at(2):
        assert svct(*command, "-o", path, status=130).stdout == ""
    assert "different recipe" in svct(*command, "--seed", 1, "-o", path, fails=True).stderr
    assert "Resuming from step 2" in svct(*command, "-o", path).stderr
    assert path.read_bytes() == svct(*command).path.read_bytes()
    assert list(path.parent.glob("[!.]*")) == [path]


def test_minutes_count_training_time_across_an_interruption(svct, images, monkeypatch):
    clock, real = SimpleNamespace(now=0.0), Trainer.step

    def ten_seconds(self, progress):
        clock.now += 10
        return real(self, progress)

    monkeypatch.setattr(training_run, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(Trainer, "step", ten_seconds)
    command = ["train", images, *NARROW, "--minutes", 1, "--checkpoint-every", 20]
    with interrupted_at(5):
        svct(*command, status=130)
    clock.now += 3600
    resumed = svct(*command)
    assert "Resuming from step 4" in resumed.stderr
    assert read_card(resumed.path)["training"]["steps"] == 6


def test_a_short_run_saves_an_average_that_has_warmed_up(svct, images):
    weights, real = [], Trainer.step

    def flat(tensors):
        return torch.cat([tensors[name].flatten().float() for name in sorted(tensors)])

    def recorded(self, progress):
        weights.append(flat(self.prior.network.state_dict()))
        return real(self, progress)

    with mock.patch.object(Trainer, "step", recorded):
        saved = flat(
            section(load_file(svct("train", images, *NARROW, "--steps", 10).path), "network.")
        )
    assert saved.dist(weights[-1]) < 0.2 * saved.dist(weights[0])


def test_from_starts_at_a_priors_weights_and_keeps_its_credits(svct, images, small_prior, tmp_path):
    np.save(tmp_path / "larger.npy", np.kron(zarr.open_array(images)[:8], np.ones((2, 2))))
    command = ["train", tmp_path / "larger.npy", "--steps", 1, "--batch-size", 2]
    adapted = svct(*command, "--from", small_prior).path
    fresh = svct(*command, "--width", 8, "--seed", 1).path
    start, near, far = (load_file(p)["network.stem.weight"] for p in (small_prior, adapted, fresh))
    assert near.dist(start) < 0.01 * far.dist(start)
    before, card = read_card(small_prior), read_card(adapted)
    assert (card["size"], card["width"], card["rank"]) == (32, 8, before["rank"])
    assert card["credits"] == before["credits"] and card["history"][:-1] == before["history"]


def test_from_refuses_what_it_cannot_start_from(svct, images, small_prior, gaussian_prior):
    assert "needs a network" in svct("train", images, "--from", gaussian_prior, fails=True).stderr
    other = svct("train", images, "--from", small_prior, "--width", 16, fails=True)
    assert "has --width 8" in other.stderr


def test_the_gaussian_fit_denoises(images, gaussian_prior):
    clean = torch.from_numpy(zarr.open_array(images)[:])
    noisy = clean + 0.3 * torch.randn(clean.shape, generator=torch.Generator().manual_seed(0))
    error = (load_prior(gaussian_prior).denoise(noisy, 0.3) - clean).square().mean()
    assert error < min(0.3**2, clean.var(0).mean()) / 2


def test_options_that_do_not_apply_leave_the_recipe_alone(svct, images):
    command = ["train", images, "--arch", "gaussian", "--rank", 2, "--no-augment"]
    unused = {"--steps": 5, "--width": 8, "--rotation": 90, "--components": 3}
    assert svct(*command).path == svct(*command, *itertools.chain(*unused.items())).path


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (np.full((4, 8, 8), 255), [], "--window"),
        (np.ones((4, 8, 12)), [], "square"),
        (np.ones((4, 4, 4)), [], "8 to 512"),
        (np.ones((8, 8)), [], "one image"),
        (np.ones((4, 8, 8)), ["--minutes", "inf"], "finite"),
    ],
)
def test_unusable_input_is_refused(svct, tmp_path, values, options, expected):
    np.save(tmp_path / "x.npy", values)
    assert expected in svct("train", tmp_path / "x.npy", *options, fails=True).stderr

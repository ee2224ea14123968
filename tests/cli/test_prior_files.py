"""Priors and caches that are damaged, contested or easy to mistake."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import zarr

from svct_tools.data.arrays import open_array
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.metrics.features import Features
from svct_tools.jobs.train.checkpoint import Checkpoint
from svct_tools.priors.card import read_card
from svct_tools.priors.trainer import Trainer
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format1"
GAUSSIAN = ("--arch", "gaussian", "--rank", 2, "--no-augment")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_prior_named_as_a_shipped_one_is_itself_in_a_pipe(svct, images):
    printed = svct("train", images, *GAUSSIAN, "-o", "./jet").stdout
    assert zarr.open_array(svct("prior-sample", "-n", 1, stdin=printed).path).shape == (1, 16, 16)


@pytest.mark.parametrize("ending", [b"\0" * 64, b"\xff" * 64, b""])
def test_a_damaged_prior_is_refused_and_trained_again_once_it_is_deleted(svct, images, ending):
    command = ("train", images, *GAUSSIAN, "-o", "p.safetensors")
    whole = svct(*command).path.read_bytes()
    Path("p.safetensors").write_bytes(whole[:-64] + ending)
    assert "damaged" in svct("prior-sample", "p.safetensors", fails=True).stderr
    assert "edited or damaged" in svct(*command, fails=True).stderr
    Path("p.safetensors").unlink()
    assert svct(*command).path.read_bytes() == whole


def test_nan_is_refused_in_a_prior_without_a_checksum(svct):
    whole = (FORMAT_1 / "gaussian.safetensors").read_bytes()
    Path("p.safetensors").write_bytes(whole[:-64] + b"\xff" * 64)
    assert "NaN" in svct("prior-sample", "p.safetensors", fails=True).stderr


def test_what_a_replaced_shipped_prior_drew_still_serves(svct, images, monkeypatch):
    shipped = Path("shipped").resolve()
    for module in ("priors.card", "data.priors"):
        monkeypatch.setattr(f"svct_tools.{module}.SHIPPED", shipped)
    shipped.mkdir()
    shutil.copy(svct("train", images, *GAUSSIAN).path, shipped / "lung.safetensors")
    y = svct("project", svct("prior-sample", "lung", "-n", 2).path, "--views", 3).path
    result = svct("reconstruct", y, "--method", "exact").path
    shutil.copy(svct("train", images, *GAUSSIAN, "--seed", 1).path, shipped / "lung.safetensors")
    assert "psnr" in svct("metrics", result, "--features", "none", "--json").stdout
    assert np.load(svct("export", result, "-o", "x.npy").path).shape == (2, 1, 16, 16)
    assert (
        "lung, which has changed" in svct("reconstruct", y, "--method", "exact", fails=True).stderr
    )
    assert svct("reconstruct", y, "--method", "exact", "--prior", "lung").path != result


def test_force_refuses_what_a_prior_descends_from_and_a_prior_that_is_an_ancestor(svct, images):
    truth = shutil.copytree(images, "img.zarr")
    first = svct("train", truth, *GAUSSIAN, "-o", "p.safetensors").path
    second = svct("train", svct("prior-sample", first, "-n", 4).path, *GAUSSIAN).path
    drawn = svct("prior-sample", second, "-n", 4).path
    measured = svct("project", truth, "--views", 3).path
    for command in [
        ("train", drawn, *GAUSSIAN, "-o", first),
        ("project", drawn, "--views", 3, "-o", truth),
        ("reconstruct", measured, "--method", "fbp", "-o", truth),
    ]:
        assert "input was made from" in svct(*command, "--force", fails=True).stderr


@pytest.mark.parametrize("force", [(), ("--force",)])
def test_of_two_runs_with_one_output_the_later_keeps_its_prior_aside(
    svct, images, monkeypatch, force
):
    monkeypatch.setattr("svct_tools.priors.trainer.EVALUATION_BATCHES", 1)
    command = ["train", images, "--width", 4, "--rank", 2, "--batch-size", 2, "--steps", 2]
    command += ["--no-augment", "--checkpoint-every", 0, "-o", "p.safetensors", *force]
    step = Trainer.step

    def other_run_first(self, progress):
        monkeypatch.setattr(Trainer, "step", step)
        svct(*command, "--seed", 1)
        return step(self, progress)

    monkeypatch.setattr(Trainer, "step", other_run_first)
    said = svct(*command, fails=True).stderr
    assert "--seed was 1 and is now 0" in said
    paths = [Path(said.rpartition("kept in ")[2].strip()[:-1]), Path("p.safetensors").resolve()]
    assert [read_card(path)["recipe"]["options"]["seed"] for path in paths] == [0, 1]
    assert set(Path.cwd().glob("[!.]*")) == set(paths)


def test_two_unfinished_runs_with_one_output_each_keep_their_checkpoint():
    def checkpoint(seed):
        return Checkpoint(Path("p.safetensors"), Recipe("train", {"seed": seed}), Output())

    runs = [checkpoint(0), checkpoint(1)]
    for step in (1, 2):
        for seed, run in enumerate(runs):
            run.save({"state": torch.tensor([seed, step])})
    assert [checkpoint(seed).load()["state"].tolist() for seed in (0, 1)] == [[0, 2], [1, 2]]
    runs[1].remove()
    assert [path.name for path in Path().glob("[!.]*")] == ["p.safetensors.checkpoint"]


@pytest.mark.parametrize("name", ["c.0.0", "zarr.json"])
def test_a_damaged_feature_cache_gives_advice_that_works(images, name):
    array = open_array(Path(shutil.copytree(images, "x.zarr")), "images")
    features = Features("dinov2", None, Hardware("cpu"))
    features._loaded = lambda batch: batch.new_ones(len(batch), features.extractor.dimension)
    cache = features.extract(array).path
    (cache / name).write_bytes(b"?" + (cache / name).read_bytes()[1:])
    with pytest.raises(SvctError, match=f"{cache.name} is a damaged cache of features. Delete it"):
        features.of(array)
    shutil.rmtree(cache)
    assert np.all(features.of(array).numpy() == 1)

"""Files that an earlier release wrote must open in every later one."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from svct_tools.data.arrays import follow
from svct_tools.data.priors import choose_prior
from svct_tools.errors import SvctError
from svct_tools.priors.card import read_card
from svct_tools.priors.files import load_prior
from svct_tools.store.migrations import upgraded
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "format1"


@pytest.fixture(scope="module")
def expected():
    with np.load(FOLDER / "expected.npz") as file:
        return dict(file)


@pytest.mark.parametrize("kind", ["images", "sinograms", "reconstructions", "noise", "features"])
def test_a_store_opens_whole(expected, kind):
    store = Store(FOLDER / f"{kind}.zarr")
    store.require_complete()
    assert store.kind == kind
    np.testing.assert_array_equal(store.read(0, len(store)), expected[kind])


@pytest.mark.parametrize("arch", ["gaussian", "mixture", "small", "ncsnpp"])
def test_a_prior_denoises_as_recorded(expected, arch):
    prior, noisy = load_prior(FOLDER / f"{arch}.safetensors"), torch.from_numpy(expected["noisy"])
    denoised = [prior.denoise(noisy, sigma) for sigma in (0.05, 0.2, 1.0)]
    # `small` runs in bfloat16 where the hardware has it.
    np.testing.assert_allclose(denoised, expected[arch], atol=0.01 if arch == "small" else 2e-4)


def test_links_lead_within_the_folder():
    store = Store(FOLDER / "reconstructions.zarr")
    for role in ("images", "sinograms"):
        assert follow(store, role, "").path == FOLDER / f"{role}.zarr"
    assert choose_prior(None, store).path == FOLDER / "gaussian.safetensors"


def test_a_prior_with_no_checksum_is_finished_but_never_replaced(tmp_path):
    path = Path(shutil.copy(FOLDER / "small.safetensors", tmp_path))
    recipe = Recipe(**read_card(path)["recipe"])
    assert Output().claim(path, recipe, "prior").held
    with pytest.raises(SvctError, match="no proof"):
        Output(force=True).claim(path, Recipe("train", {}), "prior")


def test_a_stored_weight_with_no_rule_was_for_the_literal_rule():
    def options(format_number):
        recipe = {"options": {"method": "dps", "weight": 1.0}}
        return upgraded({"svct_format": format_number, "recipe": recipe})["recipe"]["options"]

    assert options(1)["set"] == {"rule": "literal"} and "set" not in options(4)


def test_an_imported_prior_denoises_as_recorded():
    folder = FOLDER.with_name("imported")
    with np.load(folder / "expected.npz") as kept:
        prior = load_prior(folder / "score_sde.safetensors")
        denoised = prior.denoise(torch.from_numpy(kept["noisy"]), 0.5)
        np.testing.assert_allclose(denoised, kept["denoised"], atol=2e-4)

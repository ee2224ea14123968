import json
import math
from dataclasses import replace
from itertools import product

import pytest

from svct_tools import SvctError, sample_posterior
from svct_tools.methods.registry import METHODS
from svct_tools.methods.rules import RULES
from svct_tools.methods.settings import Settings
from svct_tools.priors.card import SHIPPED
from svct_tools.store.fingerprint import fingerprint


def default(method, views, prior=None, **options):
    return Settings(method, **options).resolved(views, prior).options["weight"]


def stored_weights(prior):
    lines = (SHIPPED / f"{prior}-weights.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("prior", ["ct", "jet"])
def test_the_stored_weights_were_tuned_with_the_shipped_prior(prior):
    tuned_with = {record["prior"] for record in stored_weights(prior)}
    assert tuned_with == {fingerprint([SHIPPED / f"{prior}.safetensors"])}


@pytest.mark.parametrize("prior", ["ct", "jet"])
def test_the_stored_weights_are_the_defaults_of_their_prior_in_every_cell(prior):
    stored = stored_weights(prior)
    usual = {(m, p) for m in ("mcg", "dps") for p in (1, 3, 6, 12, 18, 30, 90, 180)}
    usual = {(m, METHODS[m].options["rule"].default, p) for m, p in usual}
    others = set(product(("mcg", "dps"), RULES, (6, 18)))
    others |= set(product(("dds", "daps", "pnpdm") * (prior == "ct"), [None], (3, 6, 18, 90)))
    assert {(r["method"], r["set"].get("rule"), r["views"]) for r in stored} == usual | others
    for record in stored:
        found = Settings(record["method"], options=record["set"]).resolved(record["views"], prior)
        assert found.options[record["option"]] == record["weight"]
        assert record["psnr"] >= max(filter(None, record["trial_psnr"])) - 1


def test_the_default_follows_the_number_of_views():
    low, high = sorted([default("mcg", 3), default("mcg", 6)])
    assert low < default("mcg", 4) < high
    assert default("mcg", 1000) == default("mcg", 180)


def test_longer_steps_get_a_lower_default():
    assert default("mcg", 6, steps=25) < default("mcg", 6) < default("mcg", 6, steps=400)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings("moments", options={"weight": 1}), "has no weight"),
        (Settings("dps", options={"weight": math.nan}), "finite"),
        (Settings("dps", options={"particles": 4}), "for --method smc"),
        (Settings("smc", options={"particles": "2.5"}), "whole number from 1"),
        (Settings("pig", options={"rule": "mine"}), "one of literal, authors, bounded"),
        (Settings("daps", options={"width": 1e300}), "to 1e.09"),
        (Settings(steps=-1), "1 or more"),
        (Settings("smc", steps=1), "2 or more"),
        (Settings("magic"), "Choose from fbp, tv"),
    ],
)
def test_options_that_do_not_apply_are_refused(settings, message):
    with pytest.raises(SvctError, match=message):
        settings.resolved(6)


def test_a_weight_is_for_the_rule_in_force():
    recipe = Settings("dps", options={"weight": 3}).resolved(6).as_recipe()
    assert (recipe["weight"], recipe["set"]) == (
        3,
        {"rule": METHODS["dps"].options["rule"].default},
    )


def test_sample_posterior_never_returns_nan(gaussian, problem):
    _, measurement = problem(gaussian, 4)
    with pytest.raises(SvctError, match="1 of 1 samples diverged"):
        sample_posterior(gaussian, measurement, lambda *_: lambda x, sigma: x / 0, steps=2)
    with pytest.raises(SvctError, match="y has NaN"):
        sample_posterior(gaussian, replace(measurement, y=measurement.y / 0))

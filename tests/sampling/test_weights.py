import json
import math

import pytest

from svct_tools import SvctError
from svct_tools.methods.search import best_weight, search_weight
from svct_tools.methods.settings import Settings
from svct_tools.priors.card import SHIPPED
from svct_tools.store.recipe import fingerprint


def default(method, views, prior=None, **options):
    return Settings(method, **options).resolved(views, prior).weight


@pytest.mark.parametrize("prior", ["ct", "jet"])
def test_the_stored_weights_are_the_defaults_of_their_prior_in_every_cell(prior):
    lines = (SHIPPED / f"{prior}-weights.jsonl").read_text().splitlines()
    stored = [json.loads(line) for line in lines]
    assert {record["prior"] for record in stored} == {
        fingerprint([SHIPPED / f"{prior}.safetensors"])
    }
    cells = {(method, p) for method in ("mcg", "dps") for p in (1, 3, 6, 12, 18, 30, 90, 180)}
    assert {(record["method"], record["views"]) for record in stored} == cells
    for record in stored:
        assert default(record["method"], record["views"], prior) == record["weight"]


def test_the_default_follows_the_number_of_views():
    low, high = sorted([default("mcg", 3), default("mcg", 6)])
    assert low < default("mcg", 4) < high
    assert default("mcg", 1000) == default("mcg", 180)


def test_longer_steps_get_a_lower_default():
    assert default("mcg", 6, steps=25) < default("mcg", 6) < default("mcg", 6, steps=400)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings("moments", weight=1), "has no weight"),
        (Settings("dps", weight=math.nan), "finite"),
        (Settings("dps", particles=4), "for --method smc"),
        (Settings("smc", particles=-1), "1 or more"),
        (Settings(steps=-1), "1 or more"),
        (Settings("smc", steps=1), "2 or more"),
        (Settings("magic"), "Choose from fbp, tv"),
    ],
)
def test_options_that_do_not_apply_are_refused(settings, message):
    with pytest.raises(SvctError, match=message):
        settings.resolved(6)


@pytest.mark.parametrize("guess", [0.1, 40, 5000])
def test_search_finds_where_nmc_is_one(guess):
    assert best_weight(search_weight(lambda w: 50 / w, guess, 10)) == pytest.approx(50, rel=0.03)


def test_search_settles_for_the_lowest_nmc_and_backs_away_from_divergence():
    def nmc(weight):
        return math.nan if weight > 100 else 3 + math.log(weight / 7) ** 2

    assert nmc(best_weight(search_weight(nmc, 2000, 10))) == pytest.approx(3, rel=0.06)


def test_a_tie_goes_to_the_lower_weight():
    assert best_weight({1: 20, 3: 10.5, 10: 10, 30: 11}) == 3
    assert best_weight({1: 1.05, 3: 1.0, 10: 0.9}) == 3


@pytest.mark.parametrize("guess", [30, 600, 1500, 5000, 20_000])
def test_the_search_takes_the_first_crossing_of_1(guess):
    def nmc(weight):
        """Through 1 at a weight of 1,000, and up through it again at 9,000."""
        return max((1000 / weight) ** 0.5, (weight / 9000) ** 0.5)

    assert best_weight(search_weight(nmc, guess, 2)) == pytest.approx(1000, rel=0.05)

import math

import pytest

from svct_tools.methods.search import Trial, best_value, search


def found(trial_at, guess, refinements=10, aim="nmc"):
    return best_value(search(trial_at, guess, refinements, aim), aim)


def hill(weight, top):
    """A PSNR that falls by 1 dB at a factor of e from its top."""
    return 30 - math.log(weight / top) ** 2


@pytest.mark.parametrize("guess", [0.1, 40, 5000])
@pytest.mark.parametrize("with_truths", [False, True])
def test_it_finds_where_nmc_is_one(guess, with_truths):
    def trial(weight):
        return Trial(50 / weight, hill(weight, 70) if with_truths else None)

    assert found(trial, guess) == pytest.approx(50, rel=0.03)


@pytest.mark.parametrize("guess", [1, 30, 1000])
def test_a_ruined_image_is_passed_over_though_its_nmc_is_one(guess):
    chosen = found(lambda weight: Trial((1000 / weight) ** 0.2, hill(weight, 10)), guess)
    assert chosen == pytest.approx(10 * math.e, rel=0.1)


def test_it_settles_for_the_lowest_nmc_and_backs_away_from_divergence():
    def trial(weight):
        return Trial(math.inf if weight > 100 else 3 + math.log(weight / 7) ** 2)

    assert trial(found(trial, 2000)).nmc == pytest.approx(3, rel=0.06)


def test_a_tie_goes_to_the_better_image_or_else_the_lower_weight():
    assert best_value({1: Trial(1.01, 25), 3: Trial(0.995, 25.5), 9: Trial(0.8, 25.9)}) == 3
    assert best_value({1: Trial(20), 3: Trial(10.1), 10: Trial(10), 30: Trial(11)}) == 3


@pytest.mark.parametrize("guess", [30, 600, 1500, 5000])
def test_without_truths_it_takes_the_first_crossing_of_1(guess):
    def trial(weight):
        """Through 1 at a weight of 1,000, and up through it again at 9,000."""
        return Trial(max((1000 / weight) ** 0.5, (weight / 9000) ** 0.5))

    assert found(trial, guess, 2) == pytest.approx(1000, rel=0.05)


def test_a_steep_fall_to_a_level_below_1_is_still_narrowed():
    def trial(weight):
        return Trial(0.65 + (0.5 / weight) ** 10, 20 + 0.1 * math.log(min(weight, 1)))

    assert trial(found(trial, 0.4, 2)).nmc == pytest.approx(1, abs=0.1)


def test_a_classical_method_gets_its_best_psnr():
    chosen = found(lambda weight: Trial(weight, hill(weight, 20)), 1, 4, "psnr")
    assert chosen == pytest.approx(20, rel=0.15)

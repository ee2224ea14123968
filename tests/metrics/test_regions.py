import numpy as np
import pytest
from scipy import stats

from svct_tools.metrics.prediction import predict
from svct_tools.metrics.regions import thicknesses

TRIALS = 4000


@pytest.mark.parametrize("count", [2, 4, 16])
def test_the_interval_holds_one_more_draw_nine_times_in_ten(count):
    draws = np.random.default_rng(count).normal(5, 3, (TRIALS, count + 1))
    found = [(predict(row[1:]), row[0]) for row in draws]
    tolerance = 3.5 * np.sqrt(0.9 * 0.1 / TRIALS)
    assert np.mean([p.holds(truth) for p, truth in found]) == pytest.approx(0.9, abs=tolerance)
    as_if_many = [abs(truth - p.value) < stats.norm.ppf(0.95) * p.sd for p, truth in found]
    assert np.mean(as_if_many) < 0.9 - tolerance


def test_equal_values_hold_their_own_truth():
    assert predict(np.full(7, 0.1)) == (0.1, 0, 0.1, 0.1)


def test_one_sample_has_no_interval():
    assert predict(np.array([2.0])) == (2, None, None, None)
    assert predict(np.array([])).holds(1.0) is None


@pytest.mark.parametrize(
    ("positions", "expected"),
    [([7], [1]), ([0, 4, 8], [4, 4, 4]), ([6, 0, 2], [4, 2, 3]), ([0, 0, 2], [1, 1, 2])],
)
def test_a_slice_reaches_halfway_to_its_neighbours(positions, expected):
    assert thicknesses(positions).tolist() == expected

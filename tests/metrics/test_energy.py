import pytest
import torch
from scipy import stats

from svct_tools.metrics.energy import energy_distance


def test_it_is_unbiased_even_with_shared_random_numbers():
    """For normal pixels, E|x − z| is √(2/π) times the deviation of x − z."""
    draws = torch.randn(600, 3, 1, 1, generator=torch.Generator().manual_seed(0))
    values = [energy_distance(z / 4, z) for z in draws]
    expected = (2 / torch.pi) ** 0.5 * (2 * (1 + 1 / 16) ** 0.5 - 2**0.5 * (1 + 1 / 4))
    assert sum(values) / len(values) == pytest.approx(expected, abs=3 * stats.sem(values))
    assert stats.sem(values) < expected / 10


def test_diverged_samples_are_left_out():
    x, z = torch.randn(2, 3, 4, 4, generator=torch.Generator().manual_seed(0))
    x[2] = torch.nan
    assert energy_distance(x, z) == pytest.approx(energy_distance(x[:2], z))
    x[1] = torch.nan
    assert energy_distance(x, z) is None

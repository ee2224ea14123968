"""The noise of a volume, against its closed form and SciPy's transform."""

import numpy as np
import pytest
import torch
from scipy.fft import dctn
from scipy.stats import kstest

from svct_tools import Geometry, Projector
from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.mixture import GaussianPrior
from svct_tools.sampling.exact import Posterior
from svct_tools.sampling.noise import Noise
from svct_tools.sampling.volume import Place, Shares, VolumeNoise

CPU, SIZE, DRAWS = torch.device("cpu"), 12, 500
FREQUENCIES = np.pi / SIZE * np.hypot(*np.mgrid[:SIZE, :SIZE])


def volume(depths, samples=1, shares=None):
    places = [Place((sample,), depth) for depth in depths for sample in range(samples)]
    labels = [(*place.volume, str(place.depth)) for place in places]
    return VolumeNoise(labels, CPU, places, SIZE, shares)


def misfit(noise, distance):
    """The rms miss of two slices' correlation at each frequency, in standard errors or fewer."""
    a, b = dctn(noise.normal(DRAWS, SIZE, SIZE).numpy(), axes=(2, 3), norm="ortho")
    u = FREQUENCIES * distance
    misses = ((a - b) ** 2 / 2).mean(0) - (1 - (1 + u) * np.exp(-u))
    return np.sqrt(np.mean(misses.ravel()[1:] ** 2) * DRAWS / 2)


@pytest.mark.parametrize("first, distance", [(0, 0.4), (3.3, 1), (4000, 0.5), (7, 5)])
def test_slices_correlate_by_frequency_and_distance(first, distance):
    assert misfit(volume([first, first + distance]), distance) < 1.3
    assert misfit(volume([first, first + distance / 2]), distance) > 1.3
    assert misfit(Noise([(0,), (1,)], CPU), distance) > 1.3


@pytest.mark.parametrize("depth", [0, 0.37, 5000])
def test_each_slice_is_white_and_standard(depth):
    values = volume([depth]).normal(DRAWS, SIZE, SIZE)[0].flatten(1).numpy()
    assert kstest(values.ravel(), "norm").pvalue > 1e-3
    products = (values.T @ values / DRAWS)[np.triu_indices(SIZE**2, 1)]
    assert products.std() * DRAWS**0.5 == pytest.approx(1, abs=0.05)


def test_far_slices_share_the_constant_part_and_near_ones_not_what_the_views_pin_down():
    def correlation(distance, shares):
        noise = volume([0, distance], shares=shares).normal(DRAWS, SIZE, SIZE).numpy()
        assert noise.std() == pytest.approx(1, abs=0.01)
        return np.prod(dctn(noise, axes=(2, 3), norm="ortho"), 0).mean(0)

    assert correlation(1000, Shares(constant=0.3)).mean() == pytest.approx(0.3, abs=0.02)
    near = correlation(0.001, Shares(views=4, white=1))
    assert near[0, 0] < 0.15 and near[-4:, -4:].mean() == pytest.approx(0.83, abs=0.05)


def test_samples_draws_and_what_is_no_image_are_independent():
    noise = volume([0, 0.01], samples=2)
    first, second = noise.normal(20, SIZE, SIZE), noise.normal(20, SIZE, SIZE)
    readings, square = noise.normal(240, SIZE), noise.independent(20, SIZE, SIZE)
    assert (first[0] * first[2]).mean() > 0.9
    for a, b in [first[:2], (first[0], second[0]), readings[::2], square[::2]]:
        assert abs((a * b).mean()) < 4 / a.numel() ** 0.5


def test_a_slice_has_the_same_noise_in_any_company():
    together, alone, parts = volume([0, 1, 5], 2), volume([5]), volume([0, 5]).split()
    for shape in [(SIZE, SIZE), (3,), (2, SIZE, SIZE)]:
        expected = together.normal(*shape)[4]
        parts[0].normal(*shape)
        torch.testing.assert_close(alone.normal(*shape)[0], expected)
        torch.testing.assert_close(parts[1].normal(*shape)[0], expected)


@pytest.mark.parametrize("rank", [0, 3])
def test_exact_draws_keep_their_distribution_and_are_alike(gaussian, rank):
    fit = gaussian.gaussian
    prior = GaussianPrior(Gaussian(fit.mean, 3 * fit.factors[:rank], fit.spectrum))
    A = Projector(Geometry.even(SIZE, 1)).detached(torch.float64)
    posterior, y = Posterior(prior, A, 0.1, 0.0), torch.zeros(2 * DRAWS, 1, SIZE)
    tied = posterior.draw(y, volume([0, 0.01], DRAWS)).flatten(1)
    free = posterior.draw(y, Noise([(i,) for i in range(2 * DRAWS)], CPU)).flatten(1)
    spread = free.var(0).sum()
    assert tied[:DRAWS].var(0).sum() / spread == pytest.approx(1, abs=0.15)
    assert (tied[:DRAWS] - tied[DRAWS:]).var(0).sum() < 0.1 * spread
    assert (free[:DRAWS] - free[DRAWS:]).var(0).sum() > 1.7 * spread

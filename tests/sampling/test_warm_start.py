"""Where the warm start begins. test_posteriors.py holds its samples to the closed form."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from svct_tools import Geometry, Measurement, Projector, load_prior, sample_posterior
from svct_tools.priors.prior import WrappedPrior
from svct_tools.sampling.innovation import largest_deviation
from tests.dense import DenseGaussian, matrix_of


def seen_from(prior, views, arc=math.pi):
    A = Projector(Geometry.of(prior.size, np.arange(views) * arc / views))
    return Measurement(A, A(torch.full((1, prior.size, prior.size), 0.2)), 0.1)


@pytest.mark.parametrize(("views", "arc"), [(1, math.pi), (5, math.pi), (24, math.pi), (24, 0.5)])
def test_the_largest_deviation_is_that_of_the_dense_posterior(gaussian, views, arc):
    measurement = seen_from(gaussian, views, arc)
    H, y = matrix_of(measurement.A, gaussian.size), measurement.y.flatten().double()
    posterior = DenseGaussian.of(gaussian.gaussian).given(H, y, measurement.sigma_y)
    true = float(torch.linalg.eigvalsh(posterior.covariance)[-1]) ** 0.5
    assert 0.9 * true < largest_deviation(measurement, gaussian.gaussian, 60.0) < 1.5 * true


def test_scarcer_data_start_higher_and_the_network_sees_no_level_above():
    prior = load_prior("jet")

    def first_level(*geometry):
        def denoise(x, sigma):
            raise StopIteration(sigma)

        with pytest.raises(StopIteration) as stopped:
            sample_posterior(WrappedPrior(prior, denoise), seen_from(prior, *geometry))
        return stopped.value.value

    assert first_level(18) < first_level(18, 0.5) <= first_level(1) < 60


def test_dead_views_leave_the_coarse_modes_as_wide_as_they_are(gaussian):
    whole, samples = seen_from(gaussian, 18), 128
    noise = torch.full_like(whole.y, torch.inf)
    noise[:, 0] = 1
    H = matrix_of(whole.A, gaussian.size)[: whole.y.shape[-1]]
    posterior = DenseGaussian.of(gaussian.gaussian).given(H, whole.y[0, 0].double(), whole.sigma_y)
    variances, modes = torch.linalg.eigh(posterior.covariance)
    drawn = sample_posterior(gaussian, replace(whole, relative_noise=noise), samples=samples)[0]
    ratios = (drawn.flatten(1).double() @ modes[:, -8:]).var(0) / variances[-8:]
    assert ratios.mean() == pytest.approx(1, abs=3 * (2 / samples / 8) ** 0.5)


def test_dead_views_in_one_sinogram_do_not_change_the_samples_of_another(gaussian):
    pair = seen_from(gaussian, 6).repeat(2)
    noise = torch.ones_like(pair.y)
    noise[1, 1:] = torch.inf
    pair = replace(pair, relative_noise=noise)
    alone = sample_posterior(gaussian, pair.select(slice(1)))
    torch.testing.assert_close(sample_posterior(gaussian, pair)[:1], alone, atol=1e-3, rtol=0)

"""Where the warm start begins. test_posteriors.py holds its samples to the closed form."""

import math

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

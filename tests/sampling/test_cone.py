"""Solvers on a cone beam, whose batch is one problem."""

import torch

from svct_tools import Geometry, Measurement
from svct_tools.physics.cone import Cone
from svct_tools.physics.cone_projector import ConeProjector
from svct_tools.physics.tv import tv
from svct_tools.priors.files import load_prior
from svct_tools.sampling.axial import smooth_along_axis
from svct_tools.sampling.moments import moments
from svct_tools.sampling.samplers import diffuse
from svct_tools.sampling.volume import Place, VolumeNoise

NOISE = 0.2


def measurement_of(x, cone):
    A = ConeProjector(Geometry.even(16, 5, 60), cone)
    y = A(x)
    return Measurement(A, y + NOISE * torch.randn(y.shape), NOISE)


def test_moments_is_the_dense_posterior_mean_of_a_gaussian(gaussian_prior):
    torch.manual_seed(0)
    prior, sigma = load_prior(gaussian_prior, torch.device("cpu")), 0.1
    truth = prior.denoise(torch.randn(5, 16, 16), 0.3)
    measured = measurement_of(truth, Cone(-7.5, (1, 2, 3), (0, 1, 2, 3, 4)))
    A, x = measured.A, truth + sigma * torch.randn(truth.shape)
    covariance, denoised = prior.gaussian.denoising_covariance(sigma), prior.denoise(x, sigma)
    denoised = smooth_along_axis(denoised, prior.gaussian, sigma, 1.0)
    units = torch.eye(measured.y.numel()).view(-1, *measured.y.shape)
    matrix = torch.stack([(A(covariance(A.T(u))) + NOISE**2 * u).flatten() for u in units])
    solved = torch.linalg.solve(matrix, measured.residual(denoised).flatten())
    expected = covariance(A.T(solved.view_as(measured.y)))
    assert (
        moments(prior, measured)(x, sigma) - denoised - expected
    ).norm() < 0.02 * expected.norm()


def test_tv_of_the_central_slice_is_the_fans():
    torch.manual_seed(0)
    x = torch.zeros(3, 16, 16)
    x[:, 4:11, 5:12] = torch.tensor([2.0, 1.0, 0.5])[:, None, None]
    measured = measurement_of(x, Cone(1, (0, 1, 2), (0, 1, 2)))
    fan = tv(measured.A.planar, measured.y[1], NOISE)
    assert (tv(measured.A, measured.y, NOISE)[1] - fan).norm() < 0.02 * fan.norm()


def test_samples_fit_the_data_and_their_spread_is_their_error(gaussian_prior):
    torch.manual_seed(0)
    device, cone = torch.device("cpu"), Cone(-4.5, (*range(1, 15),), (*range(-1, 21),))
    prior = load_prior(gaussian_prior, device)

    def noise(name):
        places = [Place((name,), index / 2) for index in cone.slices]
        return VolumeNoise([(name, index) for index in cone.slices], device, places, 16)

    def sample(name):
        guide = moments(prior, measured)
        return diffuse(prior, guide, measured, noise(name), "second-order", 32, None)

    truth = diffuse(prior, prior.denoise, None, noise("truth"), "second-order", 32, None)
    measured = measurement_of(truth, cone)
    first, second = sample("first"), sample("second")
    # Both have a standard error of about 0.04.
    fit = (measured.residual(first) / NOISE).square().mean()
    skill = (first - second)[4:14].norm() / (first - truth)[4:14].norm()
    assert abs(fit - 1) < 0.15 and abs(skill - 1) < 0.15

"""Samples against closed forms. Tolerances are four standard errors, plus any stated bias."""

import math
from dataclasses import replace

import pytest
import torch

from svct_tools import Measurement, Projector, sample_posterior
from svct_tools.methods.draw import draw_posterior, draw_prior
from svct_tools.methods.settings import Settings
from svct_tools.physics.acquisition import Acquisition
from svct_tools.priors.dct import idct
from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.mixture import MixturePrior
from tests.dense import DenseGaussian, matrix_of

COUNT = 400


def whitened(samples, truth):
    """Standard normal, if the samples come from `truth`."""
    root = torch.linalg.cholesky(truth.covariance)
    centred = samples.flatten(1).double() - truth.mean
    return torch.linalg.solve_triangular(root, centred.T, upper=False).T


def matches(samples, truth, bias):
    z = whitened(samples, truth)
    offset = z.mean(0).square().mean() * len(z)
    return offset < 1 + 4 * math.sqrt(2 / z.shape[1]) and abs(z.std() - 1) < bias + 4 / math.sqrt(
        2 * z.numel()
    )


def components(mixture):
    parts = zip(mixture.means, mixture.factors, strict=True)
    return [DenseGaussian.from_parts(mean, factors, mixture.spectrum) for mean, factors in parts]


def mode_shares(samples, mixture):
    nearest = torch.cdist(samples.flatten(1), idct(mixture.means).flatten(1)).argmin(1)
    return torch.bincount(nearest, minlength=3) / len(samples)


@pytest.mark.parametrize(("sampler", "steps", "bias"), [(None, None, 0), ("second-order", 32, 0)])
def test_prior_samples(gaussian, noise, sampler, steps, bias):
    samples = draw_prior(gaussian, noise(COUNT), sampler, steps)
    assert matches(samples, DenseGaussian.of(gaussian.gaussian), bias)


def test_the_ancestral_sampler_is_too_narrow(gaussian, noise):
    samples = draw_prior(gaussian, noise(COUNT), "ancestral", 100)
    assert not matches(samples, DenseGaussian.of(gaussian.gaussian), 0.02)
    assert 0.85 < whitened(samples, DenseGaussian.of(gaussian.gaussian)).std() < 0.96


@pytest.mark.parametrize("sampler", [None, "second-order"])
def test_modes_are_drawn_by_their_weights(mixture, noise, sampler):
    shares = mode_shares(draw_prior(mixture, noise(COUNT), sampler, 32), mixture)
    assert (shares - mixture.weights).abs().max() < 4 * math.sqrt(0.25 / COUNT)


@pytest.mark.parametrize("views", [1, 5, 24])
@pytest.mark.parametrize(
    ("method", "bias", "right"),
    [("exact", 0, True), ("moments", 0.005, True), ("dps", 0.02, False)],
)
def test_gaussian_posterior(gaussian, problem, views, method, bias, right):
    _, measurement = problem(gaussian, views)
    H, y = matrix_of(measurement.A, gaussian.size), measurement.y.flatten().double()
    truth = DenseGaussian.of(gaussian.gaussian).given(H, y, measurement.sigma_y)
    samples = sample_posterior(gaussian, measurement, method, samples=COUNT)[0]
    assert matches(samples, truth, bias) == right


@pytest.fixture(scope="module")
def ambiguous(mixture, problem):
    """One view so noisy that no mode has more than 80% of the posterior, and those shares."""
    _, measurements = problem(mixture, 1, count=64, sigma_y=3.0)
    H = matrix_of(measurements.A, mixture.size)
    for row, y in enumerate(measurements.y.flatten(1).double()):
        evidence = torch.stack([part.log_evidence(H, y, 3.0) for part in components(mixture)])
        shares = (evidence + mixture.weights.log()).softmax(0)
        if shares.max() < 0.8 and (shares - mixture.weights).abs().max() > 0.3:
            return measurements.select(slice(row, row + 1)), shares
    raise AssertionError("no sinogram is ambiguous")


@pytest.mark.parametrize("method", ["exact", "smc"])
def test_modes_are_drawn_by_their_posterior_weights(mixture, ambiguous, method):
    measurement, shares = ambiguous
    samples = sample_posterior(mixture, measurement, method, samples=COUNT)[0]
    assert (mode_shares(samples, mixture) - shares).abs().max() < 4 * math.sqrt(0.25 / COUNT)


def test_smc_is_the_gaussian_posterior_and_wastes_few_particles(gaussian, problem, noise):
    _, measurement = problem(gaussian, 2)
    H, y = matrix_of(measurement.A, gaussian.size), measurement.y.flatten().double()
    truth = DenseGaussian.of(gaussian.gaussian).given(H, y, measurement.sigma_y)
    settings = Settings("smc", options={"particles": 8}).resolved(2)
    drawn = draw_posterior(gaussian, measurement.repeat(200), noise(200), settings)
    assert matches(drawn.images, truth, 0.02)
    assert 4 < drawn.effective_size.mean() < 8


@pytest.mark.parametrize("views", [1, 24])
def test_exact_is_calibrated_on_a_mixture(mixture, problem, views):
    truths, measurement = problem(mixture, views, count=COUNT)
    first, second = sample_posterior(mixture, measurement, "exact", samples=2).unbind(1)
    fits = measurement.residual(first).square().mean((1, 2)) / measurement.sigma_y**2
    # The truth is one more posterior sample, so it is as far from a sample as another one is.
    gaps = (first - second).square().mean((1, 2)) - (first - truths).square().mean((1, 2))
    assert abs(fits.mean() - 1) < 4 * fits.std() / math.sqrt(COUNT)
    assert abs(gaps.mean()) < 4 * gaps.std() / math.sqrt(COUNT)


def test_smc_is_stable_where_the_gaussian_fit_is_too_narrow(mixture, problem):
    fit = mixture.gaussian
    narrow = Gaussian(fit.mean, fit.factors / 30, fit.spectrum / 30)
    prior = MixturePrior(narrow, mixture.weights, mixture.means, mixture.factors, mixture.spectrum)
    _, measurement = problem(prior, 24, count=16)
    samples = sample_posterior(prior, measurement, "smc", particles=2)[:, 0]
    assert measurement.residual(samples).square().mean() < 1.5 * measurement.sigma_y**2


class Blurred:
    """Another program's operator: amplified line integrals, seen by a detector that blurs."""

    def __init__(self, A):
        self.inner, self.geometry, self.device = A, A.geometry, A.device
        self.blur = 2 * torch.eye(A.geometry.detectors) + torch.ones(A.geometry.detectors - 1).diag(
            1
        )

    def __call__(self, x):
        return self.inner(x) @ self.blur

    def T(self, y):
        return self.inner.T(y @ self.blur.T)


class Negated(Projector):
    def __call__(self, x):
        return -super().__call__(x)

    def T(self, y):
        return -super().T(y)


OPERATORS = {
    "deflections": lambda geometry: Acquisition(geometry, "deflections").operator(),
    "a wide detector": lambda geometry: Projector(replace(geometry, detectors=19, center=9.4)),
    "a user's own": lambda geometry: Blurred(Projector(geometry)),
    "a subclass": Negated,
}


@pytest.mark.parametrize("method", ["exact", "moments"])
@pytest.mark.parametrize("kind", OPERATORS)
def test_any_operator_gives_its_own_posterior(gaussian, problem, noise, kind, method):
    truths, usual = problem(gaussian, 6)
    sample_posterior(gaussian, usual, method, steps=2)  # What is cached must not be taken for it.
    A = OPERATORS[kind](usual.A.geometry)
    y = A(truths) + usual.sigma_y * noise(1, "other").normal(6, A.geometry.detectors)
    H = matrix_of(A, gaussian.size)
    truth = DenseGaussian.of(gaussian.gaussian).given(H, y.flatten().double(), usual.sigma_y)
    samples = sample_posterior(gaussian, Measurement(A, y, usual.sigma_y), method, samples=COUNT)
    assert matches(samples[0], truth, 0.005)

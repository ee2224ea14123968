"""Each guided denoiser against its formula, computed with dense matrices."""

import weakref
from dataclasses import replace

import pytest
import torch

from svct_tools import SvctError, sample_posterior
from svct_tools.methods.dps import dps
from svct_tools.methods.mcg import mcg
from svct_tools.methods.pig import pig
from svct_tools.methods.rules import RULES
from svct_tools.physics.fbp import fbp
from svct_tools.priors.dct import dct_matrix
from svct_tools.sampling.moments import moments
from tests.dense import DenseGaussian, matrix_of

SIGMAS = [5.0, 0.3, 0.02]
NOISE = 0.2


class Terms:
    """D, σ²J, H and r for the second image of a batch of two."""

    def __init__(self, prior, problem, noise, views, sigma):
        truths, self.measurement = problem(prior, views, count=2, sigma_y=NOISE)
        self.x = truths + sigma * noise(2).normal(*truths.shape[1:])
        self.given_x = DenseGaussian.of(prior.gaussian).denoised(self.x[1].flatten(), sigma)
        self.D, self.V = self.given_x.mean, self.given_x.covariance
        self.H = matrix_of(self.measurement.A, prior.size)
        self.y = self.measurement.y[1].flatten().double()
        self.r = self.y - self.H @ self.D
        self.sigma = sigma

    def miss(self, guided, correction):
        found = guided(self.x, self.sigma)[1].flatten() - self.D
        return float((found - correction).norm() / correction.norm())

    def step_miss(self, guided, before, after, landing=None):
        """`before` is added to D, and `after` to an x that the step takes to `landing`, or 0."""
        step = guided(self.x, self.sigma)
        x = torch.zeros_like(self.x) if landing is None else landing
        found = torch.cat([step.denoised[1].flatten() - self.D, (step.then(x) - x)[1].flatten()])
        expected = torch.cat([before, after])
        return float((found - expected).norm() / expected.norm())

    def by_rule(self, rule, G):
        """What a guidance term of a set length adds before a step, and after it."""
        length = {"literal": 0, "authors": 1, "bounded": self.sigma / (1 + self.sigma**2) ** 0.5}
        return self.sigma**2 * G * (rule == "literal"), length[rule] * G


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("sigma", SIGMAS)
def test_dps_is_table_1(gaussian, problem, noise, sigma, rule):
    t = Terms(gaussian, problem, noise, 4, sigma)
    G = 7 * t.V / sigma**2 @ t.H.T @ t.r / t.r.norm()
    assert t.step_miss(dps(gaussian, t.measurement, 7, rule), *t.by_rule(rule, G)) < 1e-3


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("sigma", SIGMAS)
def test_mcg_is_table_1(gaussian, problem, noise, sigma, rule):
    t = Terms(gaussian, problem, noise, 4, sigma)
    back = fbp(t.measurement.A.geometry, t.r.view(4, -1)).flatten()
    before, after = t.by_rule(rule, 70 * t.V / sigma**2 @ back / back.norm())
    if rule == "authors":
        after += t.H.T @ (t.y - t.H @ t.x[1].flatten().double()) / (t.H.T @ t.H).sum(1)
    assert t.step_miss(mcg(gaussian, t.measurement, 70, rule), before, after, t.x) < 1e-3


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("views", [1, 4, 30])
@pytest.mark.parametrize("sigma", SIGMAS)
def test_pig_is_table_1(gaussian, problem, noise, views, sigma, rule, monkeypatch):
    if views > 12:  # Far more readings than pixels, unlike any real case.
        monkeypatch.setattr("svct_tools.methods.pig.ITERATIONS", 30)
        monkeypatch.setattr("svct_tools.methods.pig.TOLERANCE", 1e-3)
    t = Terms(gaussian, problem, noise, views, sigma)
    rho2 = sigma**2 / (sigma**2 + 1)
    system = rho2 * t.H @ t.H.T + NOISE**2 * torch.eye(len(t.H))
    pull = t.V @ t.H.T @ torch.linalg.solve(system, t.r)
    expected = {
        "literal": (pull, 0 * pull),
        "authors": (0 * pull, rho2 / sigma**2 * pull),
        "bounded": (pull * min(1, t.r.norm() / (t.H @ pull).norm()), 0 * pull),
    }
    assert t.step_miss(pig(gaussian, t.measurement, rule), *expected[rule]) < 0.02


@pytest.mark.parametrize("views", [1, 4, 30])
@pytest.mark.parametrize("sigma", SIGMAS)
def test_moments_solved_fully_is_the_gaussian_posterior_mean(
    gaussian, problem, noise, views, sigma, monkeypatch
):
    # The usual few iterations leave errors at high noise, which later steps wipe out.
    monkeypatch.setattr("svct_tools.sampling.moments.EFFORT", {torch.inf: (3, 100)})
    t = Terms(gaussian, problem, noise, views, sigma)
    expected = t.given_x.given(t.H, t.y, NOISE).mean - t.D
    assert t.miss(moments(gaussian, t.measurement), expected) < 0.003


def test_moments_weighs_each_reading_and_ignores_dead_ones(gaussian, problem, noise):
    t = Terms(gaussian, problem, noise, 4, 0.3)
    relative = torch.linspace(0.5, 3, 12).expand(2, 4, 12).clone()
    relative[..., 5] = torch.inf
    wild = t.measurement.y.clone()
    wild[..., 5] = 1e3
    measurement = replace(t.measurement, y=wild, relative_noise=relative)
    expected = t.given_x.given(t.H, t.y, NOISE * relative[1].flatten()).mean - t.D
    assert t.miss(moments(gaussian, measurement), expected) < 0.03


def test_moments_allows_for_smooth_noise(gaussian, problem, noise):
    t = Terms(gaussian, problem, noise, 4, 0.3)
    measurement = replace(t.measurement, sigma_y=0.5, smooth_share=0.9)
    basis = dct_matrix(12, torch.device("cpu"), torch.float64)
    view = basis.T @ (0.25 * measurement.noise_spectrum()).double().diag() @ basis
    system = t.H @ t.V @ t.H.T + torch.block_diag(*[view] * 4)
    expected = t.V @ t.H.T @ torch.linalg.solve(system, t.r)
    assert t.miss(moments(gaussian, measurement), expected) < 0.003
    assert t.miss(moments(gaussian, replace(measurement, smooth_share=0)), expected) > 0.01


@pytest.mark.parametrize("method", ["mcg", "dps", "pig", "moments", "smc", "exact"])
def test_a_sample_does_not_depend_on_the_rest_of_its_batch(mixture, problem, method):
    _, measurement = problem(mixture, 3, count=3)
    options = {"steps": 6, "weight": 1.0 if method in ("mcg", "dps") else None}
    together = sample_posterior(mixture, measurement, method, **options)
    alone = sample_posterior(mixture, measurement.select(slice(1)), method, **options)
    torch.testing.assert_close(alone[0], together[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", ["mcg", "dps", "pig", "moments", "smc"])
def test_no_graph_outlives_its_step(gaussian, problem, method, monkeypatch):
    inputs, denoise = [], gaussian.denoise

    def watched(x, sigma):
        assert all(earlier() is None for earlier in inputs)
        inputs.append(weakref.ref(x))
        return denoise(x, sigma)

    monkeypatch.setattr(gaussian, "denoise", watched)
    samples = sample_posterior(gaussian, problem(gaussian, 3)[1], method, steps=8)
    assert len(inputs) >= 4
    assert not samples.requires_grad


def test_a_sinogram_of_another_shape_is_refused(gaussian, problem):
    _, measurement = problem(gaussian, 3)
    with pytest.raises(SvctError, match=r"\(B, 3, 12\)"):
        replace(measurement, y=measurement.y[0])


def test_impossible_noise_and_counts_are_refused(gaussian, problem):
    _, measurement = problem(gaussian, 3)
    with pytest.raises(SvctError, match="from 0 up"):
        replace(measurement, sigma_y=-1)
    with pytest.raises(SvctError, match="above zero"):
        sample_posterior(gaussian, replace(measurement, sigma_y=0), "exact")
    with pytest.raises(SvctError, match="negative"):
        sample_posterior(gaussian, measurement, samples=-1)

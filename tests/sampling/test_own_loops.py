"""Samplers with their own loop, against their equations in dense matrices."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch

from svct_tools import Method, Option, SvctError, condition, sample_posterior
from svct_tools.methods.draw import sample_labels
from svct_tools.sampling.noise import Noise
from svct_tools.sampling.schedules import extrapolation, geometric
from svct_tools.seeds import stream_of
from tests.dense import DenseGaussian, matrix_of

STEPS, SIGMA_Y = 6, 0.5
LEVELS = geometric(60, 0.002, STEPS)


class Dense:
    """One sinogram, and the random numbers that its first sample gets."""

    def __init__(self, prior, problem):
        _, self.measurement = problem(prior, 4, sigma_y=SIGMA_Y)
        self.prior, self.H = DenseGaussian.of(prior.gaussian), matrix_of(self.measurement.A, 12)
        self.y = self.measurement.y.flatten().double()
        stream = f"reconstruct {stream_of(self.measurement.y[0].numpy())}"
        self.noise = Noise(sample_labels(0, stream, [0], 1), torch.device("cpu"))

    def z(self, count=144):
        return self.noise.normal(count)[0].double()

    def denoise(self, x, sigma):
        return self.prior.denoised(x, sigma).mean

    def given_y(self, x, deviation):
        x = x + deviation * self.z()
        around = DenseGaussian(x, deviation**2 * torch.eye(144).double())
        return around.given(self.H, self.y - SIGMA_Y * self.z(48), SIGMA_Y).mean

    def miss(self, prior, method, expected, **options):
        found = sample_posterior(prior, self.measurement, method, steps=STEPS, **options)
        return float((found.flatten() - expected).norm() / (expected - self.prior.mean).norm())


@pytest.fixture
def dense(gaussian, problem, monkeypatch):
    monkeypatch.setattr("svct_tools.sampling.solvers.TOLERANCE", 1e-5)
    monkeypatch.setattr("svct_tools.sampling.samplers.LAST_SHARE", math.inf)
    return Dense(gaussian, problem)


def test_dds(gaussian, dense):
    system = torch.eye(144) + 0.05 * dense.H.T @ dense.H

    def fitted(denoised):
        """Three conjugate gradients find the best point in a Krylov space."""
        r = 0.05 * dense.H.T @ (dense.y - dense.H @ denoised)
        basis = torch.linalg.qr(torch.stack([r, system @ r, system @ system @ r], 1)).Q
        return denoised + basis @ torch.linalg.solve(basis.T @ system @ basis, basis.T @ r)

    x = dense.prior.mean + LEVELS[0] * dense.z()
    for a, b in pairwise(LEVELS):
        denoised, fresh = dense.denoise(x, a), 0.6 * b / a * math.sqrt(a**2 - b**2)
        x = fitted(denoised) + math.sqrt(b**2 - fresh**2) * (x - denoised) / a + fresh * dense.z()
    expected = fitted(dense.denoise(x, LEVELS[-1]))
    assert dense.miss(gaussian, "dds", expected, weight=0.05, iterations=3, eta=0.6) < 1e-3


def test_daps(gaussian, dense):
    x = dense.prior.mean + LEVELS[0] * dense.z()
    for sigma, after in pairwise([*LEVELS, 0]):
        middle = ((sigma ** (1 / 7) + LEVELS[-1] ** (1 / 7)) / 2) ** 7
        x = x + (middle - sigma) * (x - dense.denoise(x, sigma)) / sigma
        x = dense.given_y(dense.denoise(x, middle), 0.5 * sigma) + after * dense.z()
    assert dense.miss(gaussian, "daps", x, width=0.5, inner=2) < 1e-3


def test_pnpdm(gaussian, dense):
    x = dense.prior.mean + 0 * dense.z()
    for rho in [*np.geomspace(5, 0.1, 5), 0.1]:
        x, previous = dense.given_y(x, rho), None
        for a, b in pairwise(np.geomspace(rho, rho / 5, 3)):
            denoised, c = dense.denoise(x, a), 1 - (b / a) ** 2
            ahead = (
                0 if previous is None else extrapolation(round(b / a, 6)) * (denoised - previous)
            )
            x, previous = x + c * (denoised + ahead - x) + b * math.sqrt(c) * dense.z(), denoised
        x = dense.denoise(x, rho / 5)
    assert dense.miss(gaussian, "pnpdm", x, coupling=0.1, inner=3) < 1e-3


def test_pnpdm_nears_the_posterior_as_its_coupling_tightens(gaussian, problem):
    dense, count = Dense(gaussian, problem), 100
    truth = dense.prior.given(dense.H, dense.y, SIGMA_Y)
    # In the readings that the data say most about.
    mean, covariance = dense.H @ truth.mean, dense.H @ truth.covariance @ dense.H.T

    def excess(coupling):
        options = {"samples": count, "steps": 30, "coupling": coupling}
        samples = sample_posterior(gaussian, dense.measurement, "pnpdm", **options)[0]
        offsets = samples.flatten(1).double() @ dense.H.T - mean
        return abs(float(offsets.square().sum(1).mean() / covariance.trace()) - 1)

    loose, middling, tight = map(excess, (0.6, 0.2, 0.05))
    assert loose > 2 * middling > 4 * tight and tight < 0.3


def test_the_solver_weighs_readings_and_without_a_run_gives_the_mean(dense):
    relative = torch.linspace(0.5, 2, 12).expand(1, 4, 12).clone()
    relative[..., 5] = torch.inf
    uneven = type(dense.measurement)(dense.measurement.A, dense.measurement.y, SIGMA_Y, relative)
    around = DenseGaussian(torch.zeros(144).double(), 0.09 * torch.eye(144).double())
    expected = around.given(dense.H, dense.y, SIGMA_Y * relative.flatten()).mean
    found = condition(uneven, torch.zeros(1, 12, 12), 0.3).flatten()
    assert (found - expected).norm() < 1e-3 * expected.norm()


def test_a_sampler_is_given_directly_with_its_own_steps_and_options(gaussian, dense):
    def counting(prior, measurement, run, each):
        return sum(each + 0 * run.start(sigma) for sigma in run.progress(run.levels))

    method = Method(counting, style="sampler", steps=7, options={"each": Option(int, "", 1)})
    assert sample_posterior(gaussian, dense.measurement, method, each=2).unique().tolist() == [14]


@pytest.mark.parametrize(
    ("style", "result", "message"),
    [
        ("sampler", None, "returned NoneType"),
        ("sampler", np.zeros((1, 12, 12)), "returned ndarray"),
        ("sampler", torch.zeros(1, 1, 12, 12), r"shape \(1, 12, 12\).*shape \(1, 1, 12, 12\)"),
        ("guidance", torch.zeros(1, 12, 12), 'style="sampler"'),
        ("guidance", lambda x, sigma: x[0], "The denoiser from this method must"),
    ],
)
def test_the_wrong_thing_returned_is_named(gaussian, dense, style, result, message):
    with pytest.raises(SvctError, match=message):
        sample_posterior(gaussian, dense.measurement, Method(lambda *_: result, style=style))

"""`moments` on a network's own draws, where plain moment matching trails the data."""

import math

import torch

from svct_tools import Geometry, Measurement, Projector, load_prior, sample_posterior
from svct_tools.methods.draw import draw_prior
from svct_tools.metrics.fidelity import nmc

COUNT, VIEWS, SIGMA_Y = 8, 6, 0.55


def test_samples_fit_as_their_truths_do_only_with_the_relaxation(noise, monkeypatch):
    prior, stream = load_prior("ct"), noise(COUNT)
    truths = draw_prior(prior, stream, "second-order", 32)
    A = Projector(Geometry.even(prior.size, VIEWS))
    y = A(truths) + SIGMA_Y * stream.normal(VIEWS, prior.size)

    def excess():
        samples = sample_posterior(prior, Measurement(A, y, SIGMA_Y))[:, 0]
        return float((nmc(A(samples), y, SIGMA_Y) - nmc(A(truths), y, SIGMA_Y)).mean())

    # Three standard errors of the difference of two χ² means.
    chance = 3 * math.sqrt(4 / torch.numel(y))
    assert abs(excess()) < chance
    monkeypatch.setattr("svct_tools.sampling.moments.OVER_RELAXATION", 0)
    assert excess() > chance

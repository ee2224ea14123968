"""The shipped priors are small, credited, and better than their Gaussian fits."""

import numpy as np
import pytest
import torch

from svct_tools import Geometry, Measurement, Projector, load_prior, sample_posterior
from svct_tools.metrics.fidelity import nmc, psnr
from svct_tools.phantoms.kinds import KINDS
from svct_tools.physics.tv import tv
from svct_tools.priors.card import find_prior, read_card, shipped_names
from svct_tools.priors.mixture import GaussianPrior


def noisy(x, sigma):
    return x + sigma * torch.randn(x.shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("name", shipped_names())
def test_size_and_credits(name):
    assert find_prior(name).stat().st_size <= 16_000_000
    assert read_card(find_prior(name))["credits"]


@pytest.mark.parametrize("size", [50, 128, 200])
def test_generic_denoises_an_unseen_kind_of_image_at_any_size(size):
    prior = load_prior("generic")
    x = torch.from_numpy(KINDS["shepp-logan"](np.random.default_rng(0), size))[None]
    ours, wiener = (p.denoise(noisy(x, 0.1), 0.1) for p in (prior, GaussianPrior(prior.gaussian)))
    assert psnr(ours, x) > psnr(wiener, x) + 2


@pytest.mark.parametrize("size", [41, 56])
def test_generic_leaves_no_noise_along_the_edges_that_it_pads(size):
    left = load_prior("generic").denoise(noisy(torch.zeros(8, size, size), 0.3), 0.3)
    assert left[:, -3:].square().mean().sqrt() < 0.02  # Repeating the last row leaves 0.03 or more.


def test_ct_beats_tv_on_a_new_patient(data):
    hu = np.load(data / "ct128/val/LIDC-IDRI-0003.npz")["hu"][70:71]
    x = torch.from_numpy((hu + 1024) / 2048).float().clamp(0, 1)
    A = Projector(Geometry.even(128, 18))
    y = noisy(A(x), 0.58)
    samples = sample_posterior(load_prior("ct"), Measurement(A, y, 0.58), samples=4)
    assert psnr(samples.mean(1), x) > psnr(tv(A, y, 0.58), x) + 1
    assert nmc(A(samples), y, 0.58).mean() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("name", shipped_names())
def test_leaving_out_the_network_above_its_range_changes_little(name):
    prior = load_prior(name)
    x = torch.from_numpy(KINDS["shepp-logan"](np.random.default_rng(0), prior.size))[None]
    sigma = 1.01 * prior.noise_range[1]
    with_network, without = prior(noisy(x, sigma), [sigma]), prior.denoise(noisy(x, sigma), sigma)
    # Over the whole image, the change is small beside the noise along any one direction.
    assert 0 < (with_network - without).norm() < 0.15 * sigma

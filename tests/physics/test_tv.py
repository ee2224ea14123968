import math

import numpy as np
import pytest
import scipy.optimize
import torch

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.projector import Projector
from svct_tools.physics.tv import default_weight, tv


@pytest.fixture
def scan(ellipse):
    A, truth = Projector(Geometry.even(32, 8)), ellipse(32).image()
    return A, truth, A(truth) + 0.2 * torch.randn(8, 32)


def total_variation(x, smoothing):
    """Forward differences, averaged over the image's four mirror images."""
    total = 0
    for mirrored in (x, x.flip(0), x.flip(1), x.flip(0, 1)):
        down = mirrored.diff(dim=0, append=mirrored[-1:])
        right = mirrored.diff(dim=1, append=mirrored[:, -1:])
        total += (down**2 + right**2 + smoothing**2).sqrt().sum() / 4
    return total


def test_reaches_the_minimum_that_scipy_finds(ellipse, error):
    A = Projector(Geometry.of(12, [0, 0.3, 1.1, 2, 2.4], center=5.8), dtype=torch.float64)
    sigma = torch.linspace(0.1, 0.5, 12, dtype=torch.float64)
    y = A(ellipse(12).image()) + sigma * torch.randn(5, 12)

    def cost(x, smoothing=0):
        return ((A(x) - y) / sigma).square().sum() / 2 + 2 * total_variation(x, smoothing)

    def cost_and_gradient(flat):
        x = torch.tensor(flat.reshape(12, 12), requires_grad=True)
        value = cost(x, smoothing=1e-3)
        return value.item(), torch.autograd.grad(value, x)[0].flatten().numpy()

    found = scipy.optimize.minimize(
        cost_and_gradient, np.zeros(144), jac=True, bounds=[(0, None)] * 144
    )
    reference, x = torch.from_numpy(found.x).view(12, 12), tv(A, y, sigma, weight=2)
    assert x.min() >= 0
    assert cost(x) <= cost(reference)
    assert error(x, reference) < 0.005


@pytest.mark.parametrize("factor", [1e3, 1e-3])
def test_other_units_give_the_same_image(scan, factor, error):
    A, _, y = scan
    assert error(tv(A, factor * y, factor * 0.2), factor * tv(A, y, 0.2)) < 1e-4


def test_the_batch_does_not_matter(scan, error):
    A, _, y = scan
    images = tv(A, torch.stack([0 * y, y, 5 * y])[None], 0.2)[0]
    assert images[0].abs().max() == 0
    assert error(images[1], tv(A, y, 0.2)) < 1e-5


def test_dead_detectors_are_ignored(scan, error):
    A, truth, y = scan
    sigma = torch.full((32,), 0.2)
    sigma[[13, 18]] = math.inf
    y[:, 13], y[:, 18] = math.nan, 1e6
    assert error(tv(A, y, sigma), truth) < 0.1


def test_noiseless_data_is_fitted(scan, error):
    A, truth, _ = scan
    x = tv(A, A(truth), 0)
    assert error(A(x), A(truth)) < 1e-3
    assert error(x, truth) < 0.05


@pytest.mark.parametrize(
    ("value", "sigma", "weight", "message"),
    [(1, -1, None, "--sigma-y"), (1, 1, 0, "--weight"), (math.nan, 1, None, "NaN")],
)
def test_bad_input_is_refused(scan, value, sigma, weight, message):
    A, _, y = scan
    with pytest.raises(SvctError, match=message):
        tv(A, value * y, sigma, weight)


def test_the_default_weight_is_near_the_best_on_real_ct(data):
    hu = np.load(min((data / "ct128/train").glob("*.npz")))["hu"]
    truth = torch.from_numpy((hu[len(hu) // 2] + 1024) / 2048).clamp(0, 1).float()
    A = Projector(Geometry.even(128, 18))
    y = A(truth) + 0.58 * torch.randn(18, 128)
    weight = float(default_weight(A, y, 0.58))
    default, *others = (
        -10 * (tv(A, y, 0.58, other) - truth).square().mean().log10()
        for other in (None, weight / 2, weight * 2)
    )
    assert default > max(others) - 0.2

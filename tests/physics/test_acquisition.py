import json

import numpy as np
import pytest
import torch

from svct_tools import Geometry
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.resample import Regridding, resize
from svct_tools.physics.tv import tv

UNUSUAL = Geometry.of(48, [0.1, 0.9, 2.0], 61, 28.3)


@pytest.mark.parametrize(
    "acquisition", [Acquisition(Geometry.even(8, 3)), Acquisition(UNUSUAL, "deflections", 0.2, 0.5)]
)
def test_it_is_written_and_read_whole(acquisition):
    stored, geometry = json.loads(json.dumps(acquisition.as_attributes())), acquisition.geometry
    assert Acquisition.from_attributes(stored, geometry.views, geometry.detectors) == acquisition


def test_deflections_have_an_exact_adjoint():
    A = Acquisition(UNUSUAL, "deflections").operator().detached(torch.float64)
    x, y = torch.randn(2, 48, 48).double(), torch.randn(2, 3, 61).double()
    assert float((A(x) * y).sum()) == pytest.approx(float((x * A.T(y)).sum()), rel=1e-12)


def blob(size):
    """A Gaussian off the axis: its image, its middle (X, Y) and its width."""
    x, y, width = 0.08 * size, -0.05 * size, 0.08 * size
    grid = torch.arange(size) - (size - 1) / 2
    return torch.exp(-((grid - x) ** 2 + (grid[:, None] - y) ** 2) / (2 * width**2)), x, y, width


def test_deflections_are_the_derivative_in_closed_form(error):
    image, x, y, width = blob(48)
    angles = np.array(UNUSUAL.angles)[:, None]
    s = np.arange(61) - UNUSUAL.center - (x * np.cos(angles) - y * np.sin(angles))
    expected = -s / width * np.sqrt(2 * np.pi) * np.exp(-(s**2) / (2 * width**2))
    assert error(Acquisition(UNUSUAL, "deflections").operator()(image), expected) < 0.03


def test_fbp_and_tv_invert_deflections(error):
    image, A = blob(48)[0], Acquisition(Geometry.even(48, 60), "deflections").operator()
    assert error(A.inverse(A(image)), image) < 0.03
    assert error(tv(A, A(image), 0.01), image) < 0.03


@pytest.mark.parametrize("values", ["integrals", "deflections"])
@pytest.mark.parametrize("size", [35, 64])
def test_regridded_measurements_are_those_of_the_resized_image(error, values, size):
    image, source = blob(48)[0][None], Acquisition(UNUSUAL, values, 1.0)
    regridding = Regridding(source, size)
    expected = regridding.target.operator()(resize(image, size))
    assert error(regridding.measurements(source.operator()(image)), expected) < 0.04

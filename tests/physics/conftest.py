import numpy as np
import pytest
import torch


class Ellipse:
    """A tilted ellipse of density 1, off the axis, whose line integrals have a closed form."""

    def __init__(self, size):
        self.size = size
        self.x, self.y, self.a, self.b = np.array([0.1, -0.06, 0.3, 0.18]) * size
        self.tilt = 0.5

    def image(self, oversampling=8):
        grid = (np.arange(self.size * oversampling) + 0.5) / oversampling - self.size / 2
        x, y = grid - self.x, grid[:, None] - self.y
        cos, sin = np.cos(self.tilt), np.sin(self.tilt)
        inside = ((x * cos - y * sin) / self.a) ** 2 + ((x * sin + y * cos) / self.b) ** 2 < 1
        blocks = inside.reshape(self.size, oversampling, self.size, oversampling)
        return torch.from_numpy(blocks.mean((1, 3))).float()

    def sinogram(self, geometry):
        angles = np.array(geometry.angles)[:, None]
        middle = self.x * np.cos(angles) - self.y * np.sin(angles) + geometry.center
        offset = np.arange(geometry.detectors) - middle
        reach = np.hypot(self.a * np.cos(angles - self.tilt), self.b * np.sin(angles - self.tilt))
        chord = 2 * self.a * self.b / reach**2 * np.sqrt(np.maximum(reach**2 - offset**2, 0))
        return torch.from_numpy(chord).float()


@pytest.fixture
def ellipse():
    return Ellipse


@pytest.fixture
def error():
    """The relative distance of an array from a reference."""

    def relative(actual, expected):
        actual, expected = torch.as_tensor(actual), torch.as_tensor(expected)
        assert actual.shape == expected.shape
        return float((actual - expected).norm() / expected.norm())

    return relative


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)

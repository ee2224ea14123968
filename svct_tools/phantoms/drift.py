"""Random numbers that change smoothly along an axis, and at each place are the usual ones.

Each is drawn afresh for every slice from the same seed, so slices can be made in any order.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import fft, special


class Drift:
    """The nth number drawn is a random function of `place`, from 0 to 1.

    Its correlation over a distance d is exp(−d² / 2 length²).
    """

    def __init__(self, rng: Generator, place: float, length: float) -> None:
        knots = np.arange(-2 * length, 1 + 2.5 * length, length / 2)
        weights = np.exp(-(((knots - place) / length) ** 2))
        self._rng, self._weights = rng, weights / np.linalg.norm(weights)

    def normal(self, loc: float = 0.0, scale: float = 1.0, size: int | None = None) -> Any:
        shape = (size, len(self._weights)) if size else len(self._weights)
        return loc + scale * (self._rng.standard_normal(shape) @ self._weights)

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * float(special.ndtr(self.normal()))


def drifting_noise(rng: Generator, size: int, place: float, longest: float) -> np.ndarray:
    """White noise (size, size), as the section at `place` of a field in three dimensions.

    Each wave's phase turns along the axis about as fast as across it, and by no less than about a
    radian in `longest`. Lengths are in pixels.
    """
    k = math.tau * np.hypot(fft.fftfreq(size)[:, None], fft.fftfreq(size))
    real, imaginary, rate = rng.standard_normal((3, size, size))
    turned = (real + 1j * imaginary) * np.exp(1j * rate * np.hypot(k, 1 / longest) * place)
    return fft.ifft2(turned, norm="ortho").real

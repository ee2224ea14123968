"""Objects with no solid surface: clouds, plumes, thin sheets, and bright cores in faint mist."""

import math

import numpy as np
from numpy.random import Generator

from svct_tools.phantoms.fields import (
    fractal_noise,
    frame,
    log_uniform,
    region,
    smooth_noise,
)


def random_flow(rng: Generator, size: int, radius: float, centre: complex) -> np.ndarray:
    """A flow of about this radius, `centre` pixels from the middle. Its peak is about 1."""
    u, v = frame(size, centre.real, centre.imag, rng.uniform(0, 2 * math.pi))
    u, v = u / radius, v / radius
    body = plume if rng.random() < 0.35 else cloud
    image = body(rng, u, v, radius)
    if rng.random() < 0.55:
        dense = cores if rng.random() < 0.55 else sheet
        faintness = log_uniform(rng, 0.02, 0.7) if rng.random() < 0.85 else 0
        image = faintness * image + dense(rng, u, v, radius)
    return image


# Each of these takes the pixels' coordinates in units of the radius, and the radius in pixels.


def cloud(rng: Generator, u: np.ndarray, v: np.ndarray, radius: float) -> np.ndarray:
    """One to four smooth lumps, with profiles from a cusp to a flat top."""
    count = rng.choice([1, 2, 3, 4], p=[0.5, 0.25, 0.15, 0.1])
    u, v = _bent(rng, u, v, radius / 2, log_uniform(rng, 0.005, 0.12))
    image = np.zeros_like(u)
    for number in range(count):
        width = rng.uniform(0.3, 0.65) if number == 0 else rng.uniform(0.1, 0.4)
        x, y = rng.normal(0, (0.7 - width) / 2, 2).tolist()
        distance = np.hypot(u - x, (v - y) / rng.triangular(0.15, 1, 1)) / width
        lump = np.exp(-np.minimum(distance ** rng.triangular(1, 2, 7), 30))
        image += lump if number == 0 else rng.uniform(-0.5, 1) * lump
    if rng.random() < 0.5:
        texture = fractal_noise(rng, len(u), rng.uniform(1.2, 3))
        image *= np.exp(log_uniform(rng, 0.02, 0.3) * texture)
    return image.clip(0) / max(image.max(), 0.5)


def plume(rng: Generator, u: np.ndarray, v: np.ndarray, radius: float) -> np.ndarray:
    """A cloud that eddies of ever smaller size have drawn out into folds."""
    length = rng.uniform(0.2, 0.5)
    for _ in range(rng.integers(1, 4)):
        u, v = _bent(rng, u, v, max(length * radius, 1.5), length * rng.uniform(0.15, 0.5))
        length /= rng.uniform(1.5, 3)
    return cloud(rng, u, v, radius)


def sheet(rng: Generator, u: np.ndarray, v: np.ndarray, radius: float) -> np.ndarray:
    """A film seen edge on. It sags, thins towards its ends, and may have thick rims there."""
    half_length = rng.uniform(0.2, 0.9)
    along = u / half_length
    across = v - rng.normal(0, 0.12) * along**2
    across += log_uniform(rng, 0.002, 0.05) * smooth_noise(rng, len(u), radius / 3)
    width = log_uniform(rng, 0.7, max(1.0, radius / 6)) / radius
    fading = np.exp(-np.minimum(np.abs(along) ** rng.uniform(1.2, 8), 30))
    image = fading * np.exp(-np.minimum(np.abs(across / width) ** rng.uniform(1.2, 4), 30))
    if rng.random() < 0.35:
        to_rim = np.hypot(np.abs(u) - half_length, across) / (width * rng.uniform(1, 2.5))
        image = np.maximum(image, rng.uniform(0.3, 1) * np.exp(-np.minimum(to_rim**3, 30)))
    return image


def cores(rng: Generator, u: np.ndarray, v: np.ndarray, radius: float) -> np.ndarray:
    """A few small, dense jets or drops, with sharp or soft edges."""
    count = rng.choice([1, 2, 3, 8], p=[0.45, 0.3, 0.15, 0.1])
    typical, sharp = log_uniform(rng, 1.5 / radius, 0.35), rng.random() < 0.5
    image = np.zeros_like(u)
    for _ in range(count):
        x, y = rng.normal(0, 0.1 if count == 1 else 0.35, 2).tolist()
        aspect = 1 if rng.random() < 0.5 else rng.uniform(0.3, 1)
        distance = np.hypot(u - x, (v - y) / aspect) / (typical * rng.lognormal(0, 0.2))
        core = region(1 - distance) if sharp else np.exp(-np.minimum(distance**2, 30))
        image = np.maximum(image, rng.triangular(0.4, 1, 1) * core)
    return image


def _bent(
    rng: Generator, u: np.ndarray, v: np.ndarray, length: float, amount: float
) -> tuple[np.ndarray, np.ndarray]:
    """The coordinates, moved by a random field that is smooth over `length` pixels."""
    first, second = (amount * smooth_noise(rng, len(u), length) for _ in range(2))
    return u + first, v + second

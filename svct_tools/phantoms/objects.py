"""Random objects at every magnification.

An image is a window on one or a few bodies in empty space. Half of the windows hold the whole
scene. The others hold a part of it, as a crop of an image up to eight times larger would.
"""

import math

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from svct_tools.phantoms.fields import (
    fractal_noise,
    frame,
    log_uniform,
    region,
    require_size,
    smooth_noise,
)
from svct_tools.phantoms.structures import STRUCTURES

MAX_ZOOM = 8


def random_objects(rng: Generator, size: int) -> np.ndarray:
    """One window on a random scene: float32, (size, size), in [0, 1]."""
    require_size(size)
    return observed(rng, scene(rng, size, *place(rng, size)))


def scene(rng: Generator, size: int, radius: float, centre: complex) -> np.ndarray:
    """One or a few bodies within this radius of a point, `centre` pixels from the middle."""
    if rng.random() < 0.1:
        return _cloud(rng, size, radius, centre)

    image = np.zeros((size, size), np.float32)
    if rng.random() < 0.12:  # A tube or a mounting medium around the sample.
        image = _solid(rng, _oval(size, radius, centre), radius, image, structures=0)
        radius *= rng.uniform(0.5, 0.9)
    bodies = rng.choice([1, 2, 3, 5], p=[0.8, 0.07, 0.07, 0.06])
    for _ in range(bodies):
        part = radius if bodies == 1 else radius * rng.uniform(0.25, 0.7)
        depth = outline(rng, size, part, centre + (radius - part) * _direction(rng))
        structures = rng.choice(4, p=[0.1, 0.35, 0.35, 0.2])
        image = _solid(rng, depth, part, image, structures)
    return image


def _direction(rng: Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def place(rng: Generator, size: int) -> tuple[float, complex]:
    """The scene's radius, and its centre x + iy from the middle of the window, in pixels."""
    radius = size * rng.uniform(0.3, 0.5)
    if rng.random() < 0.5:
        return radius, (size / 2 - radius) * rng.random() * _direction(rng)
    radius *= log_uniform(rng, 1.8, MAX_ZOOM)
    return radius, radius * rng.uniform(0.1, 1.1) * _direction(rng)


def _oval(
    size: int, radius: float, centre: complex, aspect: float = 1, angle: float = 0
) -> np.ndarray:
    u, v = frame(size, centre.real, centre.imag, angle)
    return 1 - np.sqrt(u**2 + (v / aspect) ** 2) / radius


def outline(rng: Generator, size: int, radius: float, centre: complex) -> np.ndarray:
    """A body's depth: about 1 in its middle, 0 on its surface, and negative outside."""
    angle = rng.uniform(0, 2 * math.pi)
    aspect = 1 if rng.random() < 0.3 else rng.triangular(0.3, 0.9, 1)
    shape = rng.choice(["ellipse", "polygon", "blob"], p=[0.22, 0.22, 0.56])
    if shape == "polygon":
        sides = rng.choice([3, 4, 4, 4, 5, 6, 8])
        jitter = rng.choice([0, 0.2]) * rng.uniform(-1, 1, sides)
        normals = (2 * np.pi * (np.arange(sides) + jitter) / sides).tolist()
        u, v = frame(size, centre.real, centre.imag, angle)
        reach = np.max([u * math.cos(a) + v * (math.sin(a) / aspect) for a in normals], axis=0)
        return 1 - reach / (radius * max(0.7, math.cos(math.pi / sides)))
    depth = _oval(size, radius, centre, aspect, angle)
    if shape == "blob":
        length = log_uniform(rng, 0.2, 0.7)
        wobble = length * rng.uniform(0.1, 0.4)
        depth += wobble * (smooth_noise(rng, size, length * radius) - 0.7)
        if rng.random() < 0.3:
            depth += log_uniform(rng, 0.5, 4) / radius * fractal_noise(rng, size, 2)
    return depth


def _solid(
    rng: Generator, depth: np.ndarray, radius: float, behind: np.ndarray, structures: int
) -> np.ndarray:
    """Paint a body over `behind`: nested layers, with structures that pierce or lie under them."""
    size, inside = len(depth), region(depth)
    if not inside.any():
        return behind
    density = rng.uniform(0.25, 1)
    body = _material(rng, size, radius, density)
    level = 0.0
    layers = []
    for _ in range(rng.choice(4, p=[0.4, 0.3, 0.2, 0.1])):
        thickness = log_uniform(rng, max(1 / radius, 0.02), 0.5)
        level += thickness
        unevenness = thickness * rng.choice([0, 0.4]).item() * smooth_noise(rng, size, radius / 3)
        layer = region(depth - level + unevenness)
        if not layer.any():
            break
        body += layer * (_material(rng, size, radius, _contrasting(rng, density)) - body)
        layers.append(layer)

    draws, weights = list(STRUCTURES), np.array(list(STRUCTURES.values()))
    for index in rng.choice(len(draws), structures, p=weights / weights.sum()):
        share = draws[index](rng, size, radius)
        if layers and rng.random() < 0.6:
            share *= layers[rng.integers(len(layers))]
        body += share * (_contrasting(rng, density) - body)
    return behind + inside * (body - behind)


def _contrasting(rng: Generator, density: float) -> float:
    """A second material's density: a void, nearly the first one, or anything."""
    similar = density * (1 + rng.choice([-1, 1]) * log_uniform(rng, 0.03, 0.4))
    return float(rng.choice([0, similar, rng.random()], p=[0.25, 0.3, 0.45]))


def _material(rng: Generator, size: int, radius: float, density: float) -> np.ndarray:
    """Uniform more often than not; otherwise graded, textured, or both."""
    variation = np.zeros((size, size), np.float32)
    if rng.random() < 0.25:
        length = radius * log_uniform(rng, 0.3, 1.5)
        variation += log_uniform(rng, 0.02, 0.3) * smooth_noise(rng, size, length)
    if rng.random() < 0.25:
        variation += log_uniform(rng, 0.01, 0.25) * fractal_noise(rng, size, rng.uniform(0.5, 2))
    return density * np.exp(variation)


def _cloud(rng: Generator, size: int, radius: float, centre: complex) -> np.ndarray:
    """A body with no surface, filled or hollow, calm or turbulent: a flame, a jet, a plume."""
    depth = _oval(size, radius, centre, rng.triangular(0.3, 1, 1), rng.uniform(0, math.pi))
    depth += log_uniform(rng, 0.01, 0.2) * smooth_noise(rng, size, radius / 4)
    peak = rng.uniform(0.35, 0.6) if rng.random() < 0.35 else 1.0
    profile = np.maximum(1 - (depth / peak - 1) ** 2, 0) ** log_uniform(rng, 0.7, 4)
    turbulence = log_uniform(rng, 0.01, 0.5) * fractal_noise(rng, size, rng.uniform(1.5, 3))
    return profile * np.exp(turbulence)


def observed(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Add what an instrument would: blur, a scale, and at times a faint background or noise."""
    size = len(image)
    if rng.random() < 0.55:
        image = gaussian_filter(image, log_uniform(rng, 0.4, 2.5))
    # The floor keeps a window that catches only a faint fringe from being stretched.
    image = image * (rng.triangular(0.2, 1, 1) / max(image.max(), 0.3))
    if rng.random() < 0.12:
        drift = smooth_noise(rng, size, size * log_uniform(rng, 0.15, 1))
        image += log_uniform(rng, 0.003, 0.03) * (1.5 + drift)
    if rng.random() < 0.15:
        image += log_uniform(rng, 0.002, 0.015) * (1 + fractal_noise(rng, size, rng.random()))
    return image.clip(0, 1)

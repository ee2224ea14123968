"""Random shapes about the origin, with a radius near 1. Points are complex numbers."""

import numpy as np
from numpy.random import Generator

from svct_tools.phantoms.fields import log_uniform

Shape = list[np.ndarray]
"""The union of closed polygons."""

POINTS = 48
_TURN = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)


def oval(rng: Generator, intricacy: float) -> Shape:
    """`intricacy` runs from 0 to 1, here and below."""
    orders = np.arange(2, 7)[:, None]
    ripple = rng.normal(size=orders.shape) / orders * np.cos(orders * _TURN + rng.uniform(0, 7))
    return [np.exp(0.55 * intricacy**2 * ripple.sum(0) + 1j * _TURN)]


def polygon(rng: Generator, intricacy: float) -> Shape:
    count = rng.choice([3, 4, 4, 4, 5, 6, 7])
    bearings = 2 * np.pi * (np.arange(count) + 0.5 + intricacy * rng.uniform(-0.4, 0.4, count))
    return [_sampled((1 - 0.4 * intricacy * rng.random(count)) * np.exp(1j * bearings / count))]


def star(rng: Generator, intricacy: float) -> Shape:
    count = 2 * rng.integers(3, 8)
    radii = np.where(np.arange(count) % 2, rng.uniform(0.3, 0.7), 1.1)
    radii *= 1 - 0.4 * intricacy * rng.random(count)
    bearings = 2 * np.pi * (np.arange(count) + intricacy * rng.uniform(-0.4, 0.4, count)) / count
    return [_sampled(radii * np.exp(1j * bearings))]


def slot(rng: Generator, intricacy: float) -> Shape:
    """A stroke that is straight, bent or winding."""
    along = np.linspace(-1, 1, POINTS // 2)
    heading = rng.normal() * along + rng.normal() * np.cos(rng.uniform(2, 7) * along)
    path = np.cumsum(np.exp(1.3j * intricacy * heading)) * rng.uniform(2.2, 4.5) / len(along)
    return [_stroke(path - path.mean(), log_uniform(rng, 0.18, 0.45))]


def branches(rng: Generator, intricacy: float) -> Shape:
    """Bars, each of which starts on an earlier one."""
    width, square = log_uniform(rng, 0.18, 0.38), rng.random() < 0.5
    paths = [np.linspace(-1, 1, POINTS // 4) + 0j]
    for _ in range(1 + rng.binomial(3, intricacy)):
        parent = paths[rng.integers(len(paths))]
        turn = np.pi / 2 if square else rng.uniform(0.6, 2.5)
        heading = np.exp(1j * (np.angle(parent[-1] - parent[0]) + rng.choice([-1, 1]) * turn))
        reach = np.linspace(-rng.choice([width, 1]), 1, len(parent)) * rng.uniform(0.7, 1.2)
        paths.append(parent[rng.choice([1, len(parent) // 2, -2])] + heading * reach)
    return [_stroke(path - np.mean(paths), width) for path in paths]


def _stroke(path: np.ndarray, half_width: float) -> np.ndarray:
    side = 1j * half_width * np.exp(1j * np.angle(np.gradient(path)))
    return np.concatenate([path + side, (path - side)[::-1]])


def _sampled(corners: np.ndarray) -> np.ndarray:
    """With points along the sides too, at which overlaps are looked for."""
    return np.linspace(corners, np.roll(corners, -1), POINTS // len(corners), False).T.ravel()

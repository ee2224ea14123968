"""What the `generic` prior is trained on: solid objects, flows, and cut-outs of real images."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.ndimage import map_coordinates

from svct_tools.phantoms.fields import frame, log_uniform, region, require_size
from svct_tools.phantoms.flows import random_flow
from svct_tools.phantoms.objects import observed, outline, place, scene

REAL_FRACTION = 0.3
FLOW_FRACTION = 0.3  # of the rest


def random_assorted(
    rng: Generator, size: int, real_image: Callable[[Generator], np.ndarray] | None = None
) -> np.ndarray:
    """One image, float32 (size, size) in [0, 1]. `real_image` picks one of the user's."""
    require_size(size)
    if real_image and rng.random() < REAL_FRACTION:
        return _cut_out(rng, size, real_image(rng))
    radius, centre = place(rng, size)
    if rng.random() < 0.2:  # A small object in a wide field.
        radius = max(size * rng.uniform(0.1, 0.3), 4)
        centre = complex(*rng.normal(0, (size / 2 - radius) / 3, 2))
    draw = random_flow if rng.random() < FLOW_FRACTION else scene
    return observed(rng, draw(rng, size, radius, centre))


def _cut_out(rng: Generator, size: int, image: np.ndarray) -> np.ndarray:
    """A real image at any angle and in new grey levels, whole or in part."""
    zoom = rng.uniform(0.6, 1.1) if rng.random() < 0.6 else log_uniform(rng, 1.1, 2.5)
    x, y = rng.normal(0, size * max(0.03, (zoom - 1) / 5), 2).tolist()
    u, v = frame(size, x, y, rng.uniform(0, 2 * math.pi))
    step = min(image.shape) / (size * zoom)
    rows, columns = v * step + image.shape[0] / 2, rng.choice([-1, 1]) * u * step
    cut = map_coordinates(image, [rows, columns + image.shape[1] / 2], order=3).clip(0, 1)
    if rng.random() < 0.6:
        # Other materials have other contrasts. Air stays empty.
        levels = np.cumsum(rng.exponential(size=6))
        levels[1:] = rng.permutation(levels[1:]) if rng.random() < 0.3 else levels[1:]
        cut = np.interp(cut, np.linspace(0, 1, 7), [0, *levels]).astype(np.float32)
    if rng.random() < 0.3:
        cut *= region(outline(rng, size, size * rng.uniform(0.25, 0.5), 0j))
    return (cut * (rng.triangular(0.4, 1, 1) / max(cut.max(), 0.3))).clip(0, 1)

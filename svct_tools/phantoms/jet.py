"""Synthetic cross-sections of a hot round jet on its way to a wall.

This is kinematics, and solves no flow equation. A round temperature profile is stirred by maps
that keep areas, as a slow flow does: each pixel is traced back to where its air came from. The
image is the density deficit, which interferometry measures: 0 in still air.

Positions are complex numbers, with the image spanning −1 to 1.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage, special

from svct_tools.phantoms.drift import Drift, drifting_noise
from svct_tools.phantoms.fields import frame, require_size

NOZZLE_RADIUS = 0.34
OVERHEAT = 0.45  # (nozzle temperature − ambient) / ambient
WALL_REGION = 0.6  # The share of the way to the wall at which the jet starts to spread along it.
STIRS = 4
OPTICAL_BLUR = 0.7  # pixels
# In a volume:
PERSISTENCE = 0.3  # The share of the way to the wall over which the jet keeps its outline.
ELONGATION = 2.0  # How much longer an eddy is along the axis than across it.
LARGEST_EDDY = 0.05  # A share of the image's side.


class Chance(NamedTuple):
    """Where a section's random numbers come from. A lone section takes them all from one place.

    In a volume, `steady` gives every section the same, and `drift` and `noise` give nearly the
    same to neighbours. `merged` is the distance that sets the number of vortices.
    """

    steady: Generator
    drift: Generator | Drift
    noise: Callable[[], np.ndarray]
    merged: float


def random_jet(rng: Generator, size: int) -> np.ndarray:
    return jet_section(rng, size, rng.random())


def jet_section(rng: Generator, size: int, distance: float) -> np.ndarray:
    """The section at `distance` from the nozzle (0) to the wall (1)."""
    chance = Chance(rng, rng, lambda: rng.standard_normal((size, size)), distance)
    return _section(chance, size, distance)


def jet_slice(seed: int, size: int, index: int, count: int) -> np.ndarray:
    """One of `count` sections of the same jet, a pixel apart, from the nozzle to the wall."""
    distance = (index + 0.5) / count
    steady, outline, eddies = (np.random.default_rng([seed, stream]) for stream in range(3))

    def noise() -> np.ndarray:
        return drifting_noise(eddies, size, index / ELONGATION, LARGEST_EDDY * size)

    # Vortices cannot merge without a jump between two slices, so their number stays the same.
    chance = Chance(steady, Drift(outline, distance, PERSISTENCE), noise, WALL_REGION)
    return _section(chance, size, distance)


def _section(chance: Chance, size: int, distance: float) -> np.ndarray:
    require_size(size)
    steady, drift, noise, _ = chance
    x, y = drift.normal(0, 0.008 * size * (1 + distance), 2)
    right, down = frame(size, x, y, 0)
    grid = (right + 1j * down) * np.float32(2 / size)
    wall = max(0, (distance - WALL_REGION) / (1 - WALL_REGION))
    radius = NOZZLE_RADIUS * steady.uniform(0.9, 1.1) * (1 + 0.1 * distance)
    ring = radius + 0.16 + 0.17 * wall
    layer = 0.02 + 0.1 * distance

    r = np.abs(grid)
    stirred = _bump(r - radius, 1.5 * layer + 0.03) + wall * _bump(r - ring, 0.14)
    origin = grid - _turbulence(noise(), stirred, layer, 0.004 + 0.036 * distance)
    origin = _roll_up(chance, origin, radius, distance)
    r, azimuth = np.abs(origin), np.angle(origin)

    edge = radius * (1 + _modes(drift, azimuth, 0.01 + 0.07 * distance))
    heat = special.expit((edge - r) / (0.012 + 0.036 * distance)) * (1 - 0.15 * distance**2)
    if wall:
        crest = ring * (1 + _modes(drift, azimuth, 0.035))
        strength = np.clip(0.55 + _modes(drift, azimuth, 0.15), 0, 1) * math.sqrt(wall)
        sheet = 0.15 * wall * special.expit((crest - r) / 0.02)
        heat += (1 - heat) * np.maximum(sheet, strength * _bump(r - crest, 0.05))
    # Eddies too small to trace show only where hot and cold air are mixing.
    heat += 0.3 * heat * (1 - heat) * stirred.clip(0, 1) * _eddies(noise(), layer, 2 / 3)
    heat = heat.clip(0, 1) * special.expit((0.9 - np.abs(grid)) / 0.015) * steady.uniform(0.85, 1)
    deficit = heat * (1 + OVERHEAT) / (1 + OVERHEAT * heat)  # An ideal gas at constant pressure.
    return ndimage.gaussian_filter(deficit, OPTICAL_BLUR).astype(np.float32)


def _bump(offset: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-((offset / width) ** 2) / 2)


def _modes(rng: Generator | Drift, azimuth: np.ndarray, deviation: float) -> np.ndarray:
    """A random sum of the first azimuthal modes, with about this standard deviation."""
    waves = (rng.normal() / m * np.cos(m * azimuth + rng.uniform(0, math.tau)) for m in range(1, 6))
    return 1.2 * deviation * np.sum(list(waves), axis=0)


def _roll_up(chance: Chance, at: np.ndarray, radius: float, distance: float) -> np.ndarray:
    """Undo pairs of opposed vortices around the shear layer, which draw it out into mushrooms.

    Downstream they merge, into fewer and stronger ones.
    """
    steady, drift, _, merged = chance
    lobes = int(steady.integers(3, 8) + 6 * (1 - merged))
    spacing = math.pi / lobes
    turn, twist = steady.uniform(0, math.tau), 3.2 * min(1, 2.2 * distance)
    for vortex in steady.permutation(2 * lobes):
        azimuth = turn + spacing * (vortex + drift.normal(0, 0.25))
        centre = complex(radius * drift.normal(1.05, 0.08) * np.exp(1j * azimuth))
        angle = (-1) ** vortex * twist * drift.uniform(0.2, 1)
        core = 0.45 * radius * spacing * drift.uniform(0.7, 1.3)
        swirl = angle * _bump(np.abs(at - centre), core)
        at = centre + (at - centre) * (np.cos(swirl) + 1j * np.sin(swirl))
    return at


def _turbulence(noise: np.ndarray, where: np.ndarray, length: float, reach: float) -> np.ndarray:
    """How far a random flow without divergence has carried each pixel: about `reach`."""
    size = len(where)
    down, right = np.gradient(where * _eddies(noise, length, 7 / 6))
    speed = np.sqrt(np.average(down**2 + right**2, weights=where)) / where.max()
    pixels, moved = np.indices(where.shape), np.zeros((2, size, size))
    for _ in range(STIRS):
        flow = [ndimage.map_coordinates(part, pixels - moved, order=1) for part in (right, -down)]
        moved += np.array(flow) * (reach * size / 2 / speed / STIRS)
    return (moved[1] + 1j * moved[0]) * 2 / size


def _eddies(noise: np.ndarray, length: float, exponent: float) -> np.ndarray:
    """White noise, given unit variance and von Kármán's amplitudes, (k² + length⁻²)^−exponent.

    Kolmogorov's k^(−5/3) is an exponent of 2/3 for a scalar, and 7/6 for a stream function.
    """
    size = len(noise)
    k = math.pi * size * np.hypot(fft.fftfreq(size)[:, None], fft.rfftfreq(size))
    amplitude = (k**2 + length**-2) ** -exponent
    field = fft.irfft2(fft.rfft2(noise) * amplitude, (size, size))
    return field / field.std()

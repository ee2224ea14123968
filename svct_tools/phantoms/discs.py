"""Plates of one material, with holes cut out. The disc is that of the Helsinki challenge.

Holes are drawn on a finer grid, as white on black. Lengths are in units of the disc's radius.
"""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage, spatial

from svct_tools.phantoms import outlines
from svct_tools.phantoms.fields import frame, log_uniform, require_size, smooth_noise
from svct_tools.phantoms.outlines import Shape

FINE = 4
RADIUS, RADIUS_DEVIATION, OFFSET_DEVIATION = 0.4595, 0.0012, 0.011  # of the image's side
PLACES_TRIED = 24
SHAPES = (outlines.oval, outlines.polygon, outlines.star, outlines.slot, outlines.branches)
SHAPE_SHARES = (0.32, 0.27, 0.09, 0.14, 0.18)
LAYOUT_SHARES = (0.52, 0.1, 0.3, 0.08)


class _Sheet:
    def __init__(self, side: int, middle: complex, radius: float) -> None:
        self.side, self.middle, self.radius = side, middle, radius
        self.image = Image.new("L", (side, side))
        self._pen = ImageDraw.Draw(self.image)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """(...) -> (..., 2), as x and y."""
        return (self.middle + self.radius * points)[..., None].view(float)

    def fill(self, points: np.ndarray) -> None:
        self._pen.polygon(self.pixels(points).ravel().tolist(), 255)

    def line(self, points: np.ndarray, width: float, shade: int) -> None:
        self._pen.line(self.pixels(points).ravel().tolist(), shade, round(width * self.radius))


def random_disc(rng: Generator, size: int) -> np.ndarray:
    """1 in the plate and 0 in air, with the share of plate in the pixels of an edge."""
    require_size(size)
    side = FINE * size
    x, y = rng.normal(0, OFFSET_DEVIATION * side, 2)
    radius = side * rng.normal(RADIUS, RADIUS_DEVIATION)
    holes = _Sheet(side, complex(x, y) + (side - 1) / 2 * (1 + 1j), radius)
    reach = rng.uniform(0.76, 0.94)
    layouts = (_scattered, _lattice, _cells, _mottled)
    layouts[rng.choice(len(layouts), p=LAYOUT_SHARES)](rng, holes, reach)
    distance = np.hypot(*frame(side, x, y, 0)) / radius
    holes.image.paste(0, mask=Image.fromarray(distance > reach))
    rounded = holes.image.filter(ImageFilter.GaussianBlur(radius * log_uniform(rng, 0.008, 0.032)))
    # What is not joined to the rim would fall out.
    pieces, _ = ndimage.label((np.asarray(rounded) < 128) & (distance < 1))
    rim = pieces.flat[np.argmin(np.abs(distance - (1 + reach) / 2))]
    return np.asarray(Image.fromarray((pieces == rim).astype(np.float32)).reduce(FINE))


def _family(rng: Generator, count: int, radius: float) -> list[Shape]:
    """Shapes that may share their kind, their size and their direction, or be copies."""
    kinds = rng.choice(len(SHAPES), rng.choice([1, 1, 1, 2, 4]), p=SHAPE_SHARES)
    intricacy, stretch = rng.random(), log_uniform(rng, 1, 2.6) ** rng.choice([0.2, 1])
    direction, swing = rng.uniform(0, 2 * np.pi), rng.choice([0.05, 0.25, 9, 9])
    sizes, copies = np.sort(rng.normal(0, rng.uniform(0.03, 0.35), count))[::-1], rng.random() < 0.2
    shapes, shape = [], None
    for size in radius * np.exp(sizes):
        if shape is None or not copies:
            shape = SHAPES[rng.choice(kinds)](rng, intricacy)
        flat = stretch * rng.lognormal(0, 0.1)
        pose = size / np.sqrt(flat) * np.exp(1j * rng.normal(direction, swing))
        shapes.append([pose * (flat * part.real + 1j * part.imag) for part in shape])
    return shapes


def _cut(holes: _Sheet, shapes: list[Shape], places: np.ndarray, reach: float, wall: float) -> None:
    """Cut each shape at the first of its places that leaves a wall, or else try it smaller."""
    taken = _Sheet(holes.side // 2, holes.middle / 2, holes.radius / 2)
    for shape, tried in zip(shapes, places, strict=True):
        outline, blocked = np.concatenate(shape), np.asarray(taken.image)
        for zoom in (1, 0.8, 0.6):
            points = tried[:, None] + zoom * np.append(outline, outline[::4] / 2)
            x, y = np.moveaxis(taken.pixels(points).astype(int).clip(0, taken.side - 1), -1, 0)
            free = tried[((np.abs(points) < reach) & (blocked[y, x] == 0)).all(1)]
            if len(free):
                for part in shape:
                    holes.fill(free[0] + zoom * part)
                    taken.fill(free[0] + zoom * part)
                    taken.line(free[0] + zoom * np.append(part, part[0]), 2 * wall, 255)
                break


def _scattered(rng: Generator, holes: _Sheet, reach: float) -> None:
    count = round(rng.triangular(1.5, 3.2, 5.6) ** 2)
    radius = min(0.3, reach * np.sqrt(log_uniform(rng, 0.2, 0.75) / count))
    places = reach * _in_circle(rng, count, PLACES_TRIED)
    _cut(holes, _family(rng, count, radius), places, reach, log_uniform(rng, 0.04, 0.16))


def _lattice(rng: Generator, holes: _Sheet, reach: float) -> None:
    pitch = rng.uniform(0.28, 0.55)
    places = _grid(rng, pitch, rng.uniform(0, 0.15))
    places = rng.permutation(places[np.abs(places) < reach - pitch / 4])
    shapes = _family(rng, len(places), pitch * rng.uniform(0.28, 0.48))
    _cut(holes, shapes, places[:, None], reach, 0.04)


def _cells(rng: Generator, holes: _Sheet, reach: float) -> None:
    """Nearly all is cut away, but for the walls of a Voronoi diagram, which may be bent."""
    seeds = _grid(rng, rng.triangular(0.2, 0.42, 0.75), rng.uniform(0.05, 0.4))
    diagram = spatial.Voronoi(seeds[np.abs(seeds) < 2.2, None].view(float))
    corners = diagram.vertices.view(complex)[:, 0]
    waves = rng.normal(0, rng.uniform(2, 9), (6, 2)).view(complex)[:, 0]
    bends = rng.normal(0, rng.choice([0, rng.uniform(0.005, 0.035)]), (6, 2)).view(complex)[:, 0]

    def bent(points: np.ndarray) -> np.ndarray:
        return points + np.cos((points[:, None] * waves).real + np.arange(6)) @ bends

    def outline(region: list[int]) -> np.ndarray:
        ends = corners[region]
        return bent(np.linspace(ends, np.roll(ends, -1), 8).T.ravel())

    wall, kept = log_uniform(rng, 0.05, 0.17), rng.choice([1, 1, 1, rng.uniform(0.6, 1)])
    regions = [region for region in diagram.regions if region and min(region) >= 0]
    near = [region for region in regions if np.abs(corners[region].mean()) < reach]
    cells = [outline(region) for region in near if rng.random() < kept]
    for cell in cells:
        holes.fill(cell)
    for cell in cells:
        holes.line(cell, wall * rng.lognormal(0, 0.12), 0)


def _mottled(rng: Generator, holes: _Sheet, reach: float) -> None:
    length, stretch = rng.uniform(0.06, 0.13) * holes.radius, log_uniform(rng, 1, 3)
    field = smooth_noise(rng, holes.side, length, stretch)
    holes.image.paste(255, mask=Image.fromarray(field > rng.uniform(0.15, 0.8)))


def _grid(rng: Generator, pitch: float, disorder: float) -> np.ndarray:
    """Square or hexagonal, at any place and in any direction."""
    across, down = np.mgrid[-12:13, -12:13].reshape(2, -1) + rng.random((2, 1))
    points = across + down * rng.choice([1j, np.exp(1j * np.pi / 3)]) * log_uniform(rng, 0.8, 1.4)
    points += rng.normal(0, disorder, (len(points), 2)).view(complex)[:, 0]
    return pitch * points * np.exp(2j * np.pi * rng.random())


def _in_circle(rng: Generator, *shape: int) -> np.ndarray:
    return np.sqrt(rng.random(shape)) * np.exp(2j * np.pi * rng.random(shape))

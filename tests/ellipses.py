"""Ellipses in closed form, along rays that are worked out here from the source and the detector."""

import numpy as np

# Density, centre and semi-axes, in units of the object's radius.
PLUM = [(1, 0.05, -0.04, 0.92, 0.7), (-0.6, -0.3, 0.1, 0.2, 0.32), (0.8, 0.45, -0.2, 0.16, 0.1)]


def sinogram(angles, detectors, radius, center=None, source=None, ellipses=PLUM, rays=3):
    """The mean of some `rays` across each detector. The densest chord is about 2."""
    center = (detectors - 1) / 2 if center is None else center
    places = (np.arange(rays * detectors) + 0.5) / rays - 0.5 - center
    across, towards_source = (np.exp(-1j * np.asarray(angles))[:, None] * k for k in (1, 1j))
    point = places * across
    heading = towards_source if source is None else source * towards_source - point
    total = 0
    for density, x, y, a, b in ellipses:
        start, way = (
            z.real / a + 1j * z.imag / b for z in (point / radius - complex(x, y), heading)
        )
        miss = (start * way.conj()).imag / abs(way)
        total += 2 * density * np.sqrt(np.maximum(1 - miss**2, 0)) * abs(heading) / abs(way)
    return total.reshape(len(angles), detectors, rays).mean(2)


def image(size, radius, ellipses=PLUM, fine=4):
    y, x = (np.indices((fine * size,) * 2) - (fine * size - 1) / 2) / (fine * radius)
    total = sum(v * (np.hypot((x - p) / a, (y - q) / b) < 1) for v, p, q, a, b in ellipses)
    return total.reshape(size, fine, size, fine).mean((1, 3)) / radius


def distance(found, truth):
    """Relative, inside the inscribed circle."""
    assert found.shape == truth.shape
    inside = np.hypot(*(np.indices(truth.shape) - (len(truth) - 1) / 2)) < len(truth) / 2 - 1
    return np.linalg.norm((np.asarray(found) - truth)[inside]) / np.linalg.norm(truth[inside])


def turn(views, degrees):
    return np.deg2rad(np.arange(views) * degrees / views)


def noisy(values, level=0.005):
    return values + np.random.default_rng(0).normal(0, level, np.shape(values))

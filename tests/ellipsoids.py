"""Ellipsoids in a cone beam, with exact line integrals. Nothing here uses svct."""

import numpy as np

# The value, the middle (X, Y, Z) and the half axes, in units of the radius.
ELLIPSOIDS = [
    (0.6, (0, 0, 0), (0.95, 0.8, 0.9)),
    (0.4, (0.3, -0.2, 0.45), (0.3, 0.35, 0.25)),
    (-0.4, (-0.35, 0.2, -0.4), (0.3, 0.3, 0.25)),
]


def _within(fine):
    return (np.arange(fine) + 0.5) / fine - 0.5


def volume(size, heights, radius, fine=2, shapes=ELLIPSOIDS):
    """The mean over each voxel, (heights, size, size)."""
    across = (np.arange(size)[:, None] - (size - 1) / 2 + _within(fine)).ravel() / radius
    slices = np.zeros((len(heights), size, size))
    for image, height in zip(slices, heights, strict=True):
        up = (height + _within(fine))[:, None, None] / radius
        for value, (x, y, z), (a, b, c) in shapes:
            flat = ((across - x) / a) ** 2 + ((across[:, None] - y) / b) ** 2
            inside = flat < 1 - ((up - z) / c) ** 2
            image += value * inside.reshape(fine, size, fine, size, fine).mean((0, 2, 4))
    return slices


def readings(angles, detectors, heights, radius, source, fine=1, shapes=ELLIPSOIDS):
    """The mean over fine² rays to each detector, (heights, views, detectors)."""
    u = (np.arange(detectors)[:, None] - (detectors - 1) / 2 + _within(fine)).ravel()
    v = (np.asarray(heights)[:, None] + _within(fine)).reshape(-1, 1)
    views = []
    for angle in angles:
        cos, sin = np.cos(angle), np.sin(angle)
        start = np.array([source * sin, source * cos, 0])
        ray = np.stack(np.broadcast_arrays(u * cos, -u * sin, v), -1) - start
        ray /= np.linalg.norm(ray, axis=-1, keepdims=True)
        view = 0
        for value, middle, half in shapes:
            p, d = (start / radius - middle) / half, ray / radius / half
            speed = (d * d).sum(-1)
            view += value * 2 * np.sqrt(np.maximum((d @ p) ** 2 - speed * (p @ p - 1), 0)) / speed
        views.append(view.reshape(-1, fine, detectors, fine).mean((1, 3)))
    return np.stack(views, 1)

"""Ellipsoids in a cone beam, with exact line integrals. Nothing here uses svct."""

from itertools import product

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


def along(points, directions, radius, shapes=ELLIPSOIDS):
    """The integrals along the lines through these points, (..., 3) -> (...)."""
    directions, total = directions / np.linalg.norm(directions, axis=-1, keepdims=True), 0
    for value, middle, half in shapes:
        p, d = (points / radius - middle) / half, directions / radius / half
        speed = (d * d).sum(-1)
        squared = (d * p).sum(-1) ** 2 - speed * ((p * p).sum(-1) - 1)
        total += value * 2 * np.sqrt(np.maximum(squared, 0)) / speed
    return total


def of_vectors(vectors, detectors, heights, radius, parallel=False, fine=1, shapes=ELLIPSOIDS):
    """As `readings`, for rows of 12 numbers: the source, the detector's middle, and its steps."""
    u = (np.arange(detectors)[:, None] - (detectors - 1) / 2 + _within(fine)).reshape(-1, 1)
    v = (np.asarray(heights)[:, None] + _within(fine)).reshape(-1, 1, 1)
    views = []
    for source, middle, column, row in np.reshape(vectors, (-1, 4, 3)):
        points = middle + u * column + v * row
        view = along(points, source if parallel else points - source, radius, shapes)
        views.append(view.reshape(-1, fine, detectors, fine).mean((1, 3)))
    return np.stack(views, 1)


def cameras(angles, source, rng, roll=0.1, elevation=0.2):
    """Vectors of cameras that differ in distance, zoom, offset, roll and elevation.

    With no `source` they are parallel beams. The detectors stand behind the object.
    """
    vectors = []
    for angle in angles:
        tilt, turn, zoom, far = rng.uniform(
            [-elevation, -roll, 0.95, 0.9], [elevation, roll, 1.1, 1.2]
        )
        right = np.array([np.cos(angle), -np.sin(angle), 0])
        back = np.array([np.sin(angle), np.cos(angle), np.tan(tilt)]) * np.cos(tilt)
        up, zoom = np.cross(right, back), zoom * (1.5 if source else 1)
        column = zoom * (np.cos(turn) * right + np.sin(turn) * up)
        row = zoom * (np.cos(turn) * up - np.sin(turn) * right)
        middle = -back * (source or 80) * far / 2 + rng.uniform(-2, 2, 2) @ [column, row]
        vectors.append([back * (source * far if source else 1), middle, column, row])
    return np.reshape(vectors, (-1, 12))


def level_cameras(angles, source, rng):
    """Cameras whose middle row is in the plane Z = 0, and does not quite face the source."""
    vectors = cameras(angles, source, rng, roll=0, elevation=0).reshape(-1, 4, 3)
    vectors[:, 1, 2] = 0
    vectors[:, 2, :2] += rng.uniform(-0.1, 0.1, (len(vectors), 2))
    return vectors


def for_astra(vectors):
    """Those as rows of ASTRA's `parallel_vec` or `fanflat_vec`, whose Y points up."""
    return (vectors[:, :3, :2] * (1, -1)).reshape(-1, 6)


def on_an_arc(angles, source, columns, heights, radius, fine=1):
    """As `readings`, for a curved detector whose `columns` count from the ray through the axis."""
    turn, total = np.array(angles)[:, None], 0
    start = source * np.stack([np.sin(turn), np.cos(turn), 0 * turn], -1)
    for across, up in product(_within(fine), repeat=2):
        heading, rise = turn - (columns + across) / source, (heights[:, None, None] + up) / source
        rays = np.broadcast_arrays(-np.sin(heading), -np.cos(heading), rise)
        total += along(start, np.stack(rays, -1), radius)
    return total / fine**2


def readings(angles, detectors, heights, radius, source, fine=1, shapes=ELLIPSOIDS):
    """The mean over fine² rays to each detector, (heights, views, detectors)."""
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros(len(angles))
    vectors = [source * sin, source * cos, *[zero] * 4, cos, -sin, *[zero] * 3, zero + 1]
    return of_vectors(np.transpose(vectors), detectors, heights, radius, False, fine, shapes)

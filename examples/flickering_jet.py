"""A jet that flickers, filmed by six uneven cameras: python flickering_jet.py FOLDER

Each slice is a sum of Gaussian blobs, so its line integrals are exact and owe nothing to svct. The
steady part is lopsided, and the eddies of its shear layer travel downstream from frame to frame.
It writes camera0.tif to camera5.tif (frames, rows, pixels), cameras.csv, and truth.npy.
"""

import argparse
from pathlib import Path

import numpy as np
import tifffile

COLUMNS = ("angle_deg", "center", "magnification", "gain")
# A blob is its peak value, X, Y and standard deviation. Lengths are in units of the image's width.
STEADY = np.array(
    [
        (0.50, -0.01, 0.00, 0.085),
        (0.30, 0.10, 0.05, 0.050),
        (0.22, -0.05, 0.11, 0.040),
        (0.18, -0.09, -0.08, 0.055),
    ]
)
SHEAR_RADIUS, EDDY_LENGTH, EDDY_SPACING, SPEED = 0.15, 0.06, 0.012, 0.15


def cameras(size, uneven=True):
    """A row of `COLUMNS` for each. Uneven ones are off by up to 2 pixels, 4% and 5%."""
    errors = [(2, -1.3, 0.6, -2, 1.5, -0.8), (4, -3, 1, -4, 3, -1), (-5, 3, 5, -2, -4, 3)]
    offset, zoom, gain = uneven * np.array(errors, float)
    angles = np.arange(6) * 30.0
    return np.column_stack([angles, (size - 1) / 2 + offset, 1 + zoom / 100, 1 + gain / 100])


def jet(frames, slices, size, seed=0):
    """Each frame's blobs, as (slices, blobs, 4) with lengths in pixels."""
    height = np.arange(slices)[:, None] / size
    widening = 1 + 0.25 * height / max(height.max(), 1)
    near = int((height.max() + 8 * EDDY_LENGTH) / EDDY_SPACING)
    for frame in range(frames):
        first = int((frame * SPEED - height.max() - 4 * EDDY_LENGTH) / EDDY_SPACING)
        numbers = np.arange(first, first + near)
        draws = [np.random.default_rng([seed, number % 2**32]).random(4) for number in numbers]
        strength, turn, radius, width = np.transpose(draws)
        along = height - (frame * SPEED - numbers * EDDY_SPACING)
        value = (0.42 * strength - 0.12) * np.exp(-0.5 * (along / EDDY_LENGTH) ** 2)
        place = SHEAR_RADIUS * (0.8 + 0.4 * radius) * np.exp(2j * np.pi * turn)
        eddies = np.stack(np.broadcast_arrays(value, place.real, place.imag, 0.03 + width / 50), -1)
        blobs = np.hstack([np.broadcast_to(STEADY, (slices, *STEADY.shape)), eddies])
        blobs[..., 1:] *= size * widening[..., None]
        yield blobs


def image(blobs, size):
    """One frame's true slices, (slices, size, size)."""
    value, x, y, width = np.moveaxis(blobs, -1, 0)[..., None]
    places = np.arange(size) - (size - 1) / 2
    across, down = (np.exp(-0.5 * ((places - middle) / width) ** 2) for middle in (x, y))
    return (value * down).swapaxes(1, 2) @ across


def film(blobs, table, pixels):
    """What the cameras of the table measure in one frame, (slices, cameras, pixels)."""
    value, x, y, width = np.moveaxis(blobs, -1, 0)[..., None, None]
    degrees, center, magnification, gain = table.T[..., None]
    angle, s = np.deg2rad(degrees), (np.arange(pixels) - center) / magnification
    distance = s - (x * np.cos(angle) - y * np.sin(angle))
    integrals = value * width * np.sqrt(2 * np.pi) * np.exp(-0.5 * (distance / width) ** 2)
    return gain * integrals.sum(1)


def series(frames, slices, size, table, noise=0.01, seed=0):
    """The truth (frames, slices, size, size), and measurements (frames, slices, cameras, size).

    `noise` is a fraction of the largest line integral.
    """
    made = [(image(b, size), film(b, table, size)) for b in jet(frames, slices, size, seed)]
    truth, clean = (np.array(part, np.float32) for part in zip(*made, strict=True))
    normal = np.random.default_rng(seed).standard_normal(clean.shape, np.float32)
    return truth, clean + noise * (clean / table[:, 3:]).max().item() * normal


def write_table(path, table):
    np.savetxt(path, table, "%.6g", ",", header=",".join(COLUMNS), comments="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, default in {"frames": 50, "slices": 16, "size": 64, "noise": 0.01, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    given = parser.parse_args()
    table = cameras(given.size)
    truth, measured = series(given.frames, given.slices, given.size, table, given.noise, given.seed)
    given.folder.mkdir(parents=True, exist_ok=True)
    for number, stack in enumerate(np.moveaxis(measured, 2, 0)):
        tifffile.imwrite(given.folder / f"camera{number}.tif", stack, photometric="minisblack")
    write_table(given.folder / "cameras.csv", table)
    np.save(given.folder / "truth.npy", truth)


if __name__ == "__main__":
    main()

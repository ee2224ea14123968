"""Error bars across slices, on the middle of each long validation scan: 384 samples in all."""

import math
from itertools import product

import numpy as np
import zarr
from scipy import ndimage

from benchmarks.harness import data, scores, svct, table, verdict, work

PATIENTS = ("val/LIDC-IDRI-0003", "val/CPTAC-PDA-C3L-00189")
VIEWS, SLICES, SAMPLES = (6, 18), 12, 4
TILES = 8  # across the image, for the standard errors
TOLERANCE = 0.2
SOLID = 0.25  # about −500 HU
# How far each slice's own figures may move. The two runs share no random numbers.
UNCHANGED = {"spread_skill": 0.1, "psnr": 0.5, "nmc": 0.05}
QUANTITIES = {
    "One slice": lambda x: x,
    "Mean of 4": lambda x: x.reshape(-1, 4, *x.shape[1:]).mean(1),
    "Mean of 12": lambda x: x.reshape(-1, 12, *x.shape[1:]).mean(1),
    "Difference": lambda x: np.diff(x, axis=0),
}


def middle_slices(patient):
    images = zarr.open_array(svct("import", data(f"ct128/{patient}.npz")))
    first, path = (images.shape[0] - SLICES) // 2, work(f"{patient.replace('/', '-')}.npy")
    np.save(path, images[first : first + SLICES])
    return path


def body_of(truth):
    """The largest solid shape, which leaves out the couch and the air."""
    shapes, _ = ndimage.label(ndimage.binary_opening(truth.max(0) > SOLID, iterations=2))
    largest = shapes == np.bincount(shapes[shapes > 0]).argmax()
    return ndimage.binary_dilation(ndimage.binary_fill_holes(largest), iterations=2)


def spread_skill(samples, truth, region):
    """With its standard error, by leaving out each tile of the image in turn."""
    side = truth.shape[-1] // TILES
    spread, error = (
        (region * squares.sum(0)).reshape(TILES, side, TILES, side).sum((1, 3))
        for squares in (samples.var(1, ddof=1) * (1 + 1 / SAMPLES), (samples.mean(1) - truth) ** 2)
    )
    others = np.sqrt((spread.sum() - spread) / (error.sum() - error))
    return math.sqrt(spread.sum() / error.sum()), others.std() * math.sqrt(others.size - 1)


def figures(path, truth, region=1):
    """The stretch, each quantity's spread-skill, and the slices' own scores."""
    store = zarr.open_array(path)
    samples = store[:].astype(float)
    ratios = [spread_skill(of(samples), of(truth), region) for of in QUANTITIES.values()]
    return store.attrs.get("volume", {}).get("stretch"), ratios, scores(path)[0]


def cells(stretch, ratios, own):
    spreads = (f"{ratio:.2f} ± {error:.2f}" for ratio, error in ratios)
    return stretch or "independent", *spreads, f"{own['psnr']:.2f}", f"{own['nmc']:.2f}"


def rows(patients=PATIENTS, options=("--prior", "ct")):
    for patient, views in product(patients, VIEWS):
        images = middle_slices(patient)
        sampling = (svct("project", images, "--views", views), "--samples", SAMPLES, *options)
        truth = np.load(images)
        made = [svct("reconstruct", *sampling, flag) for flag in ("--no-volume", "--volume")]
        apart, joined = (figures(path, truth) for path in made)
        (_, (_, *across), own), (_, _, before) = joined, apart
        met = verdict(
            *(abs(ratio - 1) <= TOLERANCE for ratio, _ in across),
            *(abs(own[key] - before[key]) <= most for key, most in UNCHANGED.items()),
        )
        yield patient, views, *cells(*apart), ""
        yield patient, views, *cells(*joined), met
        yield "Its body alone", views, *cells(*figures(made[1], truth, body_of(truth))), ""


def main():
    columns = ["Patient", "Views", "Stretch", *QUANTITIES, "PSNR", "NMC", "Target"]
    table(f"Spread-skill of {SAMPLES} samples of {SLICES} neighbouring slices", columns, rows())

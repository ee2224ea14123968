"""How often the intervals of `svct measure` hold the truth, in random balls of several volumes."""

from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import zarr

from benchmarks.harness import svct, table, verdict, work
from benchmarks.volumes import PATIENTS, SAMPLES, VIEWS, middle_slices
from svct_tools.data.comparison import Comparison, Given
from svct_tools.jobs.measure import measure

REGIONS, RADII = 50, (3, 24)  # a volume; pixels
JETS, JET_SLICES = {7: 8, 8: 4}, 48  # The samples of each seed. The first is examples/jet.sh.
OBJECT = 0.1  # A region's middle has at least this mean.


def volumes():
    """Each one's kind, its samples, and a threshold that outlines something in it."""
    for patient, views in product(PATIENTS, VIEWS):
        y = svct("project", middle_slices(patient), "--views", views)
        made = svct("reconstruct", y, "--samples", SAMPLES, "--prior", "ct", "--volume")
        yield f"Patients, {views} views", made, 0.5  # 0 HU, which parts muscle from fat
    for seed, samples in JETS.items():
        jet = svct("phantoms", "jet", "--volume", "-n", JET_SLICES, "--seed", seed)
        y = svct("project", jet, "--views", 6)
        made = svct("reconstruct", y, "--prior", "jet", "--samples", samples, "--volume")
        yield "Jets, 6 views", made, 0.5


def balls(path, rng):
    mean = zarr.open_array(path)[:].mean(1)
    places = np.moveaxis(np.indices(mean.shape), 0, -1)
    for middle in rng.choice(np.argwhere(mean > OBJECT), REGIONS):
        yield np.linalg.norm(places - middle, axis=-1) < np.exp(rng.uniform(*np.log(RADII)))


def held(case, mask, above, quantity):
    """None for a size that is plain, as when the whole ball is above the threshold."""
    (found,) = (
        record
        for record in measure(case, mask, (above, np.inf), None)
        if record["slice"] is None and record["quantity"] == quantity
    )
    return None if found["holds"] and not found["sd"] else found["holds"]


def rows():
    hits, rng, file = defaultdict(list), np.random.default_rng(0), work("ball.npy")
    for kind, path, above in volumes():
        case = Comparison.of(Path(path), Given())
        for ball in balls(path, rng):
            np.save(file, ball)
            hits[kind].append((held(case, file, -np.inf, "mean"), held(case, file, above, "size")))
    hits["All"] = [pair for pairs in hits.values() for pair in pairs]
    for kind, pairs in hits.items():
        counted = [[hit for hit in each if hit is not None] for each in zip(*pairs, strict=True)]
        cells = (f"{np.mean(each):.0%} of {len(each)}" for each in counted)
        yield kind, *cells, verdict(*(0.8 <= np.mean(each) <= 0.97 for each in counted))


def main():
    columns = ["Volumes", "Mean of the ball", "Size above a threshold in it", "80 to 97%"]
    table("90% intervals that hold the truth", columns, rows())

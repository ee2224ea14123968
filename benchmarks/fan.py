"""The fan beam: its sinograms beside exact ones, and the calibration of `moments` in it."""

import math

import numpy as np
import torch

from benchmarks.astra_peer import Astra
from benchmarks.harness import (
    near_one,
    relative_difference,
    scores,
    svct,
    table,
    verdict,
    with_error,
)
from svct_tools import Geometry, Projector
from tests import ellipses

SINOGRAMS, SAMPLES = 32, 2
SOURCE = round(64 / math.tan(math.radians(20)))  # for a fan of 40°


def accuracy():
    for size, source in ((128, SOURCE), (512, 2769)):
        geometry, radius = Geometry.even(size, 36, source), 0.45 * size
        x = torch.from_numpy(ellipses.image(size, radius, fine=8)).float()[None]
        forms = (Projector(geometry), Astra(geometry, "line"), Astra(geometry, "strip"))
        for rays, kind in ((1, "lines"), (8, "strips")):
            exact = ellipses.sinogram(geometry.angles, size, radius, source=source, rays=rays)
            ours, *theirs = (relative_difference(A(x)[0], torch.from_numpy(exact)) for A in forms)
            errors = (f"{error:.3%}" for error in (ours, *theirs))
            yield size, source, kind, *errors, verdict(ours <= 1.5 * np.min(theirs))


def calibration():
    truths = svct("prior-sample", "ct", "-n", SINOGRAMS, "--sampler", "second-order")
    for views in (6, 18):
        y = svct("project", truths, "--views", views, "--source-to-axis", SOURCE)
        (score,) = scores(svct("reconstruct", y, "--samples", SAMPLES))
        figures = with_error(score, "nmc"), with_error(score, "spread_skill", 2)
        yield views, *figures, verdict(near_one(score, nmc=0.03, spread_skill=0.08))


def main():
    columns = ["Size", "Source", "Exact along", "svct", "ASTRA line", "ASTRA strip", "Within 1.5x"]
    table("Distance from the exact sinogram of ellipses", columns, accuracy())
    columns = ["Views", "NMC", "Spread-skill", "Target"]
    table(f"moments in a 40° fan, {SINOGRAMS} draws from ct", columns, calibration())

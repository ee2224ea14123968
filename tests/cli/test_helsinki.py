"""The Helsinki example, on a disc that is simulated in the challenge's geometry and layout."""

import sys
from pathlib import Path

import numpy as np
import torch
from scipy.io import savemat

from svct_tools import Geometry, Measurement, Projector, load_prior, sample_posterior
from tests import ellipses

EXAMPLE = Path(__file__).parents[2] / "examples/helsinki"
DISC = [(1, 0, 0.02, 1, 1), (-1, 0.4, 0.1, 0.25, 0.15), (-1, -0.3, -0.4, 0.15, 0.3)]


def test_binary_finds_the_holes_and_the_level_from_60_degrees():
    geometry, prior = (
        Geometry.of(128, ellipses.turn(16, 60)),
        load_prior(EXAMPLE / "discs.safetensors"),
    )
    y = 58.8 * 1.04 * ellipses.sinogram(geometry.angles, 128, 58.8, ellipses=DISC)
    measurement = Measurement(
        Projector(geometry), torch.tensor(ellipses.noisy(y, 0.2)).float()[None], 0.2
    )
    found = sample_posterior(prior, measurement, "binary", steps=60)[0, 0].numpy()
    truth = 58.8 * ellipses.image(128, 58.8, DISC)
    assert np.mean((found > 0.5) != (truth > 0.5)) < 0.015
    assert abs(np.median(found[truth > 0.99]) - 1.04) < 0.02


def test_a_folder_of_limited_scans_is_solved_and_scored(shell, tmp_path):
    degrees = 200 + np.arange(0, 91, 10.0)
    y = 1.4 * ellipses.sinogram(np.deg2rad(degrees), 560, 235.3, source=2768.7, ellipses=DISC)
    softened = np.interp(y, (t := np.linspace(0, 3, 99)) + 0.03 * t**2 + 0.056 * t**3, t)
    lengths = {"distanceSourceOrigin": 410.66, "distanceSourceDetector": 553.74}
    parameters = {"angles": degrees, "pixelSizePost": 0.2, "geometryType": "Cone", **lengths}
    scan = {"sinogram": ellipses.noisy(softened + 0.014), "parameters": parameters}
    savemat(tmp_path / "htc2022_01a_limited.mat", {"CtDataLimited": scan})
    truth = ellipses.image(512, 235.3, DISC, fine=1) > 0
    savemat(tmp_path / "htc2022_01a_recon_fbp_seg.mat", {"reconFullFbpSeg": truth})
    quick = ("--samples", "3", "--steps", "12")
    table = shell(sys.executable, EXAMPLE / "score.py", tmp_path, tmp_path / "out", *quick).stdout
    assert np.load(tmp_path / "out/htc2022_01a.npy").shape == (512, 512)
    assert float(table.split("| 90° | 1 |")[1].split("|")[0]) > 0.9

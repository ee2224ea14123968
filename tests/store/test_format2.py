"""Format 2 adds `size` and `values`. Its files must open in every later release."""

import json
from pathlib import Path

import numpy as np
import zarr

from svct_tools.data.sinograms import Sinograms
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.geometry import Geometry
from svct_tools.store.store import Store

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def test_format_1_is_read_as_line_integrals_on_the_detectors_grid():
    store = Store(FIXTURES / "format1/sinograms.zarr")
    expected = Acquisition(Geometry.even(8, 3), sigma_y=store.attributes["sigma_y"])
    assert Sinograms.of(store).acquisition == expected


def test_format_2_opens_whole():
    store = Store(FIXTURES / "format2/sinograms.zarr")
    expected = Acquisition(Geometry.of(8, Geometry.even(8, 3).angles, 11), "deflections", 0.1)
    assert store.attributes["svct_format"] == 2 and Sinograms.of(store).acquisition == expected


def test_its_reconstructions_are_scored_and_made_again(svct):
    folder = FIXTURES / "format2"
    made = svct("reconstruct", folder / "sinograms.zarr", "--method", "tv").path
    kept = folder / "reconstructions.zarr"
    np.testing.assert_allclose(zarr.open_array(made)[:], zarr.open_array(kept)[:], atol=0.01)
    record = json.loads(svct("metrics", kept, "--features", "none", "--json").stdout)
    assert record["nmc"] < 2 and record["psnr"] > 10

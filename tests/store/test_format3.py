"""Format 3 adds `source`, `cone`, `field` and `sign`. Every later release must open it."""

from pathlib import Path

import numpy as np
import zarr

from svct_tools.data.sinograms import Sinograms
from svct_tools.store.store import Store

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/format3"


def test_a_negative_truncated_object_in_a_fan_opens_whole_and_is_made_again(svct):
    store = Store(FIXTURES / "scan-c152d7b81a88b727.zarr")
    sinograms = Sinograms.of(store)
    assert (store.attributes["svct_format"], sinograms.acquisition.geometry.source) == (3, 60)
    assert sinograms.prepared.sign == -1 and sinograms.prepared.field > sinograms.size
    ran = svct("reconstruct", store.path, "--method", "tv")
    kept = zarr.open_array(FIXTURES / "tv.zarr")[:]
    np.testing.assert_allclose(zarr.open_array(ran.path)[:], kept, atol=0.003)
    assert "do not fit" not in ran.stderr


def test_a_binned_cone_opens_whole_and_is_made_again(svct):
    store = Store(FIXTURES / "cone-7de065cc29dff9f0.zarr")
    assert Sinograms.of(store).acquisition.cone.slices == (4, 5)
    made = zarr.open_array(svct("reconstruct", store.path, "--method", "fbp").path)
    np.testing.assert_allclose(made[:], zarr.open_array(FIXTURES / "fdk.zarr")[:], atol=1e-5)
    assert (made.attrs["positions"], made.attrs["bin"]) == ([4, 5], 2)

"""Format 4 adds vectors, curved detectors and inner noise levels. Later releases must open it."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import zarr

from svct_tools.data.arrays import follow
from svct_tools.data.sinograms import Sinograms
from svct_tools.physics.geometry import Geometry
from svct_tools.store.store import Store


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    fixtures = Path(__file__).resolve().parents[1] / "fixtures/format4"
    monkeypatch.chdir(shutil.copytree(fixtures, tmp_path / "copy"))


@pytest.mark.parametrize("name", ["curved", "tilted", "photons"])
def test_sinograms_are_unedited_and_give_the_same_image(svct, name):
    kept = Store(Path(f"{name}-fbp.zarr"))
    sinograms = follow(kept, "sinograms", "")
    assert sinograms.attributes["svct_format"] == 4 and sinograms.id == sinograms.recipe_id
    made = zarr.open_array(svct("reconstruct", sinograms.path, "--method", "fbp").path)
    np.testing.assert_allclose(made[:], kept.read(0, len(kept)), atol=1e-4)


def test_a_prepared_scan_has_its_geometry_findings_and_noise():
    store = Store(Path("curved.zarr"))
    sinograms = Sinograms.of(store)
    geometry, prepared = sinograms.acquisition.geometry, sinograms.prepared
    assert (geometry.curved, geometry.source, prepared.views) == (True, 30, tuple(range(24)))
    assert prepared.scale == pytest.approx(0.15383, abs=1e-5)
    assert prepared.findings["dead"]["value"] == [1]
    levels = follow(store, "noise", "").read(0, 1)[0]
    assert np.isinf(levels[:, 1]).all() and np.isfinite(np.delete(levels, 1, axis=1)).all()


def test_vectors_are_read_as_the_tilt_that_they_were_made_from():
    found = Sinograms.of(Store(Path("tilted.zarr"))).acquisition.geometry
    expected = Geometry.even(16, 12).tilted(math.radians(5))
    np.testing.assert_allclose(found.vectors.table, expected.vectors.table, atol=1e-9)


def test_counted_photons_need_no_work_folder(svct, work):
    svct("project", "images.zarr", "--views", 3, "--photons", 1000, "-o", "new.zarr")
    shutil.rmtree(work, ignore_errors=True)
    for name in ("photons.zarr", "new.zarr"):
        assert Sinograms.of(Store(Path(name))).acquisition.photons.incident == 1000
        assert "NMC" in svct("reconstruct", name, "--method", "fbp").stderr

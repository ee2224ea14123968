import tomllib
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import xarray
import zarr

from svct_tools.errors import SvctError
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ENGINE = resolve_name(PROJECT["entry-points"]["xarray.backends"]["svct"])
VALUES = np.random.default_rng(0).random((3, 2, 4, 5, 6), np.float32)


def test_a_series_has_its_names_times_and_units():
    plan = Plan("x", "reconstructions", VALUES.shape[1:], Recipe("x", {}), frames=[2, 4, 8])
    stated = {"frame_rate": 4.0, "units": [2.0, 1.0, "kg/m³"]}
    work = Work(lambda rows, _: VALUES.reshape(-1, 4, 5, 6)[rows], 6, stated)
    path = fill(plan, lambda: work, Output())
    data = xarray.open_dataarray(path, engine=ENGINE)
    assert data.dims == zarr.open_array(path).metadata.dimension_names
    assert (data.dims, data.units) == (("t", "slice", "sample", "y", "x"), "kg/m³")
    mean = data.sel(t=1.0).isel(y=slice(None, None, -1)).mean("sample")
    np.testing.assert_allclose(mean, 2 * VALUES[1, :, :, ::-1].mean(1) + 1, rtol=1e-6)
    next(path.glob("c.*")).unlink()
    with pytest.raises(SvctError, match="unfinished"):
        xarray.open_dataarray(path, engine=ENGINE)


def test_a_released_store_opens_and_other_arrays_are_left_to_other_engines(tmp_path):
    path = ROOT / "tests/fixtures/format1/sinograms.zarr"
    data = xarray.open_dataarray(path, engine=ENGINE)
    assert data.dims == ("slice", "view", "detector")
    np.testing.assert_array_equal(data, zarr.open_array(path, mode="r")[:])
    zarr.create_array(tmp_path / "plain.zarr", data=VALUES)
    assert ENGINE().guess_can_open(path)
    assert not ENGINE().guess_can_open(tmp_path / "plain.zarr")

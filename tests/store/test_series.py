import json

import numpy as np
import pytest
import zarr

from svct_tools.data.arrays import each_frame, follow, open_array
from svct_tools.errors import SvctError
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store


def write(values, shard=None, batch=7):
    rows = values.reshape(-1, *values.shape[2:])
    frames = range(10, 10 + 2 * len(values), 2)
    plan = Plan(
        "test", "sinograms", values.shape[1:], Recipe("test", {}), with_noise=True, frames=frames
    )
    work = Work(lambda some, advance: (rows[some], 2 * rows[some]), batch)
    return fill(plan, lambda: work, Output(), shard)


# Chunks of many frames, of a few, and of parts of one.
@pytest.mark.parametrize(("frames", "slices"), [(37, 1), (7, 5), (3, 21)])
def test_two_shards_write_what_zarr_and_each_frame_read(frames, slices):
    values = np.random.default_rng(0).random((frames, slices, 3, 4), np.float32)
    assert write(values, Shard(0, 2)) is None
    path = write(values, Shard(1, 2), batch=40)
    array = zarr.open_array(path)
    np.testing.assert_array_equal(array[:], values)
    assert array.metadata.dimension_names == ("t", "slice", "view", "detector")

    series = open_array(path, "sinograms", series=True)
    np.testing.assert_array_equal(series.read(3, 33), values.reshape(-1, 3, 4)[3:33])
    for frame, own in zip(each_frame(series), values, strict=True):
        assert (frame.shape, frame.number) == (own.shape, 10 + 2 * frame.index)
        np.testing.assert_array_equal(frame.read(slices // 2, 99), own[slices // 2 :])
    noise = follow(series.frame(2), "noise", "")
    np.testing.assert_array_equal(noise.read(0, slices), 2 * values[2])


def test_a_series_is_not_taken_for_slices():
    with pytest.raises(SvctError, match="is a series"):
        open_array(write(np.ones((2, 2, 3, 4))), "sinograms")


def test_a_series_with_too_few_frame_numbers_is_damaged():
    file = write(np.ones((2, 2, 3, 4))) / "zarr.json"
    metadata = json.loads(file.read_text())
    metadata["attributes"]["frames"].pop()
    file.write_text(json.dumps(metadata))
    with pytest.raises(SvctError, match="Expected 2 `frames`"):
        Store(file.parent)

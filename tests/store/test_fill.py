import errno
import json
import resource
from dataclasses import replace

import numpy as np
import pytest
import zarr

from svct_tools.data.arrays import follow
from svct_tools.errors import SvctError
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.seal import SEAL
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store

# Two chunks of 16 rows, and one of 8.
VALUES = np.random.default_rng(0).random((40, 8, 8), np.float32)


def plan(seed=0, shape=VALUES.shape):
    return Plan("test", "images", shape, Recipe("test", {"seed": seed}))


class Job:
    """Fills a store with `values`, and remembers which rows it was asked for."""

    def __init__(self, values=VALUES, batch_size=16, before=lambda rows: None):
        self.values, self.batch_size, self.before, self.asked = values, batch_size, before, []

    def __call__(self):
        return Work(self.compute, self.batch_size)

    def compute(self, rows, advance):
        assert len(rows) <= self.batch_size
        self.before(rows)
        self.asked += rows
        return self.values[rows]


def never():
    pytest.fail("The work was loaded, though there is nothing to do.")


@pytest.fixture
def store():
    return Store(fill(plan(), Job(), Output()))


@pytest.mark.parametrize("batch_size", [1, 5, 16, 20, 100])
def test_each_row_is_made_once_and_zarr_alone_reads_it(batch_size):
    job = Job(batch_size=batch_size)
    path = fill(plan(), job, Output())
    assert job.asked == list(range(40))
    array = zarr.open_array(path)
    assert (array.metadata.zarr_format, array.dtype) == (3, np.float32)
    np.testing.assert_array_equal(array[:], VALUES)
    np.testing.assert_array_equal(Store(path).read(15, 35), VALUES[15:35])
    files = {file.name for file in path.parent.rglob("*")}
    assert files == {path.name, "zarr.json", SEAL, "c.0.0.0", "c.1.0.0", "c.2.0.0"}


def test_a_finished_store_is_returned_without_loading_anything(store):
    assert fill(plan(), never, Output()) == store.path


def test_an_interrupted_store_is_refused_then_resumed(tmp_path):
    def interrupt(rows):
        if 16 in rows:
            raise KeyboardInterrupt

    output = Output(tmp_path / "x.zarr")
    with pytest.raises(KeyboardInterrupt):
        fill(plan(), Job(before=interrupt), output)
    with pytest.raises(SvctError, match="unfinished or damaged: 2 of 3"):
        Store(output.path).require_complete()
    assert np.isnan(zarr.open_array(output.path)[16:]).all()
    job = Job()
    fill(plan(), job, output)
    assert job.asked == list(range(16, 40))
    np.testing.assert_array_equal(zarr.open_array(output.path)[:], VALUES)


@pytest.mark.parametrize("cut_short", [False, True])
def test_a_chunk_lost_in_a_copy_is_noticed_and_made_again(store, cut_short):
    file = store.chunk_file(2)
    file.write_bytes(file.read_bytes()[:100]) if cut_short else file.unlink()
    with pytest.raises(SvctError, match="1 of 3"):
        store.require_complete()
    with pytest.raises(SvctError, match="damaged"):
        store.read(0, 40)
    job = Job()
    fill(plan(), job, Output())
    assert job.asked == list(range(32, 40)) and not store.additions()
    np.testing.assert_array_equal(store.read(0, 40), VALUES)


def test_a_flipped_bit_is_noticed(store):
    content = bytearray(store.chunk_file(1).read_bytes())
    content[-40] ^= 1
    store.chunk_file(1).write_bytes(content)
    with pytest.raises(SvctError, match=r"c\.1\.0\.0 is damaged"):
        store.read(16, 17)


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_constant_chunk_counts_as_written_and_diverged_samples_are_reported(value, capsys):
    values = np.full((20, 2, 8, 8), value)
    samples = replace(plan(shape=values.shape), kind="reconstructions")
    path = fill(samples, Job(values), Output())
    assert ("32 of the samples of items 0 to 15" in capsys.readouterr().err) == (value != 0)
    assert fill(samples, never, Output()) == path
    np.testing.assert_array_equal(Store(path).read(0, 20), values)


@pytest.mark.parametrize("kind", ["images", "sinograms"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused(tmp_path, kind, value):
    values, output = VALUES.copy(), Output(tmp_path / "x.zarr")
    values[17, 3, 4] = value
    with pytest.raises(SvctError, match=f"Item 17 of the {kind}"):
        fill(replace(plan(), kind=kind), Job(values), output)
    assert Store(output.path).missing() == [1, 2]


def test_noise_levels_resume_and_move_with_their_store(tmp_path):
    levels = np.where(VALUES > 0.9, np.inf, VALUES)
    noisy = replace(plan(), kind="sinograms", with_noise=True)

    def start():
        return Work(lambda rows, _: (VALUES[rows], levels[rows]), 5)

    made = Store(fill(noisy, start, Output()))
    made.noise.chunk_file(1).unlink()
    assert made.missing() == [1]
    moved = Store(fill(noisy, start, Output()).rename(tmp_path / "moved.zarr"))
    assert fill(noisy, never, Output(moved.path)) == moved.path
    np.testing.assert_array_equal(moved.read(0, 40), VALUES)
    np.testing.assert_array_equal(follow(moved, "noise", "").read(0, 40), levels)
    zarr.open_array(moved.noise.path)[0] = 1
    assert Store(moved.path).id != moved.recipe_id


def test_a_full_disk_leaves_a_store_that_resumes(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(rows):
        if 16 in rows:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))

    output = Output(tmp_path / "x.zarr")
    with pytest.raises(OSError) as failure:
        try:
            fill(plan(), Job(before=fill_disk), output)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert Store(output.path).missing() == [1, 2]
    np.testing.assert_array_equal(zarr.open_array(fill(plan(), Job(), output))[:], VALUES)


def test_the_last_shard_completes_the_store():
    first, second = Job(), Job()
    assert fill(plan(), second, Output(), Shard(1, 2)) is None
    assert fill(plan(), never, Output(), Shard(1, 2)) is None
    path = fill(plan(), first, Output(), Shard(0, 2))
    assert second.asked == list(range(16, 32))
    assert first.asked == [*range(16), *range(32, 40)]
    np.testing.assert_array_equal(zarr.open_array(path)[:], VALUES)


def test_a_torchrun_rank_does_its_share_first_then_what_others_left(monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "none", "RANK": "1", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    job = Job()
    fill(plan(), job, Output())
    assert job.asked == [*range(16, 32), *range(16), *range(32, 40)]


def test_bad_input_does_not_cost_the_store_that_force_would_replace(store):
    def refuse():
        raise SvctError("bad input")

    with pytest.raises(SvctError, match="bad input"):
        fill(plan(seed=1), refuse, Output(store.path, force=True))
    np.testing.assert_array_equal(store.read(0, 40), VALUES)


def test_a_writer_stops_when_its_store_is_replaced(tmp_path):
    output = Output(tmp_path / "x.zarr", force=True)
    overtaken = Job(before=lambda rows: fill(plan(seed=1), Job(1 - VALUES), output))
    with pytest.raises(SvctError, match="removed or replaced"):
        fill(plan(), overtaken, output)
    np.testing.assert_array_equal(zarr.open_array(output.path)[:], 1 - VALUES)


def test_a_later_format_is_refused(store):
    metadata = json.loads((store.path / "zarr.json").read_text())
    metadata["attributes"]["svct_format"] = 99
    (store.path / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(SvctError, match="Upgrade"):
        Store(store.path)


@pytest.mark.parametrize("item", [(128, 128), (180, 128), (6, 128), (1, 128, 128)])
def test_the_papers_data_set_takes_a_few_hundred_files(item):
    assert 100 < 50_000 / plan(shape=(50_000, *item)).chunk_rows < 512

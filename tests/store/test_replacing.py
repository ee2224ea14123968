"""What a command may replace, and when."""

import errno
import fcntl
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
import zarr

from svct_tools.errors import SvctError
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.scratch import remove_scratch, scratch
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store

PHANTOMS = ("phantoms", "ellipses", "--size", 8)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder="."):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def names():
    return {path.name for path in Path().iterdir()}


def constant(value, path="x.zarr", force=False, shard=None, before=lambda rows: None, source=None):
    """Fill a store of three chunks with `value`."""

    def compute(rows, advance):
        before(rows)
        return np.full((len(rows), 8, 8), value)

    links = {"images": Store(source).link} if source else {}
    recipe = Recipe("test", {"value": value}, {role: link.id for role, link in links.items()})
    plan = Plan("test", "images", (40, 8, 8), recipe, links)
    return fill(plan, lambda: Work(compute, 16), Output(Path(path), force), shard)


def values(path="x.zarr"):
    return set(zarr.open_array(path)[:].flat)


def stop_at_the_second_chunk(rows):
    if 16 in rows:
        raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["im.npy", "notes.partial", "inner.zarr/zarr.json"])
def test_force_refuses_a_store_that_holds_anything_else(svct, name):
    kept = constant(1) / name
    kept.parent.mkdir(exist_ok=True)
    with kept.open("wb") as file:
        np.save(file, np.eye(8))
    before = contents()
    command = ("import", kept, "--size", 8) if name == "im.npy" else PHANTOMS
    refused = svct(*command, "-o", "x.zarr", "--force", fails=True)
    assert f"holds {Path(name).parts[0]}" in refused.stderr and contents() == before


def test_force_refuses_every_ancestor_of_a_store(svct):
    first = constant(1, "a.zarr")
    third = constant(3, "c.zarr", source=constant(2, "b.zarr", source=first))
    with pytest.raises(SvctError, match="input was made from"):
        constant(4, first, force=True, source=third)
    refused = svct(
        "import", third, "--size", 8, "--window", "0:9", "-o", first, "--force", fails=True
    )
    assert "input was made from" in refused.stderr and values(first) == {1}


@pytest.mark.parametrize("name", ["im.npy", "im.tif"])
def test_force_refuses_an_export_that_the_store_came_from(svct, name):
    svct("export", svct(*PHANTOMS).path, "-o", name)
    imported = svct("import", name, "--size", 4).path
    before = contents()
    assert "is an input" in svct("export", imported, "-o", name, "--force", fails=True).stderr
    assert contents() == before


def test_the_refusal_names_what_differs(svct):
    svct(*PHANTOMS, "-n", 3, "-o", "x.zarr")
    assert "-n was 3 and is now 4" in svct(*PHANTOMS, "-n", 4, "-o", "x.zarr", fails=True).stderr


def test_a_failed_import_costs_nothing(svct):
    constant(1)
    images = np.random.default_rng(0).random((50, 8, 8))
    images[40, 0, 0] = np.nan
    np.save("bad.npy", images)
    svct("import", "bad.npy", "--size", 8, "--window", "0:1", "-o", "x.zarr", "--force", fails=True)
    assert values() == {1}


@pytest.mark.parametrize("old_is_deleted", [False, True])
def test_an_interrupted_replacement_resumes(old_is_deleted):
    constant(1)
    with pytest.raises(KeyboardInterrupt):
        constant(2, force=True, before=stop_at_the_second_chunk)
    assert values() == {1}
    if old_is_deleted:
        shutil.rmtree("x.zarr")
    asked = []
    assert constant(2, force=True, before=asked.extend) == Path("x.zarr")
    assert asked == list(range(16, 40)) and values() == {2} and names() == {"x.zarr"}


def test_the_last_shard_makes_the_replacement():
    constant(1)
    assert constant(2, force=True, shard=Shard(0, 2)) is None
    assert constant(2, force=True, shard=Shard(0, 2)) is None and values() == {1}
    assert constant(2, force=True, shard=Shard(1, 2)) == Path("x.zarr")
    assert values() == {2} and names() == {"x.zarr"}


def test_writers_at_once_share_one_replacement():
    constant(1)
    together, asked = Barrier(3, timeout=60), []

    def meet(rows):
        asked.extend(rows)
        together.wait()

    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(constant, 2, force=True, before=meet) for _ in range(3)]
    assert [run.result() for run in runs] == [Path("x.zarr")] * 3
    assert sorted(asked) == list(range(40)) and values() == {2} and names() == {"x.zarr"}


def test_force_does_not_cover_a_store_that_came_later():
    constant(1)
    with pytest.raises(SvctError, match="appeared while") as refusal:
        constant(2, force=True, before=lambda rows: constant(3, force=True))
    assert values() == {3}
    assert values(str(refusal.value).rpartition("kept in ")[2][:-1]) == {2}
    constant(2, force=True, before=pytest.fail)
    assert values() == {2} and names() == {"x.zarr"}


def test_a_file_put_in_the_old_store_during_the_work_is_kept():
    notes = constant(1) / "notes.txt"
    with pytest.raises(SvctError, match=r"(?s)holds notes\.txt.*kept in"):
        constant(2, force=True, before=lambda rows: notes.write_text("mine"))
    assert notes.read_text() == "mine"


def test_a_file_made_during_an_export_is_kept_and_so_is_the_export(svct, monkeypatch):
    store, read = constant(1), Store.read

    def meanwhile(*arguments):
        Path("y.npy").write_text("mine")
        return read(*arguments)

    monkeypatch.setattr(Store, "read", meanwhile)
    said = svct("export", store, "-o", "y.npy", "--force", fails=True).stderr
    kept = said.rpartition("kept in ")[2].strip()[:-1]
    assert Path("y.npy").read_text() == "mine" and set(np.load(kept).flat) == {1}
    assert "export of images" in svct("info", kept).stdout


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_dead_hosts_markers_hold_nothing_up(monkeypatch, code):
    def no_flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", no_flock)
    with pytest.raises(KeyboardInterrupt):
        constant(1, before=stop_at_the_second_chunk)
    for marker in ("x.zarr/.1.lock", ".x.zarr.lock"):
        Path(marker).write_text("4242\nanother-host\n")
    constant(1)
    assert values() == {1} and not list(Path().rglob("*.lock"))


def test_a_lock_that_another_host_removed_is_taken_again(monkeypatch):
    flock, calls = fcntl.flock, []

    def stale_at_first(*arguments):
        calls.append(arguments)
        if len(calls) % 2:
            raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
        flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", stale_at_first)
    constant(1)
    assert calls and values() == {1}


def test_where_flock_is_local_another_hosts_scratch_folder_stays(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with scratch(Path("x.tif")) as new:
        monkeypatch.setattr(socket, "gethostname", lambda: "another-host")
        remove_scratch(Path("x.tif"))
        assert new.parent.exists()


def test_where_flock_is_local_a_store_that_another_host_has_just_begun_stays(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    create_array, asked = zarr.create_array, []

    def overtaken(*arguments, **options):
        monkeypatch.setattr(zarr, "create_array", create_array)
        monkeypatch.setattr(socket, "gethostname", lambda: "another-host")
        constant(1, shard=Shard(1, 2))
        return create_array(*arguments, **options)

    monkeypatch.setattr(zarr, "create_array", overtaken)
    assert constant(1, shard=Shard(0, 2), before=asked.extend) == Path("x.zarr")
    assert values() == {1} and 16 not in asked


def test_a_result_that_was_kept_aside_is_not_replaced_by_the_next():
    for text in ("first", "second"):
        Path("y.txt").unlink(missing_ok=True)
        claim = Output().claim(Path("y.txt"), Recipe("test", {}), "note")
        with pytest.raises(SvctError, match="kept in"), claim.published() as new:
            new.write_text(text)
            Path("y.txt").write_text("mine")
    assert {file.read_text() for file in Path().glob("[!.]*")} == {"mine", "first", "second"}


def test_a_path_that_cannot_be_written_is_refused_before_the_work():
    Path("notes").touch()
    with pytest.raises(NotADirectoryError):
        Output().claim(Path("notes/out/x.tif"), Recipe("test", {}), "export")


def test_an_input_on_another_drive_is_linked_by_its_full_path(monkeypatch):
    def other_drive(*_):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    source = constant(1, "in/a.zarr")
    monkeypatch.setattr(os.path, "relpath", other_drive)
    made = constant(2, "out/b.zarr", source=source)
    assert Store(made).links["images"].places[0] == source.resolve()

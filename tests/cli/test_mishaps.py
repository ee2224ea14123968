"""Exports and figures that meet a kill, a signal, a full disk or an odd name."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure

from svct_tools.formats.export.axis import Axis
from svct_tools.formats.export.files import read_record
from svct_tools.formats.export.results import is_result
from svct_tools.formats.export.writers import Export
from svct_tools.report.figure_file import write_figure
from svct_tools.store.scratch import scratch
from svct_tools.store.store import Store

ROOT = Path(__file__).parents[2]
RECIPE_ID = "0123456789abcdef"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names():
    return {path.name for path in Path().iterdir()}


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        # Or a module that is first imported here would be cached cut short.
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("renames", range(4))
def test_an_npy_export_killed_at_any_rename_can_be_run_again(svct, images, monkeypatch, renames):
    other = svct("phantoms", "ellipses", "--size", 8).path
    svct("export", other, "-o", "out/y.npy")
    rename, done = Path.rename, []

    def killed(source, to):
        if len(done) == renames:
            shutil.copytree("out", "killed")
        done.append(to)
        return rename(source, to)

    monkeypatch.setattr(Path, "rename", killed)
    svct("export", images, "-o", "out/y.npy", "--force")
    assert len(np.load(svct("export", images, "-o", "killed/y.npy", "--force").path)) == 48
    left = {path.name for path in Path("killed").iterdir()}
    assert left == {"y.npy", "y.npy.svct.json", ".y.npy.svct"}


def test_a_lock_that_a_kill_left_without_its_folder_is_removed(svct, images):
    with scratch(Path("y.tif")) as new:
        lock = Path(f"{new.parent}.lock")
    lock.touch()
    svct("export", images, "-o", "y.tif")
    assert names() == {"y.tif", ".y.tif.svct"}


def test_sigterm_leaves_no_partial_file(svct, images, monkeypatch):
    def terminated(*_):
        assert names() and callable(signal.getsignal(signal.SIGTERM))
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Store, "read", terminated)
    svct("export", images, "-o", "y.tif", status=143)
    assert names() == set()


def test_an_interrupt_during_start_up_is_quiet():
    code = """
import sys
class Interrupt:
    def find_spec(self, name, *_):
        if name == "typer":
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupt())
import svct_tools.__main__
"""
    ran = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True)
    assert (ran.returncode, ran.stderr) == (130, b"")


def test_a_full_disk_is_named():
    with full_disk(), pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
        Export(np.ones((4, 64, 64)), (4, 64, 64), {}).write(Path("x.tif"))
    axes = dict.fromkeys("zyx", Axis(range(64)))
    with full_disk(), pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
        Export(np.ones((64, 64, 64)), (64, 64, 64), {}, axes=axes).write(Path("x.vtkhdf"))
    figure = Figure()
    figure.subplots()
    with full_disk(), pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
        write_figure(Path("x.pdf"), lambda: figure, RECIPE_ID)


@pytest.mark.parametrize("size", [1e-10, 1e12])
def test_a_pixel_size_that_tiff_cannot_state_costs_no_result(capsys, size):
    Export(np.ones((1, 4, 4)), (4, 4), {}, pixel_size=size).write(Path("x.tif"))
    assert "cannot state" in capsys.readouterr().err
    assert read_record(Path("x.tif"))["pixel_size_mm"] == size
    assert (tifffile.imread("x.tif") == 1).all()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
@pytest.mark.parametrize(
    "kind", [("--kind", "images"), ("--axes", "svd", "--angles", "0:180:16deg")]
)
def test_a_name_that_is_not_utf8_is_drawn(svct, images, kind):
    name = os.fsdecode(b"caf\xe9.npy")
    np.save(name, Store(images).read(0, 1))
    assert is_result(svct("show", name, *kind, "--items", 0).path)


@pytest.mark.parametrize("name", ["jet", "-", "0.5", "-x.zarr"])
def test_a_printed_path_cannot_be_taken_for_anything_else(svct, name):
    assert svct("phantoms", "ellipses", "--size", 8, "-o", f"./{name}").stdout == f"./{name}\n"


def test_a_path_of_two_lines_is_refused(svct):
    assert "two paths" in svct("phantoms", "ellipses", "-o", "a\nb", fails=True).stderr


def test_a_read_only_folder_names_the_work_folder(svct, monkeypatch):
    def read_only(path, *_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))

    monkeypatch.delenv("SVCT_WORK")
    monkeypatch.setattr(Path, "mkdir", read_only)
    command = ("phantoms", "ellipses", "--size", 8)
    assert "$SVCT_WORK" in svct(*command, fails=True).stderr
    assert "$SVCT_WORK" not in svct(*command, "-o", "out/x.zarr", fails=True).stderr

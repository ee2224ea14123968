import contextlib
import gc
import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from svct_tools.cli.main import main
from svct_tools.jobs.hardware import keep_freed_memory


def pytest_collection_finish():
    keep_freed_memory()  # as the command does
    gc.freeze()  # Or every full collection walks through all of torch and transformers again.


@pytest.fixture(scope="session")
def data():
    """The folder of public test data, which is not part of the repository."""
    folder = os.environ.get("SVCT_TEST_DATA")
    if not folder:
        pytest.skip("SVCT_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def session_work(tmp_path_factory):
    """Where fixtures that outlive one test put their outputs."""
    with mock.patch.dict(os.environ, SVCT_WORK=str(tmp_path_factory.mktemp("work"))):
        yield


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """Each test has a work folder of its own."""
    monkeypatch.setenv("SVCT_WORK", str(tmp_path / "work"))
    return tmp_path / "work"


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str

    @property
    def path(self):
        (line,) = self.stdout.splitlines()
        return Path(line)


def _stream(text=""):
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", write_through=True)


def _svct(*args, stdin=None, fails=False, status=None):
    """Run the command in this process. It must succeed, or with `fails` be refused briefly.

    `stdin` is text or a path, and `status` is any other exit status that is expected.
    """
    out, err, code = _stream(), _stream(), 0
    with (
        mock.patch.object(sys, "argv", ["svct", *map(str, args)]),
        mock.patch.object(sys, "stdin", _stream("" if stdin is None else f"{stdin}\n")),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    if isinstance(code, str):  # as the interpreter treats sys.exit(message)
        print(code, file=err)
        assert len(code.splitlines()) <= 2, code
        code = 1
    ran = Ran(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert ran.status == (int(fails) if status is None else status), ran.stderr
    return ran


@pytest.fixture(scope="session")
def svct():
    return _svct


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of the inputs below, which tests share and must not change."""
    return tmp_path_factory.mktemp("tiny")


@pytest.fixture(scope="session")
def images(svct, tiny):
    """48 phantoms of 16 x 16."""
    return svct("phantoms", "ellipses", "-n", 48, "--size", 16, "-o", tiny / "images.zarr").path


@pytest.fixture(scope="session")
def gaussian_prior(svct, tiny, images):
    options = ["--arch", "gaussian", "--rank", 8, "--no-augment"]
    return svct("train", images, *options, "-o", tiny / "gaussian.safetensors").path


@pytest.fixture(scope="session")
def small_prior(svct, tiny, images):
    """A narrow network after three steps."""
    options = ["--width", 8, "--rank", 8, "--steps", 3, "--batch-size", 4, "--no-augment"]
    return svct("train", images, *options, "-o", tiny / "small.safetensors").path


@pytest.fixture(scope="session")
def drawn(svct, tiny, gaussian_prior):
    """8 images from `gaussian_prior`."""
    return svct("prior-sample", gaussian_prior, "-n", 8, "-o", tiny / "drawn.zarr").path


@pytest.fixture(scope="session")
def sinograms(svct, tiny, drawn):
    """`drawn` at 6 views."""
    return svct("project", drawn, "--views", 6, "-o", tiny / "sinograms.zarr").path

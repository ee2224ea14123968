import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import warm

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def warm_venv(tmp_path_factory):
    """A folder that Make takes for an installed environment, and whose `svct` starts at once."""
    folder = tmp_path_factory.mktemp("venv")
    (folder / "installed").touch()
    (folder / "bin").mkdir()
    (folder / "bin/svct").write_text(warm.CLIENT.format(python=sys.executable))
    (folder / "bin/svct").chmod(0o755)
    command, pipe = [sys.executable, warm.__file__], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder / "bin", stdin=pipe, stdout=pipe) as server:
        assert server.stdout.readline() == b"ready\n"
        yield folder


@pytest.fixture
def shell(warm_venv):
    """Runs a program, with that environment as its own."""

    def run(*words, cwd=ROOT, status=0, **variables):
        # A make in a test is no part of one that runs the tests.
        inherited = {k: v for k, v in os.environ.items() if "MAKE" not in k and "SLURM" not in k}
        path = f"{warm_venv / 'bin'}{os.pathsep}{os.environ['PATH']}"
        environment = inherited | {"PATH": path, "VENV": str(warm_venv)} | variables
        done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def install():
    """Installs a copy of a package's source into a folder beside it."""

    def run(source):
        options = ["--quiet", "--no-deps", "--no-compile", "--no-build-isolation"]
        site = source.with_name("site")
        pip = [sys.executable, "-m", "pip", "install", *options]
        subprocess.run([*pip, "--target", site, source], check=True)
        return site

    return run


@pytest.fixture(scope="session")
def plugin(install, tmp_path_factory):
    """The PYTHONPATH of examples/plugin."""
    source = tmp_path_factory.mktemp("plugin") / "source"
    return str(install(shutil.copytree(ROOT / "examples/plugin", source)))

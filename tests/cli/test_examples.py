"""The commands and code in the README, the manual and examples/, made small enough to be quick."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import svct_tools
from svct_tools import Geometry, Projector
from svct_tools.phantoms.kinds import KINDS
from tests.formats.savers import save_data_exchange

ROOT = Path(__file__).parents[2]
SMALLER = {
    r"-n \d+": "-n 2",
    r"--samples \d+": "--samples 2",
    r"--minutes \d+": "--steps 2 --width 8 --rank 2",
    r"svct (prior-sample|reconstruct)": r"svct \1 --steps 3",
    r"--features dinov2": "--features none",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def smaller(script):
    for pattern, replacement in SMALLER.items():
        script = re.sub(pattern, replacement, script)
    return script


@pytest.fixture
def run(shell, tmp_path):
    return lambda *words: shell(*words, cwd=tmp_path, SAMPLES="2", HF_HUB_OFFLINE="1").stdout


def test_the_readme(run, tmp_path):
    slices = np.stack([KINDS["ellipses"](np.random.default_rng(i), 48) for i in range(4)])
    (tmp_path / "scans").mkdir()
    np.save(tmp_path / "scans/slices.npy", slices)
    integrals = Projector(Geometry.even(48, 180))(torch.from_numpy(slices[:1])).numpy() / 48
    counts = 1e4 * np.exp(-integrals.transpose(1, 0, 2))
    save_data_exchange(tmp_path / "tooth.h5", counts, np.arange(180.0), np.full((2, 1, 48), 1e4))

    lines = "".join(blocks("README.md", "sh")).splitlines()
    script = "\n".join(line for line in lines if line.startswith(("svct", "  svct")))
    assert "NMC" in run("bash", "-euo", "pipefail", "-c", smaller(script))
    outputs = re.findall(r"-o (\S+)", script)
    assert outputs and all((tmp_path / name).exists() for name in outputs)

    # tests/cli/test_make.py runs these targets at a small size.
    targets = [line.split("#")[0] for line in lines if line.startswith("make ")]
    assert targets
    for command in targets:
        run("bash", "-c", f"{command} --dry-run -C '{ROOT}'")


def test_the_tutorial(shell, plugin, tmp_path):
    script = smaller("".join(blocks("docs/guides/tutorial.md", "sh"))).replace(
        "-n 2 --size 32", "-n 16 --size 16"
    )
    script = script.replace("svct tune", "svct tune --steps 3 --refinements 0")
    printed = shell(
        "bash", "-euo", "pipefail", "-c", script, cwd=tmp_path, PYTHONPATH=plugin
    ).stdout
    assert all(figure in printed for figure in ("Spread-skill", "CRPS", "Energy distance"))
    assert "annealed" in printed and "95% interval" in printed and (tmp_path / "both.png").exists()
    for line in "".join(blocks("docs/guides/tutorial.md", "text")).splitlines():
        if line.startswith("make "):
            assert "--method annealed" in shell("sh", "-c", f"{line} -n", PYTHONPATH=plugin).stdout


def test_the_guide_to_a_rig(run, tmp_path):
    script = smaller("".join(blocks("docs/guides/rig.md", "sh"))).replace(
        "python examples/flickering_jet.py",
        f"'{sys.executable}' '{ROOT}/examples/flickering_jet.py' --frames 3 --slices 2 --size 32",
    )
    run("bash", "-euo", "pipefail", "-c", script)
    outputs = re.findall(r"(?:-o|>) (\S+)", script)
    assert len(outputs) > 5 and all((tmp_path / name).exists() for name in outputs)
    assert "kg/m³" in (tmp_path / "core.csv").read_text()


def test_the_api_page_runs_and_covers_every_public_name():
    names = {}
    exec(
        blocks("docs/reference/api.md", "python")[0].replace("samples=4", "samples=4, steps=12"),
        names,
    )
    assert names["samples"].shape == (1, 4, 128, 128)
    assert (names["samples"].mean(1) - names["x"]).square().mean() < 0.01
    page = (ROOT / "docs/reference/api.md").read_text()
    assert [name for name in svct_tools.__all__ if f"`{name}" not in page] == []


def test_the_jet_example(run, tmp_path):
    assert os.access(ROOT / "examples/jet.sh", os.X_OK)
    assert "size" in run("bash", "-c", smaller((ROOT / "examples/jet.sh").read_text()))
    for name in ("jet.png", "jet-pixel.png", "jet-volume.png"):
        assert np.asarray(Image.open(tmp_path / name)).std() > 10

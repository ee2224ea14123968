"""The Makefile, with a method from another package, and the package as users install it."""

import csv
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import zarr
from PIL import Image

from svct_tools.priors.card import read_card

ROOT = Path(__file__).parents[2]


@pytest.fixture
def make(shell):
    return partial(shell, "make", "-j2")


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_smoke_fills_every_cell_and_resumes(make, work):
    work = work / "é x"
    arguments = ["table2", "PROFILE=smoke", "VIEWS=1 6", "STEPS=--steps 6", f"WORK={work}"]
    ran = make(*arguments, COLUMNS="80")
    printed, lines = ran.stdout, ran.stdout.splitlines()
    table = rows(work / "table2.csv")
    methods = ("mcg", "dps", "pig", "moments")
    assert {(row["method"], row["views"]) for row in table} == {
        (method, views) for method in methods for views in ("1", "6")
    }
    assert all(row["psnr"] and row["nmc"] for row in table)
    assert all(float(row["psnr"]) > 10 for row in table if row["method"] == "moments")
    assert len({(row["views"], row["experiment"]) for row in table}) == 2
    assert {"sampler=ancestral", "sampler=warm-start"} <= {
        word for row in table for word in row["options"].split()
    }
    # So few steps cannot fit the data, and the table is where that is said.
    assert max(float(row["nmc"]) for row in table) > 2 and "warning" not in ran.stderr
    assert "NMC" in printed and "bin/svct" not in printed and max(map(len, lines[:-1])) <= 80
    assert sum("/8]" in line for line in lines) == 8 and printed.count(" left\n") == 7
    assert np.asarray(Image.open(work / "table2.png")).std() > 10
    assert "NMC" in (work / "table2.md").read_text()

    # A store that is newer than its inputs, but unfinished, is the only thing made again.
    (lost,) = work.glob("*-p6-moments-*/c.0.*")
    others = {path: path.stat().st_mtime_ns for path in work.glob("*/c.*") if path != lost}
    lost.unlink()
    assert make(*arguments).stdout.count("already done") == 7
    assert rows(work / "table2.csv") == table
    assert others == {path: path.stat().st_mtime_ns for path in others}


def test_a_seed_repeats_the_whole_with_other_draws(make, work, gaussian_prior):
    options = [f"PRIOR={gaussian_prior}", "METHODS=tv", "VIEWS=3", "STEPS=--steps 3", "TUNE_N=2"]
    for seed in (0, 1):
        make("inputs", *options, "N=2", "TUNE=--refinements 0", f"SEED={seed}", f"WORK={work}")
    # Each seed has its truths and its trials, and none of the four is another's.
    recipes = [zarr.open_array(path).attrs["recipe"] for path in work.glob("*.zarr")]
    drawn = [recipe["options"] for recipe in recipes if recipe["command"] == "prior-sample"]
    assert sorted((d["seed"], d["sampler"]) for d in drawn) == [(s, "ancestral") for s in range(4)]
    planned = make("-n", "PROFILE=smoke", "SEED=7").stdout.replace("\\\n", "").splitlines()
    random = [line for line in planned if re.search("svct (project|reconstruct|metrics)", line)]
    assert len(random) == 16 and all("--seed 7 " in line for line in random)
    assert "whole number" in make("SEED=010", status=2).stderr


def test_an_error_in_a_cell_shows_whole(make, work):
    options = ["METHODS=exact", "VIEWS=1", "STEPS=--steps 2", f"WORK={work}"]
    assert "or --method moments." in make("PROFILE=smoke", *options, status=2).stderr


def test_the_results_start_with_real_patients(make):
    planned = make("-n", "results", "VIEWS=6", SVCT_TEST_DATA="data").stdout
    assert planned.index("svct import") < planned.index("svct prior-sample ")
    assert planned.count("--features dinov2,inception-tv") == 3


def test_own_data_and_a_method_from_another_package(make, work, images, plugin):
    options = [f"DATA={images}", "IMPORT=--size 16", "METHODS=projection", "VIEWS=6"]
    options += [f"WORK={work}", "TUNE=--refinements 0"]
    make("table2", "PROFILE=smoke", *options, PYTHONPATH=plugin)
    (row,) = rows(work / "table2.csv")
    assert row["method"] == "projection" and float(row["psnr"]) > 10
    assert len(list(work.glob("*.safetensors"))) == len(list(work.glob("*-weight-*.json"))) == 1


def test_real_truths_one_sampler_and_an_option(make, work, images, gaussian_prior):
    options = [f"PRIOR={gaussian_prior}", f"TEST={images}", "VIEWS=3"]
    options += ["METHODS=pig moments", "SAMPLER=ancestral", "SET=rule=bounded", "STEPS=--steps 4"]
    make("table2", "PROFILE=smoke", f"WORK={work}", *options)
    pig, moments = rows(work / "table2.csv")
    assert zarr.open_array(pig["path"]).shape[-1] == 16  # The truths take the prior's size.
    assert pig["n"] == "48" and pig["dataset"] == "PRIOR on test images"
    assert "rule=bounded" in pig["options"] and "rule" not in moments["options"]
    assert "sampler=ancestral" in moments["options"] and "gaussian" in moments["options"]


def test_a_limited_arc_is_tuned_for_and_named(make, work, gaussian_prior):
    assert make("-n", "PROFILE=smoke", "ARC=0:90").stdout.count("svct tune") == 6
    options = [f"PRIOR={gaussian_prior}", "METHODS=fbp", "VIEWS=3", "ARC=10:100", f"WORK={work}"]
    make("PROFILE=smoke", *options, "STEPS=--steps 2")
    assert rows(work / "table2.csv")[0]["acquisition"] == "10° to 100°"


def test_the_leaderboard_has_one_set_of_sinograms(make, work, gaussian_prior):
    assert make("-n", "leaderboard").stdout.count("svct reconstruct") == 28
    options = [
        f"PRIOR={gaussian_prior}",
        "METHODS=pig moments",
        "VIEWS=3",
        "N=4",
        "STEPS=--steps 3",
    ]
    assert "Evaluations" in make("leaderboard", *options, f"WORK={work}").stdout
    pig, moments = rows(work / "leaderboard.csv")
    assert pig["sigma_y"] == moments["sigma_y"] and "sampler=ancestral" in pig["options"]
    assert np.asarray(Image.open(work / "leaderboard.png")).std() > 10


def test_an_unknown_method_stops_make_at_once(make):
    assert "no method 'magic'" in make("table2", "METHODS=magic", status=2).stderr
    assert "No method takes rules=x" in make("table2", "SET=rules=x", status=2).stderr


def test_text_stays_text(make, tmp_path):
    """Through a second make too, with an svct that only writes down its arguments."""
    text, log = f"//c$/$(x)#é'`touch`;>{tmp_path}/ran", tmp_path / "svct.log"
    (tmp_path / "svct").write_text(
        '#!/bin/sh\nprintf "%s\\n" "$@" "$SVCT_WORK" >> "$0.log"\necho pig.option=rule'
    )
    (tmp_path / "svct").chmod(0o755)
    given = [f"DATA={text} 1", f"SET=rule={text}", f'PROJECT=--angles "{text} 2"']
    given += [f"SVCT={tmp_path}/svct", f"WORK={tmp_path}/$w", "METHODS=pig", "VIEWS=3"]
    make("leaderboard", *given)
    expected = {f"{text} 1", f"rule={text}", f"{text} 2", f"{tmp_path}/$w"}
    assert expected <= set(log.read_text().splitlines())
    assert "VIEWS cannot contain" in make(f"VIEWS={text}", status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_a_dry_run_installs_nothing(make, tmp_path):
    assert "pip install" in make("--dry-run", f"VENV={tmp_path}/venv").stdout
    assert not (tmp_path / "venv").exists()


@pytest.mark.parametrize(
    ("option", "count"), [("DATASETS=ct jet", 0), ("DATA=scans", 6), ("PRIOR=mine", 6)]
)
def test_weights_are_tuned_only_where_none_are_shipped(make, option, count):
    assert make("--dry-run", "table2", "PROFILE=smoke", option).stdout.count("svct tune") == count


def test_a_clusters_variables_are_not_taken_for_options(make):
    planned = make("--dry-run", "table2", DATA="/data", PRIOR="other").stdout
    assert planned == make("--dry-run", "table2").stdout


def test_each_data_set_has_a_block(make, work):
    options = ["DATASETS=ct jet", "METHODS=moments", "VIEWS=6", "STEPS=--steps 3", f"WORK={work}"]
    make("table2", "PROFILE=smoke", *options)
    assert [row["dataset"] for row in rows(work / "table2.csv")] == ["ct", "jet"]
    assert (work / "table2.md").read_text().count("### ") == 2


def test_the_paper_profile_trains_ncsnpp_on_each_data_set(make, svct, work, data, tmp_path):
    jets = svct("phantoms", "jet", "-n", 8, "--size", 40).path
    svct("export", jets, "-o", tmp_path / "jets" / "stack.tif")
    folders = [f"LIDC={data / 'dicom'}", f"JET={tmp_path / 'jets'}", f"WORK={work}"]
    tiny = ["IMPORT=--size 32", "TRAIN=--steps 2 --width 8 --rank 2 --batch-size 2", "N=2"]
    tiny += ["VIEWS=6", "METHODS=dps", "STEPS=--steps 3", "FEATURES=none"]
    make("table2", "PROFILE=paper", *folders, *tiny, "TUNE_N=1", "TUNE=--refinements 0")
    assert {row["dataset"] for row in rows(work / "table2.csv")} == {"LIDC", "JET"}
    assert [read_card(path)["arch"] for path in work.glob("*.safetensors")] == ["ncsnpp"] * 2
    assert len(list(work.glob("*-dps-weight-*.json"))) == 2


def test_calibration(make, work, images):
    options = [f"DATA={images}", "CALIBRATED=exact", "CASES=1@16"]
    make("calibration", f"WORK={work}", *options)
    (row,) = rows(work / "calibration.csv")
    assert row["verdict"].startswith("consistent")


def test_the_installed_package_runs_away_from_the_checkout(install, sinograms, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "svct_tools", source / "svct_tools")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    site = install(source)
    script = f"""
        {sys.executable} -c 'import svct_tools; print(svct_tools.__file__)'
        svct info ct jet generic > /dev/null
        svct methods dps
        svct reconstruct "$1" --method dps --steps 2
    """
    variables = {"PATH": f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(site)}
    printed = subprocess.check_output(
        ["bash", "-eu", "-c", script, "-", sinograms], cwd=tmp_path, env=os.environ | variables
    ).decode()
    assert printed.startswith(str(site))
    assert "as tuned for ct and jet" in " ".join(printed.split()) and printed.endswith(".zarr\n")

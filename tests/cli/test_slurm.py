"""The Slurm example, with a stand-in for sbatch that only writes down what it is asked."""

import argparse
import csv
import os
from functools import partial

import pytest

SBATCH = """#!/bin/sh
printf '%s\\t' "$@" >> "$0.log"
echo >> "$0.log"
echo "$(($(wc -l < "$0.log")));cluster"
"""


@pytest.fixture
def run(shell, tmp_path):
    (tmp_path / "sbatch").write_text(SBATCH)
    (tmp_path / "sbatch").chmod(0o755)
    return partial(shell, PATH=f"{tmp_path}:{os.environ['PATH']}", SHARDS="2")


def submitted(log):
    parser = argparse.ArgumentParser()
    for option in ("--job-name", "--array", "--dependency", "--kill-on-invalid-dep"):
        parser.add_argument(option)
    parser.add_argument("--parsable", action="store_true", required=True)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    return [parser.parse_args(line.split("\t")[:-1]) for line in log.read_text().splitlines()]


def test_the_jobs_make_all_that_table2_needs(run, images, work, tmp_path):
    work = work / "é x"
    tiny = [
        "N=18",
        "VIEWS=2",
        "METHODS=dps",
        "STEPS=--steps 2",
        "FEATURES=none",
        "IMPORT=--size 16",
    ]
    tiny += ["TRAIN=--arch gaussian --rank 2 --no-augment", "TUNE_N=1", "TUNE=--refinements 0"]
    run("examples/slurm/submit.sh", f"DATA={images}", f"WORK={work}", *tiny)
    jobs = submitted(tmp_path / "sbatch.log")
    assert [job.dependency for job in jobs] == [None, *(f"afterok:{n}" for n in range(1, 5))]
    assert [job.array for job in jobs] == [None, "0-1", None, "0-1", None]

    def outputs():
        patterns = ("*.zarr/c.*", "*.safetensors", "*-weight-*.json")
        return {(path, path.stat().st_mtime_ns) for one in patterns for path in work.glob(one)}

    made = {}
    for job in jobs:
        for task in ["1", "0"] if job.array else [None]:
            before = outputs()
            run(*job.command, **({"SLURM_ARRAY_TASK_ID": task} if task else {}))
            made[job.job_name, task] = [path.name for path, _ in outputs() - before]
    for task in "01":
        assert made["svct-truths", task] == [f"c.{task}.0.0"]
        assert made["svct-cells", task] == [f"c.{task}.0.0.0"]
    assert any("dps-weight" in name for name in made["svct-inputs", None])
    # The last job is a plain `make table2 PROFILE=paper`, and finds every store complete.
    assert jobs[-1].command[1] == "table2" and made["svct-table2", None] == []
    (row,) = csv.DictReader((work / "table2.csv").read_text().splitlines())
    assert (row["method"], row["views"], row["n"]) == ("dps", "2", "18")


def test_a_mistake_is_refused_before_anything_is_submitted(run, tmp_path):
    assert "give DATA" in run("examples/slurm/submit.sh", status=2).stderr
    assert not (tmp_path / "sbatch.log").exists()


@pytest.mark.parametrize("goals", [[], ["table2"], ["truths", "cells"]])
def test_a_shard_needs_one_stage_that_can_be_sharded(run, goals):
    refused = run("make", "--dry-run", *goals, "SHARD=0/2", status=2)
    assert "SHARD goes with one stage" in refused.stderr

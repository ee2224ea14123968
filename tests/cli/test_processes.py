"""What only real processes can show: shell pipes, signals, several writers and imports."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
import torch
import zarr
from filelock import FileLock
from safetensors.torch import load_file

from svct_tools.priors.card import read_card
from svct_tools.priors.trainer import Trainer
from svct_tools.store.store import Store

SVCT = (sys.executable, "-m", "svct_tools")
PATIENCE = 600
TRAINING = ("--width", 4, "--rank", 4, "--batch-size", 4, "--checkpoint-every", 0)


@pytest.fixture
def spawn():
    """Starts processes, and leaves none of them running."""
    started = []

    def start(*words):
        process = subprocess.Popen(
            list(map(str, words)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            process_group=0,
            # A job in a shell's background would pass on that it ignores interrupts.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        return process

    yield start
    for process in started:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        process.communicate()


def output_of(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    return out


def wait_for(path, process):
    deadline = time.monotonic() + PATIENCE
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def emptied(whole, path):
    """A copy of a store as it was when its job began."""
    return Store(shutil.copytree(whole, path, ignore=shutil.ignore_patterns("c.*")))


def held_up(store, chunk):
    """While this lock is held no job can finish the store, so a signal always comes mid-job."""
    return FileLock(store.path / f".{chunk}.lock")


def assert_same(path, expected):
    assert Store(path).id == Store(expected).id
    np.testing.assert_allclose(zarr.open_array(path)[:], zarr.open_array(expected)[:], atol=1e-4)
    assert sorted(file.name for file in path.iterdir()) == sorted(
        f.name for f in expected.iterdir()
    )


def test_a_shell_pipe_with_spaces_and_accents(svct, shell, gaussian_prior, tmp_path):
    folder = tmp_path / "données de Zoë"
    folder.mkdir()
    prior = shutil.copy(gaussian_prior, folder / "modèle à moi.safetensors")
    stages = [["prior-sample", prior, "-n", 2], ["project", "--views", 3]]
    stages += [["reconstruct", "--method", "exact"]]
    pipe = " | ".join(shlex.join(map(str, ["svct", *stage])) for stage in stages)
    printed = shell("sh", "-c", pipe, SVCT_WORK=str(folder)).stdout
    expected = None
    for stage in stages:
        expected = svct(*stage, stdin=expected).path
    assert printed == f"{folder / expected.name}\n"
    assert_same(folder / expected.name, expected)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_signalled_job_resumes_to_the_same_result(svct, spawn, tmp_path, sent, status):
    command = ["phantoms", "ellipses", "-n", 200, "--size", 16]
    whole = svct(*command).path
    store = emptied(whole, tmp_path / "x.zarr")
    with held_up(store, store.chunks[-1]):
        job = spawn(*SVCT, *command, "-o", store.path)
        wait_for(store.chunk_file(1), job)
        job.send_signal(sent)
        out, err = job.communicate(timeout=PATIENCE)
    assert (job.returncode, out) == (status, "") and "Traceback" not in err
    assert "unfinished" in svct("project", store.path, "--views", 3, fails=True).stderr
    written = store.chunk_file(0).stat().st_mtime_ns
    assert_same(svct(*command, "-o", store.path).path, whole)
    assert store.chunk_file(0).stat().st_mtime_ns == written


def test_killed_training_resumes_bit_for_bit(svct, spawn, images, tmp_path):
    command = ["train", images, *TRAINING, "--steps", 30]
    path = tmp_path / "killed" / "prior.safetensors"
    job = spawn(*SVCT, *command, "-o", path)
    wait_for(path.with_name("prior.safetensors.checkpoint"), job)
    job.kill()
    assert job.wait() == -9
    assert "Resuming from step" in svct(*command, "-o", path).stderr
    assert path.read_bytes() == svct(*command).path.read_bytes()
    assert {file.name for file in path.parent.iterdir()} == {path.name, f".{path.name}.svct"}


def test_two_writers_at_once_both_get_the_whole_store(svct, spawn, tmp_path):
    command, path = ["phantoms", "ellipses", "-n", 600, "--size", 16], tmp_path / "x.zarr"
    writers = [spawn(*SVCT, *command, "-o", path) for _ in range(2)]
    assert list(map(output_of, writers)) == [f"{path}\n"] * 2
    assert_same(path, svct(*command).path)


def test_a_killed_shard_is_rerun_alone_and_completes_the_store(
    svct, spawn, gaussian_prior, tmp_path
):
    command = ["prior-sample", gaussian_prior, "-n", 90, "--batch-size", 8]
    whole = svct(*command).path
    store = emptied(whole, tmp_path / "x.zarr")
    command += ["-o", store.path, "--shard"]
    with held_up(store, 5):
        first, second = (spawn(*SVCT, *command, shard) for shard in ("0/2", "1/2"))
        wait_for(store.chunk_file(1), second)
        second.kill()
        second.wait()
    assert output_of(first) == ""
    assert set(store.missing()) <= {3, 5}
    assert_same(svct(*command, "1/2").path, whole)


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def test_torchrun_replaces_a_store_with_the_same_one_as_a_single_process(
    svct, spawn, port, gaussian_prior, tmp_path
):
    command, path = ["prior-sample", gaussian_prior, "-n", 64], tmp_path / "x.zarr"
    svct("phantoms", "ellipses", "--size", 8, "-o", path)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    launcher += ["--master-addr", "127.0.0.1", "--master-port", port, *SVCT[1:]]
    options = ["--device", "cpu", "--batch-size", 16, "-o", path, "--force"]
    assert output_of(spawn(*launcher, *command, *options)) == f"{path}\n"
    assert_same(path, svct(*command).path)


@pytest.fixture
def torchrun(spawn, port, warm_venv):
    """Runs a command on two ranks, as the launcher above does. Returns all that they print."""

    def run(*command, program=(warm_venv / "bin/svct",)):
        shared = ["TORCHELASTIC_RUN_ID=none", "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1"]
        shared += [f"MASTER_PORT={port}", *program, *command, "--device", "cpu"]
        ranks = [spawn("env", f"RANK={n}", f"LOCAL_RANK={n}", *shared) for n in (0, 1)]
        out, err = map("".join, zip(*(r.communicate(timeout=PATIENCE) for r in ranks), strict=True))
        assert [rank.returncode for rank in ranks] == [0, 0], err
        return out, err

    return run


def test_torchrun_fills_the_same_reconstructions(svct, torchrun, gaussian_prior, tmp_path):
    measured = svct("project", svct("prior-sample", gaussian_prior, "-n", 64).path, "--views", 3)
    command = ["reconstruct", measured.path, "--method", "exact", "--samples", 2]
    path = tmp_path / "x.zarr"
    assert torchrun(*command, "--batch-size", 16, "-o", path)[0] == f"{path}\n"
    assert_same(path, svct(*command).path)


# svct with an image's pixels for its features. Neither rank goes on until both have some work.
WITH_PIXEL_FEATURES = """
import os, pathlib, time, torch
from svct_tools.cli.main import main
from svct_tools.metrics.extractors import EXTRACTORS

def embed(images):
    folder, deadline = pathlib.Path(__file__).parent, time.monotonic() + 120
    with (folder / f"rank{os.environ['RANK']}").open("a") as log:
        print(len(images), file=log)
    while len(list(folder.glob("rank*"))) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return torch.nn.functional.pad(images.flatten(1), (0, 128))

EXTRACTORS["dinov2"] = EXTRACTORS["dinov2"]._replace(load=lambda *_: embed)
main()
"""


def test_torchrun_shares_out_features_and_prints_one_record(torchrun, images, tmp_path):
    truth = zarr.open_array(images)[:]
    np.save(tmp_path / "truth.npy", truth)
    np.save(tmp_path / "theirs.npy", truth + 0.5)
    (tmp_path / "run.py").write_text(WITH_PIXEL_FEATURES)
    command = ["metrics", tmp_path / "theirs.npy", "--truth", tmp_path / "truth.npy", "--json"]
    command += ["--features", "dinov2", "--batch-size", 16]
    out, _ = torchrun(*command, program=[sys.executable, tmp_path / "run.py"])
    # Between a set and its shifted copy, the Fréchet distance is the shift's squared length.
    assert json.loads(out)["fd_dinov2"] == pytest.approx(0.25 * 16**2, rel=1e-4)
    done = [sum(map(int, (tmp_path / f"rank{rank}").read_text().split())) for rank in (0, 1)]
    assert min(done) > 0 and sum(done) == 2 * len(truth)


def test_torchrun_resumes_training_on_the_same_batches(
    svct, torchrun, images, tmp_path, monkeypatch
):
    command = ["train", images, *TRAINING, "--steps", 8, "--minutes", 600]
    path, step = tmp_path / "prior.safetensors", Trainer.step

    def first_two(self, progress):
        if self.steps == 2:
            raise KeyboardInterrupt
        return step(self, progress)

    def then_half_a_batch(self, progress):
        self.share = slice(None, None, 1 if self.steps < 2 else 2)
        return step(self, progress)

    alone = svct(*command).path
    monkeypatch.setattr(Trainer, "step", then_half_a_batch)
    unshared = svct(*command, "-o", tmp_path / "unshared.safetensors").path
    monkeypatch.setattr(Trainer, "step", first_two)
    svct(*command, "-o", path, status=130)
    out, err = torchrun(*command, "-o", path)
    assert out == f"{path}\n" and err.count("Resuming from step 2") == 1
    assert read_card(path)["training"]["steps"] == 8 and "Warning" not in err

    def distance(other):
        tensors = load_file(other)
        return torch.stack([tensors[n].dist(t).float() for n, t in load_file(alone).items()]).norm()

    # Sums round differently. A rank that missed the other's gradients would be far further off.
    assert distance(path) < 0.5 * distance(unshared)


def test_torchrun_refuses_a_pipe(svct, gaussian_prior, monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "none", "RANK": "0", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    assert "Name the input" in svct("prior-sample", stdin=gaussian_prior, fails=True).stderr


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "phantoms ellipses --size 8",
        "import {array} --size 8",
        "export {drawn}",
        "train {drawn} --arch gaussian --rank 2",
        "prior-sample {prior} -n 2",
        "project {drawn} --views 3",
        "reconstruct {sinograms} --method dps --steps 3",
        "tune {sinograms} --method dps --steps 3 --refinements 0",
    ],
)
def test_help_and_finished_commands_import_neither_torch_nor_zarr(
    svct, spawn, gaussian_prior, drawn, sinograms, tmp_path, command
):
    array = tmp_path / "x.npy"
    np.save(array, np.eye(8))
    inputs = {"array": array, "prior": gaussian_prior, "drawn": drawn, "sinograms": sinograms}
    words = [word.format(**inputs) for word in command.split()]
    svct(*words)
    process = spawn(sys.executable, "-X", "importtime", *SVCT[1:], *words)
    out, err = process.communicate(timeout=PATIENCE)
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert process.returncode == 0 and out and "typer" in imported
    assert not imported & {"torch", "zarr"}

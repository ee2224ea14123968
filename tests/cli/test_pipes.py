"""What every command promises: usage, pipes, recipes, refusals and links."""

import errno
import re
import shlex
import shutil
from importlib.metadata import version
from unittest import mock

import numpy as np
import pytest
import torch
import zarr

from svct_tools.cli.main import COMMANDS
from svct_tools.data.arrays import follow
from svct_tools.priors.unet import UNet
from svct_tools.store.store import Store

PHANTOMS = ("phantoms", "ellipses", "--size", 8)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(svct, command):
    assert f"svct {command}" in svct(command, "--help").stdout.partition("Example")[2]


def test_version(svct):
    assert svct("--version").stdout == f"svct-tools {version('svct-tools')}\n"


@pytest.mark.parametrize(
    "arguments",
    [
        "nonsense",
        "phantoms",
        "phantoms objects -n 0",
        "phantoms objects -o images.npy",
        "project x",
        "project x --views 3 --angles 0,1",
        "prior-sample ct --shard 2/2",
        "train x --arch other",
        "import x --window 3",
    ],
)
def test_bad_usage_is_status_2(svct, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert svct(*arguments.split(), status=2).stdout == ""


@pytest.mark.parametrize(
    "arguments",
    ["import", "train", "prior-sample -", "project --views 3", "reconstruct", "tune --method dps"],
)
def test_an_empty_pipe_is_refused(svct, arguments):
    assert "Standard input is empty" in svct(*arguments.split(), stdin="", fails=True).stderr


def test_each_piped_path_gets_its_own_output(svct, images, drawn, tmp_path):
    both = f"{images}\n\n{drawn}"
    made = svct("project", "--views", 3, stdin=both).stdout.splitlines()
    assert [zarr.open_array(path).shape for path in made] == [(48, 3, 16), (8, 3, 16)]
    refused = svct("project", "--views", 3, "-o", tmp_path / "y", stdin=both, fails=True)
    assert "2 inputs" in refused.stderr


def test_a_default_name_ends_in_a_hash_of_what_changes_the_result(svct, drawn, work):
    path = svct("project", drawn, "--views", 3).path
    assert path.parent == work and re.fullmatch(r"drawn-p3-[0-9a-f]{16}\.zarr", path.name)
    assert svct("project", drawn, "--views", 3, "--batch-size", 2, "--device", "cpu").path == path
    for change in (["--seed", 1], ["--sigma-y", 0]):
        assert svct("project", drawn, "--views", 3, *change).path != path


def test_another_recipe_needs_force(svct, tmp_path):
    path = svct(*PHANTOMS, "-n", 40, "-o", tmp_path / "x.zarr").path
    before = contents(tmp_path)
    refused = svct(*PHANTOMS, "-n", 2, "-o", path, fails=True)
    assert "--force" in refused.stderr and refused.stdout == ""
    assert contents(tmp_path) == before
    svct(*PHANTOMS, "-n", 2, "-o", path, "--force")
    assert len(Store(path)) == 2 and len(contents(tmp_path)) == 3


def test_force_leaves_alone_what_svct_did_not_make(svct, images, sinograms, tmp_path):
    zarr.save_array(tmp_path / "theirs.zarr", np.ones((2, 8, 8)))
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "draft.json").write_text("{}")
    before = contents(tmp_path)
    for command in (PHANTOMS, ("train", images), ("tune", sinograms, "--method", "dps")):
        for name in ("theirs.zarr", "thesis", "thesis/draft.json"):
            refused = svct(*command, "-o", tmp_path / name, "--force", fails=True)
            assert "leaves it alone" in refused.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", [("project", "--views", 3), ("import", "--size", 8)])
def test_force_does_not_replace_an_input(svct, command):
    path = svct(*PHANTOMS).path
    before = contents(path)
    assert "is an input" in svct(*command, path, "-o", path, "--force", fails=True).stderr
    assert contents(path) == before


def test_an_empty_folder_takes_a_store_but_not_a_file(svct, images, tmp_path):
    assert "Choose another -o" in svct("train", images, "-o", tmp_path, fails=True).stderr
    assert len(Store(svct(*PHANTOMS, "-o", tmp_path).path)) == 16


@pytest.mark.parametrize("command", [("project", "--views", 3), ("train",), ("import",)])
def test_an_unfinished_store_is_refused(svct, images, tmp_path, command):
    copy = shutil.copytree(images, tmp_path / "copy.zarr")
    (copy / "c.1.0.0").unlink()
    message = svct(*command, copy, fails=True).stderr
    assert "unfinished or damaged" in message and "svct phantoms ellipses -n 48" in message


@pytest.mark.parametrize("name", ["c.1.0.0", "zarr.json"])
def test_a_damaged_store_is_refused(svct, images, tmp_path, name):
    file = shutil.copytree(images, tmp_path / "copy.zarr") / name
    file.write_bytes(b"?" + file.read_bytes()[1:])
    assert "copy.zarr" in svct("project", file.parent, "--views", 3, fails=True).stderr


def test_the_wrong_input_is_refused(svct, images, sinograms, gaussian_prior):
    for arguments, expected in [
        (("project", sinograms, "--views", 3), "holds sinograms, but images"),
        (("reconstruct", images), "holds images, but sinograms"),
        (("train", gaussian_prior), "not a store"),
        (("train", images / "absent"), "does not exist"),
        (("prior-sample", images), "no prior"),
        (("prior-sample", images / "zarr.json"), "not a prior"),
        (("prior-sample", gaussian_prior, "--device", "abacus"), "--device cpu"),
        (("phantoms", "ghosts"), "shepp-logan"),
    ]:
        assert expected in svct(*arguments, fails=True).stderr


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "No space left"),
        (MemoryError(), "fewer or smaller images"),  # `phantoms` has no --batch-size
    ],
)
def test_running_out_of_room_is_explained(svct, failure, expected):
    with mock.patch.object(zarr.Array, "__setitem__", side_effect=failure):
        failed = svct(*PHANTOMS, fails=True)
    assert expected in failed.stderr and failed.stdout == ""
    assert not Store(svct(*PHANTOMS).path).missing()


def raising(error):
    return mock.Mock(side_effect=error)


@pytest.mark.parametrize(
    "allocate",
    [
        lambda *_: torch.empty(2**60, dtype=torch.uint8),
        lambda *_: np.empty(2**60, np.uint8),
        raising(torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")),
        raising(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate")),
        raising(OSError(errno.ENOMEM, "Cannot allocate memory")),
    ],
    ids=["torch", "numpy", "cuda", "cublas", "system"],
)
def test_running_out_of_memory_names_the_batch_size(svct, images, sinograms, small_prior, allocate):
    for command in [
        ("prior-sample", small_prior),
        ("reconstruct", sinograms, "--prior", small_prior),
        ("train", images, "--width", 4, "--rank", 2, "--no-augment"),
    ]:
        with mock.patch.object(UNet, "forward", allocate):
            failed = svct(*command, fails=True)
        assert "smaller --batch-size" in failed.stderr and failed.stdout == ""


@pytest.mark.parametrize("prior_moves", [True, False])
def test_links_survive_moving_the_work_folder(svct, gaussian_prior, work, tmp_path, prior_moves):
    work.mkdir()
    prior = shutil.copy(gaussian_prior, work) if prior_moves else gaussian_prior
    truth = svct("prior-sample", prior, "-n", 2).path
    measured = svct("project", truth, "--views", 3).path
    if prior_moves:
        assert not any(bytes(tmp_path) in content for content in contents(work).values())
    (tmp_path / "deeper").mkdir()
    moved = work.rename(tmp_path / "deeper" / "moved")
    made = Store(svct("reconstruct", moved / measured.name, "--method", "exact").path)
    assert made.attributes["prior"] == "gaussian"
    assert follow(made, "images", "--truth").path == moved / truth.name
    assert [line.split()[1] for line in made.history] == ["prior-sample", "project", "reconstruct"]


def test_the_history_of_a_scan_has_only_options_that_exist(svct, sinograms, tmp_path):
    np.save(tmp_path / "y.npy", Store(sinograms).read(0, 1)[0])
    options = ["--angles", "0:180:6deg", "--axes", "vd", "--dead", "none", "--keep-stripes"]
    made = svct("reconstruct", tmp_path / "y.npy", *options, "--method", "fbp").path
    reading, reconstructing = (shlex.split(line)[1:] for line in Store(made).history)
    prepared = svct(*reading, tmp_path / "y.npy").path
    assert svct(*reconstructing, prepared).path == made


@pytest.mark.parametrize(("method", "warns"), [("fbp", False), ("tv", True)])
def test_one_image_has_no_spread_to_distrust(svct, sinograms, method, warns):
    options = ["--weight", 1e4] if method == "tv" else []
    said = svct("reconstruct", sinograms, "--method", method, *options).stderr
    assert "spread" not in said and ("smaller --weight" in said) == warns


def test_a_store_taken_out_of_the_work_folder_finds_its_inputs_there(svct, tmp_path):
    truth = svct(*PHANTOMS).path
    taken = svct("project", truth, "--views", 3).path.rename(tmp_path / "kept.zarr")
    assert follow(Store(taken), "images", "--truth").path == truth


def test_a_replaced_prior_is_not_taken_for_the_original(
    svct, gaussian_prior, small_prior, tmp_path
):
    prior = shutil.copy(gaussian_prior, tmp_path / "prior.safetensors")
    measured = svct("project", svct("prior-sample", prior, "-n", 2).path, "--views", 3).path
    shutil.copy(small_prior, prior)
    assert "Give --prior" in svct("reconstruct", measured, fails=True).stderr

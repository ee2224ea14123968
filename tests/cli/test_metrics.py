"""`svct metrics` and `svct table`, from files to what they print."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import zarr
from skimage.metrics import peak_signal_noise_ratio
from typer.testing import CliRunner

from svct_tools.cli.main import build_app
from svct_tools.cli.metrics import FEATURES
from svct_tools.errors import SvctError
from svct_tools.metrics import extractors
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.projector import Projector

N, SIZE = 10, 16
APP = build_app()


def svct(command, stdin=None):
    result = CliRunner().invoke(APP, command.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def score(arguments, features="none"):
    lines = svct(f"metrics {arguments} --features {features} --json").stdout.splitlines()
    return [json.loads(line, parse_constant=pytest.fail) for line in lines]


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    """A folder with x.zarr, its sinograms y.zarr, their fbp.zarr, and a stranger's samples."""
    (tmp_path / "work é").mkdir()
    monkeypatch.chdir(tmp_path / "work é")
    monkeypatch.delenv("SVCT_WEIGHTS", raising=False)
    svct(f"phantoms ellipses -n {N} --size {SIZE} -o x.zarr")
    svct("project x.zarr --views 6 --sigma-y 0.1 -o y.zarr")
    svct("reconstruct y.zarr --method fbp -o fbp.zarr")
    images = zarr.open_array("x.zarr")[:]
    noise = np.random.default_rng(0).normal(0, 0.05, (N, 3, SIZE, SIZE))
    np.save("theirs.npy", images[:, None] + noise)
    return images


@pytest.fixture
def loads(monkeypatch):
    """Stands a random projection in for DINOv2, and lists each time that it is loaded."""
    calls = []

    def load(folder, device):
        calls.append(folder)
        matrix = torch.randn(SIZE**2, 384, generator=torch.Generator().manual_seed(0)) / SIZE
        return lambda images: images.clamp(0, 1).flatten(1) @ matrix

    stand_in = extractors.EXTRACTORS["dinov2"]._replace(load=load)
    monkeypatch.setitem(extractors.EXTRACTORS, "dinov2", stand_in)
    return calls


def test_a_store_finds_its_truth_and_sinograms_even_after_a_move(truth, tmp_path):
    images, y = zarr.open_array("fbp.zarr")[:, 0], zarr.open_array("y.zarr")[:]
    residual = y - Projector(Geometry.even(SIZE, 6))(torch.from_numpy(images)).numpy()
    os.chdir(tmp_path)
    shutil.move("work é", "moved é")
    piped = svct("metrics --features none --json --batch-size 3", stdin="moved é/fbp.zarr\n")
    record = json.loads(piped.stdout)
    labels = {"n": N, "views": 6, "method": "fbp", "dataset": "x", "diverged": 0, "fid": None}
    assert record.items() >= labels.items()
    pairs = zip(truth, images, strict=True)
    psnr = np.mean([peak_signal_noise_ratio(*pair, data_range=1) for pair in pairs])
    assert record["psnr"] == pytest.approx(psnr)
    assert record["nmc"] == pytest.approx(np.mean(residual**2) / 0.01, rel=1e-4)


def test_bare_arrays_with_options_score_as_stores_do(truth):
    np.save("x.npy", truth)
    np.save("y.npy", zarr.open_array("y.zarr")[:])
    (stores,) = score("theirs.npy --sinograms y.zarr")
    (bare,) = score("theirs.npy --truth x.npy --sinograms y.npy --sigma-y 0.1 --angles 0:180:6deg")
    assert (bare["method"], bare["samples"], bare["verdict"]) == ("theirs", 3, "too wide")
    for key in ("psnr", "psnr_of_mean", "ssim", "nmc", "spread_skill", "tarp"):
        assert bare[key] == pytest.approx(stores[key])


def test_without_a_truth_there_is_nmc_alone(loads):
    np.save("y.npy", zarr.open_array("y.zarr")[:])
    (record,) = score("theirs.npy --sinograms y.npy --sigma-y 0.1", "dinov2")
    assert record["nmc"] > 1 and record["psnr"] is record["spread_skill"] is None
    assert "--truth" in record["unavailable"]["fd_dinov2"] and not loads


def test_noiseless_sinograms_have_no_nmc():
    svct("project x.zarr --views 6 --sigma-y 0 -o clean.zarr")
    (record,) = score("theirs.npy --sinograms clean.zarr")
    assert record["nmc"] is None and "noiseless" in record["unavailable"]["nmc"]


def test_the_summary_shows_ranges_and_the_verdict():
    text = svct("metrics theirs.npy --sinograms y.zarr --features none").stdout
    (spread,) = (line for line in text.splitlines() if "Spread-skill" in line)
    assert "true posterior: 0." in spread and "OUTSIDE" in spread
    assert "Ranks" in text and "TARP" in text and "too wide" in text


def test_diverged_samples_reach_the_record_the_summary_and_the_table(loads):
    samples = np.load("theirs.npy")
    samples[2, 0], samples[5, 1, 3, 3] = np.nan, 1e12
    np.save("theirs.npy", samples)
    (record,) = score("theirs.npy --sinograms y.zarr", "dinov2")
    assert record["diverged"] == 2 and 25 < record["psnr"] < 27 and record["fd_dinov2"] > 0
    assert "2 of 30" in svct("metrics theirs.npy --truth x.zarr --features none").stdout
    assert "2 of 30 samples diverged" in svct("table", stdin=json.dumps(record)).stdout


def test_few_images_give_a_finite_frechet_distance_a_reference_and_a_warning(loads):
    result = svct("metrics fbp.zarr --features dinov2 --json")
    record = json.loads(result.stdout)
    assert min(record[f"fd_dinov2{end}"] for end in ("", "_se", "_reference")) > 0
    assert "fd_dinov2 is strongly biased" in result.stderr


def test_a_set_against_itself_is_at_distance_zero(truth, loads):
    np.save("same.npy", truth)
    (record,) = score("same.npy --truth x.zarr", "dinov2")
    assert record["fd_dinov2"] == 0 and record["kd_dinov2"] == pytest.approx(0, abs=1e-12)
    assert record["psnr"] is None and "infinite" in record["unavailable"]["psnr"]


def test_an_extractor_loads_once_and_only_for_what_is_not_cached(loads):
    first = score("fbp.zarr theirs.npy --truth x.zarr", "dinov2")
    assert len(loads) == 1 and len(list(Path("svct-features").glob("*.zarr"))) == 3
    assert score("fbp.zarr theirs.npy --truth x.zarr", "dinov2") == first and len(loads) == 1

    np.save("theirs.npy", np.load("theirs.npy") / 2)
    (changed,) = score("theirs.npy --truth x.zarr", "dinov2")
    assert len(loads) == 2 and changed["fd_dinov2"] > first[1]["fd_dinov2"]


def test_missing_weights_cost_only_their_own_columns(loads):
    Path("empty").mkdir()
    result = svct("metrics fbp.zarr theirs.npy --truth x.zarr --weights empty --json")
    for record in map(json.loads, result.stdout.splitlines()):
        assert record["fid"] is record["kid"] is record["cmmd"] is None
        assert record["psnr"] > 0 and record["fd_dinov2"] > 0
        assert "inception-2015-12-05.pt" in record["unavailable"]["fid"]
    assert result.stderr.count("--weights") == 2
    assert tuple(extractors.EXTRACTORS) == FEATURES


def test_by_group_adds_a_record_for_each_patient(truth):
    for name, part in {"a": truth[:4], "b": truth[4:]}.items():
        np.save(f"{name}.npy", part)
    svct(f"import a.npy b.npy --size {SIZE} --window 0:1 -o patients.zarr")
    whole, first, second = score("theirs.npy --truth patients.zarr --by-group --dataset val")
    assert [(r["dataset"], r["n"]) for r in (whole, first, second)] == [
        ("val", n) for n in (N, 4, 6)
    ]
    assert whole["group"] is None and first["group"] != second["group"]
    assert whole["psnr"] == pytest.approx(0.4 * first["psnr"] + 0.6 * second["psnr"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("metrics theirs.npy", "Give --truth, --sinograms"),
        ("metrics theirs.npy --truth few.npy", "Give --truth of shape"),
        ("metrics theirs.npy --sinograms few.npy", "Give --sinograms of shape"),
        ("metrics y.zarr", "holds sinograms"),
        ("metrics fbp.zarr --by-group", "svct import"),
        ("metrics fbp.zarr --weights nowhere", "not a folder"),
        ("metrics", "Standard input is empty"),
        ("table", "Standard input is empty"),
        ("table fbp.zarr", "svct metrics --json"),
        ("table few.npy", "line 1"),
    ],
)
def test_bad_input_is_refused(command, message, truth):
    np.save("few.npy", truth[:3])
    with pytest.raises(SvctError, match=message):
        svct(command + " --features none" * command.startswith("metrics"), stdin="")


def test_a_store_that_lost_a_chunk_is_refused():
    next(Path("fbp.zarr").glob("c.*")).unlink()
    with pytest.raises(SvctError, match="unfinished or damaged"):
        score("fbp.zarr")


def test_table_reads_files_paths_or_lines_and_never_imports_torch():
    lines = svct("metrics fbp.zarr theirs.npy --sinograms y.zarr --features none --json").stdout
    Path("m.jsonl").write_text(lines)
    piped = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "svct_tools", "table", "--format", "csv"],
        input=lines,
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
    )
    assert [row["method"] for row in csv.DictReader(io.StringIO(piped.stdout))] == ["fbp", "theirs"]
    imported = {line.split()[-1] for line in piped.stderr.splitlines()}
    assert "typer" in imported and "torch" not in imported
    assert svct("table m.jsonl --format csv").stdout == piped.stdout
    assert svct("table --format csv", stdin="m.jsonl\n").stdout == piped.stdout

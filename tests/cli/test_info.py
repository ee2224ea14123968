"""`svct info`, on everything that svct reads or writes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from svct_tools.cli.main import build_app
from svct_tools.errors import SvctError

APP = build_app()


def svct(command, stdin=None):
    result = CliRunner().invoke(APP, command.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def info(arguments):
    return json.loads(svct(f"info {arguments} --json"), parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SVCT_WORK", "made")


@pytest.fixture
def stores():
    svct("phantoms ellipses -n 20 --size 16 -o x.zarr")
    svct("project x.zarr --views 4 --sigma-y 0.25 -o y.zarr")


def off_centre_disc():
    """18 views of 48 detectors, with the axis at 25.5."""
    degrees = np.arange(18) * 10.0
    offsets = np.arange(48) - 25.5 - 6 * np.cos(np.radians(degrees))[:, None]
    return degrees, 0.1 * np.sqrt(np.maximum(81 - offsets**2, 0))


def test_a_store(stores):
    found = info("y.zarr")
    assert (found["kind"], found["shape"], found["complete"]) == ("sinograms", [20, 4, 16], True)
    assert [line.split()[1] for line in found["history"]] == ["phantoms", "project"]
    text = svct("info", stdin="y.zarr\nx.zarr\n")
    for part in ("y.zarr: store of sinograms", "4, from 0° to 135°", "0.25", "store of images"):
        assert part in text


def test_an_unfinished_store_says_how_far_it_is(stores):
    Path("x.zarr/c.1.0.0").unlink()
    assert (info("x.zarr")["complete"], info("x.zarr")["items_done"]) == (False, 16)
    assert "16 of 20 items" in svct("info x.zarr")
    assert info("y.zarr")["inputs"]["images"]["state"] == "unfinished"


def test_inputs_are_found_changed_or_missing(stores):
    def state():
        return info("y.zarr")["inputs"]["images"]["state"]

    assert state() == "found"
    svct("phantoms ellipses -n 2 --size 16 -o x.zarr --force")
    assert state() == "changed"
    shutil.rmtree("x.zarr")
    assert state() == "missing"


def test_a_prior_and_a_tuned_weight(stores):
    svct("train x.zarr --arch gaussian --rank 4 -o g.safetensors")
    assert (info("g.safetensors")["arch"], info("g.safetensors")["size"]) == ("gaussian", 16)
    assert "Synthetic images" in svct("info g.safetensors")
    svct("tune y.zarr --prior g.safetensors --method dps --steps 10 -n 1 -o w.json")
    weight = json.loads(Path("w.json").read_text())["weight"]
    assert (info("w.json")["type"], info("w.json")["weight"]) == ("tuned weight", weight)
    assert f"weight {weight:g}: NMC" in svct("info w.json")


def test_stores_and_priors_need_no_torch(stores):
    code = (
        "import sys; from svct_tools.cli.main import build_app;"
        "build_app()(['info', 'y.zarr', 'ct'], standalone_mode=False);"
        "sys.exit('torch' in sys.modules)"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    assert b"ct: prior" in subprocess.check_output([sys.executable, "-c", code], env=environment)


@pytest.mark.parametrize("name", ["e.tif", "e.npy", "e.nii.gz", "e.png"])
def test_an_export_gives_its_record(stores, name):
    svct(f"export y.zarr -o {name}")
    found = info(name)
    assert (found["type"], found["shape"], found["sigma_y"]) == ("export", [20, 4, 16], 0.25)
    assert "--views 4 --sigma-y 0.25" in svct(f"info {name}")


def test_a_scan_is_estimated_and_nothing_is_written():
    degrees, sinogram = off_centre_disc()
    with h5py.File("scan.h5", "w") as file:
        file["exchange/data"] = 500 * np.exp(-sinogram)[:, None]
        file["exchange/data_white"] = np.full((3, 1, 48), 500.0)
        file["exchange/theta"] = degrees
    found = info("scan.h5")
    scan = found["as_sinograms"]
    assert scan["arrays"] == {"data": [18, 1, 48], "angles": [18], "flats": [3, 1, 48]}
    assert scan["findings"]["center"]["value"] == pytest.approx(25.5, abs=0.1)
    assert "as_images" not in found
    assert "counts, corrected by the flats" in svct("info scan.h5")
    assert [path.name for path in Path().iterdir()] == ["scan.h5"]


def test_a_bare_array_is_read_both_ways_and_problems_are_told():
    np.save("a.npy", 50 * off_centre_disc()[1].T)
    found = info("a.npy")
    assert found["as_sinograms"]["findings"]["axes"]["value"] == "dv"
    assert "--window" in found["as_images"]["problem"]
    assert "3 angles do not match" in info("a.npy --angles 0,10,20")["as_sinograms"]["problem"]


def test_a_folder_of_images():
    Path("slices").mkdir()
    Path("slices/notes.md").write_text("notes")
    for number in range(3):
        Image.new("L", (12, 10), 80 * number).save(f"slices/{number}.jpg")
    found = info("slices")["as_images"]
    assert (found["count"], found["window"]) == (3, [0, 255])
    assert sum(found["skipped"].values()) == 1
    assert "10 x 12: 3" in svct("info slices")


def test_dicom_names_no_patient(data):
    import pydicom

    file = next((data / "dicom").glob("*.dcm"))
    header = pydicom.dcmread(file, stop_before_pixels=True)
    shutil.copy(file, "slice")
    text = svct("info slice")
    assert "Hounsfield" in text and f"{header.Rows} x {header.Columns}" in text
    assert header.PatientID not in text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("lungs", None, "not a shipped prior"),
        ("a.h5", b"", "is empty"),
        ("a.h5", b"text", "damaged"),
        ("a.nii", b"text", "damaged"),
        ("a.safetensors", b"text", "not a prior"),
        ("a.json", b"[1]", "svct tune"),
        ("a.docx", b"text", "not a kind"),
    ],
)
def test_bad_input(name, content, message):
    if content is not None:
        Path(name).write_bytes(content)
    with pytest.raises(SvctError, match=message):
        svct(f"info {name}")

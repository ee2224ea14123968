"""Inputs that were edited, or that only look alike."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import zarr

from svct_tools.data.arrays import follow, open_array
from svct_tools.errors import SvctError
from svct_tools.phantoms.kinds import KINDS
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.links import Link
from svct_tools.store.seal import SEAL
from svct_tools.store.store import Store

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format1"
PHANTOMS = ("phantoms", "ellipses", "-n", 18, "--size", 8, "-o", "images.zarr")


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    """A folder of stores that have no seals."""
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "old", copy_function=shutil.copy))


@pytest.fixture(params=["sealed", "unsealed"])
def store(request, svct):
    if request.param == "sealed":
        shutil.rmtree("images.zarr")
    return svct(*PHANTOMS).path


def test_edited_values_give_a_new_result(svct, store):
    first = svct("export", store).path
    projected = svct("project", store, "--views", 2).path
    svct("export", store, "-o", "x.npy")
    array = zarr.open_array(store)
    original, array[17] = array[17], 0.25
    assert svct("export", store).path != first
    assert "input store differs" in svct("export", store, "-o", "x.npy", fails=True).stderr
    assert (np.load(svct("export", store, "-o", "x.npy", "--force").path)[17] == 0.25).all()
    with pytest.raises(SvctError, match="edited"):
        follow(Store(projected), "images", "--truth")
    array[17] = original
    assert svct("export", store).path == first


def test_an_edited_attribute_counts_and_a_note_does_not():
    path = Path("sinograms.zarr")
    Store(path).seal()
    first = open_array(path, "sinograms").id
    zarr.open_array(path).attrs["note"] = "for the thesis"
    assert Store(path).id == first
    zarr.open_array(path).attrs["sigma_y"] = 1.0
    second = Store(path).id
    zarr.open_array(path).attrs["source"] = 50.0
    assert len({first, second, Store(path).id}) == 3


def test_a_chunk_made_again_is_no_edit_even_if_it_rounds_apart(svct, monkeypatch):
    shutil.rmtree("images.zarr")
    store = svct(*PHANTOMS).path
    first = open_array(store, "images").id
    (store / "c.1.0.0").unlink()
    monkeypatch.setitem(KINDS, "ellipses", lambda _, size: np.ones((size, size)))
    assert Store(svct(*PHANTOMS).path).id == first
    zarr.open_array(store)[17] = 0.25
    assert Store(store).id != first


def test_an_old_store_is_read_without_a_change_and_a_seal_renames_nothing(svct):
    svct("export", "images.zarr")
    assert not Path("images.zarr", SEAL).exists()
    unsealed = fingerprint([Path("images.zarr")])
    Store(Path("images.zarr")).seal()
    assert fingerprint([Path("images.zarr")]) == unsealed


def test_an_old_store_with_no_seal_is_finished_but_never_replaced(svct):
    assert svct(*PHANTOMS).path == Path("images.zarr")
    assert "no proof" in svct(*PHANTOMS, "--seed", 1, "--force", fails=True).stderr


@pytest.mark.parametrize("version", [2, 3])
def test_where_a_plain_zarr_chunk_lies_is_part_of_its_identity(version):
    paths = [Path("a.zarr"), Path("b.zarr")]
    for row, path in enumerate(paths):
        layout = {"shape": (2, 8, 8), "chunks": (1, 8, 8), "dtype": "f4", "zarr_format": version}
        zarr.create_array(path, **layout)[row] = 1
    assert len({open_array(path, "images").id for path in paths}) == 2


@pytest.mark.parametrize("saved", ["4e0c357bc9047634", "a11c9ab9c9a9f568"])
def test_an_old_link_to_a_plain_zarr_array_still_leads_to_it(saved):
    """These are the identities that format 1 and format 3 recorded for this array."""
    folder = Path("plain.zarr")
    folder.mkdir()
    layout = '"shape": [2, 1, 1], "chunks": [1, 1, 1], "dtype": "|u1", "fill_value": 0'
    codecs = '"order": "C", "compressor": null, "filters": null, "zarr_format": 2'
    (folder / ".zarray").write_text(f"{{{layout}, {codecs}}}")
    (folder / "1.0.0").write_text("x")
    owner = Store(Path("sinograms.zarr"))
    owner.links["images"] = Link(saved, (folder,))
    assert follow(owner, "images", "--truth").path == folder


@pytest.mark.parametrize(
    "damage",
    [
        lambda metadata: metadata["attributes"].update(sigma_y="0.1"),
        lambda metadata: metadata["attributes"].update(links=None),
        lambda metadata: metadata["attributes"].update(links={"images": 3}),
        lambda metadata: metadata["attributes"].update(angles=["a", "b", "c"]),
        lambda metadata: metadata["attributes"].update(history=[]),
        lambda metadata: metadata.update(shape="18"),
        lambda metadata: metadata.pop("codecs"),
        lambda metadata: metadata.pop("fill_value"),
    ],
)
def test_a_bad_zarr_json_is_refused(svct, damage):
    file = Path("sinograms.zarr/zarr.json")
    metadata = json.loads(file.read_text())
    damage(metadata)
    file.write_text(json.dumps(metadata))
    assert "zarr.json" in svct("export", file.parent, fails=True).stderr


def test_a_bad_attribute_of_a_plain_zarr_array_is_left_to_an_option(capsys):
    zarr.create_array("y.zarr", data=np.ones((3, 8)), attributes={"sigma_y": "low"})
    assert open_array(Path("y.zarr"), "sinograms").attributes == {}
    assert "'sigma_y'" in capsys.readouterr().err

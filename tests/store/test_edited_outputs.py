"""Whatever a user does to an output, no command destroys it or passes it off as finished."""

import os
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
import zarr

from svct_tools.jobs import tune
from svct_tools.methods.search import Trial
from svct_tools.store.receipt import receipt_of

# For each output: a command that makes it, and the options that make it another recipe.
EXPORTS = ("x.tif", "x.npy", "x.nii", "x.nii.gz", "x.png")
COMMANDS = {
    **dict.fromkeys(EXPORTS, ("export {images}", "export {drawn}")),
    **dict.fromkeys(
        ("p.png", "p.pdf", "p.svg"), ("show {images} --items 0", "show {images} --items 1")
    ),
    "w.json": ("tune {sinograms} --method dps", "tune {sinograms} --method dps --seed 1"),
    "p.safetensors": tuple(f"train {{images}} --arch gaussian --rank {rank}" for rank in (1, 2)),
    "x.zarr": tuple(f"phantoms ellipses -n 18 --size 8 --seed {seed}" for seed in (0, 1)),
}


def edit(file, random):
    content = bytearray(file.read_bytes())
    content[random.randrange(len(content))] ^= 1 << random.randrange(8)
    file.write_bytes(content)


def shorten(file, random):
    os.truncate(file, random.randrange(file.stat().st_size))


def lengthen(file, random):
    file.write_bytes(file.read_bytes() + random.randbytes(random.randint(1, 99)))


def save_over(file, random):
    size = file.stat().st_size
    file.unlink()
    file.write_bytes(random.randbytes(size))


def edit_a_value(file, random):
    content = bytearray(file.read_bytes())
    content[-random.randrange(20, 40)] ^= 1
    file.write_bytes(content)


def set_a_value(store, random):
    zarr.open_array(store)[random.randrange(18), random.randrange(8), random.randrange(8)] = -1


def drop_items(store, random):
    zarr.open_array(store).resize((random.randrange(1, 18), 8, 8))


def add_items(store, random):
    zarr.open_array(store).append(np.ones((random.randint(1, 20), 8, 8), np.float32))


def save_an_array_over(store, random):
    attributes = zarr.open_array(store).attrs.asdict() if random.random() < 0.5 else {}
    zarr.create_array(store, data=np.ones((18, 8, 8), "f4"), attributes=attributes, overwrite=True)


def changes(path):
    """Pairs of what a user may do, and the file to do it to."""
    if path.is_dir():
        # A chunk that is cut short is made again, and has a test of its own.
        chunks = [(change, path / "c.1.0.0") for change in (edit, lengthen, save_over)]
        return chunks + [
            (c, path) for c in (set_a_value, drop_items, add_items, save_an_array_over)
        ]
    files = path.parent.glob(f"{path.name}*")  # with its sidecar
    return [(c, file) for file in sorted(files) for c in (edit, shorten, lengthen, save_over)]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", COMMANDS)
def test_an_output_is_replaced_only_while_it_is_unchanged(
    svct, images, drawn, sinograms, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(tune, "search", lambda *_: {1.0: Trial(1.0)})
    inputs = {"images": images, "drawn": drawn, "sinograms": sinograms}
    same, other = ([word.format(**inputs) for word in c.split()] for c in COMMANDS[name])
    folder, random = tmp_path / "out", Random(name)
    path = svct(*same, "-o", folder / name).path
    pristine = shutil.copytree(folder, tmp_path / "pristine")

    for change, file in 2 * changes(path):
        change(file, random)
        before = contents(folder)
        for command in (same, [*same, "--force"], [*other, "--force"]):
            assert svct(*command, "-o", path, fails=True).stdout == ""
            assert contents(folder) == before, (change, file)
        shutil.rmtree(folder)
        shutil.copytree(pristine, folder)

    before = contents(folder)
    assert svct(*same, "-o", path).path == path and contents(folder) == before
    assert "give --force" in svct(*other, "-o", path, fails=True).stderr
    assert svct(*other, "-o", path, "--force").path == path and contents(folder) != before


@pytest.mark.parametrize("name", [*EXPORTS, "p.safetensors"])
def test_without_its_receipt_a_file_is_replaced_only_if_it_can_be_proved_unchanged(
    svct, images, drawn, tmp_path, name
):
    same, other = (c.format(images=images, drawn=drawn).split() for c in COMMANDS[name])
    shutil.copytree(images, tmp_path / "beside.zarr")
    path, random = svct(*same, "-o", tmp_path / name).path, Random(name)
    receipt_of(path).unlink()
    before = path.read_bytes()
    for change in (shorten, lengthen, edit_a_value):
        change(path, random)
        changed = contents(tmp_path)
        assert "no proof" in svct(*other, "-o", path, "--force", fails=True).stderr
        assert contents(tmp_path) == changed
        path.write_bytes(before)
    assert "give --force" in svct(*other, "-o", path, fails=True).stderr
    assert svct(*same, "-o", path).path.read_bytes() == before
    assert svct(*other, "-o", path, "--force").path.read_bytes() != before


@pytest.mark.parametrize("words", [('"angles": [0.0', '"angles": [0.1'), ("svct export", "mine")])
def test_an_edited_record_with_no_receipt_is_kept(svct, sinograms, tmp_path, words):
    path = svct("export", sinograms, "-o", tmp_path / "y.npy").path
    receipt_of(path).unlink()
    sidecar = tmp_path / "y.npy.svct.json"
    sidecar.write_text(sidecar.read_text().replace(*words))
    assert "no proof" in svct("export", sinograms, "-o", path, "--force", fails=True).stderr


def test_what_was_saved_over_a_chunk_is_kept_even_if_it_is_shorter(svct, tmp_path):
    command = ("phantoms", "ellipses", "--size", 8, "-o", tmp_path / "x.zarr", "--force")
    chunk = Path(svct(*command).path, "c.0.0.0")
    whole = chunk.read_bytes()
    chunk.write_bytes(b"mine")
    assert "cut short" in svct(*command, "--seed", 1, fails=True).stderr
    svct(*command)
    assert {file.read_bytes() for file in chunk.parent.glob("c.*")} == {whole, b"mine"}


def test_a_note_in_a_store_is_kept(svct, tmp_path):
    command = ("phantoms", "ellipses", "--size", 8, "-o", tmp_path / "x.zarr", "--force")
    zarr.open_array(svct(*command).path).attrs["note"] = "for the thesis"
    assert svct(*command).path.name == "x.zarr"
    assert "the attribute 'note'" in svct(*command, "--seed", 1, fails=True).stderr


def test_a_changed_chunk_with_an_old_date_is_not_replaced(svct, tmp_path):
    command = ("phantoms", "ellipses", "--size", 8, "-o", tmp_path / "x.zarr", "--force")
    chunk = Path(svct(*command).path, "c.0.0.0")
    chunk.write_bytes(b"?" + chunk.read_bytes()[1:])
    os.utime(chunk, (1000, 1000))
    assert "fails its checksum" in svct(*command, "--seed", 1, fails=True).stderr

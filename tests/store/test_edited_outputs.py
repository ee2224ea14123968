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
        # A chunk that is cut short holds nobody's work, and is made again.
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


def test_a_file_that_has_lost_its_receipt_is_left_alone(svct, images, tmp_path):
    copy = shutil.copy(svct("export", images).path, tmp_path / "copy.tif")
    assert "no proof" in svct("export", images, "-o", copy, "--force", fails=True).stderr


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

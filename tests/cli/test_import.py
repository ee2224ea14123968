import numpy as np
import zarr

UNITS = np.random.default_rng(0).integers(-1500, 1500, (9, 8, 8), np.int16)


def save_patients(folder):
    folder.mkdir()
    for name, patient, rows in [("a", "Doe", 0), ("b", "Roe", 3), ("c", "Doe", 6)]:
        np.savez(
            folder / f"{name} Hospital.npz", hu=UNITS[rows : rows + 3], patient=f"Jo {patient}"
        )
    return folder


def test_patients_become_numbers_and_nothing_names_them(svct, tmp_path):
    imported = svct("import", save_patients(tmp_path / "Hospital"), "--size", 8).path
    array = zarr.open_array(imported)
    assert array.attrs["groups"] == [0, 0, 0, 1, 1, 1, 0, 0, 0]
    np.testing.assert_allclose(array[:], (UNITS / 2048 + 0.5).clip(0, 1), atol=1e-6)
    prior = svct("train", imported, "--arch", "gaussian", "--rank", 2).path
    for file in [*imported.iterdir(), prior]:
        kept = file.name.encode() + imported.name.encode() + file.read_bytes()
        assert not any(
            word in kept for word in (b"Jo Doe", b"Jo Roe", b"Hospital", bytes(tmp_path))
        )


def test_the_recipe_follows_the_contents_and_the_options(svct, tmp_path):
    file = tmp_path / "x.npy"
    np.save(file, UNITS)
    options = ["--size", 8, "--window", "-100:300"]
    first = svct("import", *options, stdin=file).path
    expected = ((UNITS + 100) / 400).clip(0, 1)
    np.testing.assert_allclose(zarr.open_array(first)[:], expected, atol=1e-6)
    file = file.rename(tmp_path / "renamed.npy")
    assert svct("import", file, *options).path == first
    assert svct("import", file, "--size", 8, "--window", "0:300").path != first
    np.save(file, UNITS[::-1])
    assert svct("import", file, *options).path != first


def test_outputs_in_the_folder_are_not_imported(svct, tmp_path, monkeypatch):
    folder = save_patients(tmp_path / "scans")
    monkeypatch.setenv("SVCT_WORK", str(folder / "work"))
    first = svct("import", folder, "--size", 8).path
    svct("import", folder, "--size", 8, "-o", folder / "named.zarr")
    svct("export", first)
    again = svct("import", folder, "--size", 8)
    assert again.path == first
    assert "outputs of svct" in again.stderr

import pytest

from svct_tools.store.difference import difference
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

CORRECTED = "an earlier svct made it in another way"


def test_identity_follows_the_command_options_and_inputs():
    recipes = [
        Recipe("a", {"x": 1}, {"images": "p"}),
        Recipe("b", {"x": 1}, {"images": "p"}),
        Recipe("a", {"x": 2}, {"images": "p"}),
        Recipe("a", {"x": 1}, {"images": "q"}),
    ]
    assert len({recipe.id for recipe in recipes}) == 4


def test_order_and_unset_options_do_not_count():
    assert Recipe("a", {"x": 1, "y": 2}).id == Recipe("a", {"y": 2, "new": None, "x": 1}).id


def test_history_reads_as_a_command():
    options = {"kind": "objects", "n": 4, "sigma_y": 0.5, "augment": False, "angles": [0, 1]}
    expected = "svct a objects -n 4 --sigma-y 0.5 --no-augment --angles 0,1"
    assert str(Recipe("a", options)) == expected


def test_history_leaves_out_revisions_and_spells_out_settings():
    options = {"revision": 2, "sampler_revision": 1, "set": {"eta": 0.5, "inner_steps": 3}}
    assert str(Recipe("a", options)) == "svct a --set eta=0.5 --set inner_steps=3"


@pytest.mark.parametrize(
    ("options", "inputs", "expected"),
    [
        ({"seed": 1}, {}, "--seed was 0 and is now 1"),
        ({"set": {"eta": 2}}, {}, "--set eta was 1 and is now 2"),
        (
            {"sigma_y": 0.5},
            {"prior": "q"},
            "--sigma-y was unset and is now 0.5; its input prior differs",
        ),
        ({"revision": 2}, {}, CORRECTED),
        ({"sampler_revision": 1, "seed": 1}, {}, f"{CORRECTED}; --seed was 0 and is now 1"),
        ({"source_revision": "c0de"}, {}, "the plug-in's code has changed"),
        ({"method": "mcg", "revision": 2}, {}, "--method was dps and is now mcg"),
    ],
)
def test_a_difference_is_named(options, inputs, expected):
    old = {"method": "dps", "seed": 0, "revision": 1, "set": {"eta": 1}}
    saved = Recipe("a", old, {"prior": "p"}).as_json()
    assert difference(saved, Recipe("a", old | options, {"prior": "p"} | inputs)) == expected


def test_a_file_is_known_by_its_contents(tmp_path):
    for name, text in {"a": "same", "b": "same", "c": "else"}.items():
        (tmp_path / name).write_text(text)
    a, b, c = (fingerprint([tmp_path / name]) for name in "abc")
    assert a == b != c


def test_several_files_are_known_by_their_names_too_wherever_their_folder_is(tmp_path):
    folder = tmp_path / "scan"
    (folder / "flats").mkdir(parents=True)
    for name in ("angles_deg.txt", "flats/f.tif", "p_1.tif"):
        (folder / name).write_text(name)
    seen = {fingerprint([folder])}
    folder = folder.rename(tmp_path / "moved")
    assert fingerprint([folder]) in seen
    for old, new in {
        "angles_deg.txt": "angles_rad.txt",
        "flats": "darks",
        "p_1.tif": "p_2.tif",
    }.items():
        (folder / old).rename(folder / new)
        seen.add(fingerprint([folder]))
    assert len(seen) == 4


def test_a_default_name_fits_a_file_system_and_one_line(work):
    recipe = Recipe("a", {})
    path = Output().place("a b\n" + "断" * 200, recipe, ".zarr")
    assert path.parent == work
    assert path.name.startswith("a_b_断") and path.name.endswith(f"-{recipe.id}.zarr")
    assert len(path.name.encode()) < 128

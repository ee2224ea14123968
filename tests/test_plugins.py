"""A plug-in's code is part of the recipe of whatever it makes."""

import sys
from importlib import invalidate_caches

import pytest

FILES = {
    "site-packages/mine-1.dist-info/METADATA": "Name: mine",
    "site-packages/mine-1.dist-info/RECORD": "mine/__init__.py,,\nsibling.py,,",
    "site-packages/mine-1.dist-info/entry_points.txt": "[svct.methods]\nmine = mine:guide",
    "site-packages/mine/__init__.py": "def guide(prior, y):\n import sibling; return prior.denoise",
    "site-packages/mine/part.py": "",
    "site-packages/sibling.py": "from checkout import *\nimport library",
    "site-packages/library.py": "",
    "home/checkout.py": "",
    "home/unrelated.py": "",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for place in ("site-packages", "home"):
        monkeypatch.syspath_prepend(tmp_path / place)
    invalidate_caches()
    yield tmp_path
    for module in ("mine", "sibling", "library", "checkout"):
        sys.modules.pop(module, None)


def test_an_edit_to_its_own_code_gives_a_new_result(svct, sinograms, folder):
    command = ("reconstruct", sinograms, "--method", "mine", "--steps", 2)
    last = svct(*command).path
    for name in filter(lambda name: name.endswith(".py"), FILES):
        (folder / name).write_text(FILES[name] + "\n# edited")
        before, last = last, svct(*command).path
        assert (last == before) == name.endswith(("library.py", "unrelated.py")), name

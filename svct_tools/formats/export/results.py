"""Recognising what svct wrote, so that a folder's outputs are never taken for its data."""

import re
from pathlib import Path

from svct_tools.formats.export.files import read_metadata
from svct_tools.store.output import work_folder
from svct_tools.store.store import is_store

FIGURE_CREATOR = "svct show "
_END_BYTES = 2**16


def is_result(path: Path) -> bool:
    """Whether this is the work folder, a store, a figure or an exported reconstruction."""
    if path.is_dir():
        return is_store(path) or path.resolve() == work_folder().resolve()
    if path.suffix.lower() == ".png" and figure_id(path):
        return True
    return (read_metadata(path) or {}).get("kind") == "reconstructions"


def figure_id(path: Path) -> str | None:
    """The recipe of a figure that `svct show` drew, or None for any other file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        # A PDF's own metadata is at its end, and the other formats' at their start.
        is_pdf = file.read(4) == b"%PDF"
        file.seek(max(0, path.stat().st_size - _END_BYTES) if is_pdf else 0)
        text = file.read(_END_BYTES).decode("latin-1")
    if is_pdf:
        # A paper that includes one of our figures carries that figure's metadata too.
        own = re.search(r"/Info (\d+) 0 R", text)
        text = text.partition(f"\n{own[1]} 0 obj")[2].partition("endobj")[0] if own else ""
    found = re.search(FIGURE_CREATOR + "([0-9a-f]{16})", text)
    return found[1] if found else None

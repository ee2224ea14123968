"""Recognising what svct wrote, so that a folder's outputs are never taken for its data."""

from pathlib import Path

from svct_tools.formats.export.files import read_metadata
from svct_tools.store.store import is_store
from svct_tools.store.work_folder import work_folder

FIGURE_CREATOR = "svct show"


def is_result(path: Path) -> bool:
    """Whether this is the work folder, a store, a figure, or exported samples or noise levels."""
    if path.is_dir():
        return is_store(path) or path.resolve() == work_folder().resolve()
    if path.suffix.lower() == ".png" and _is_figure(path):
        return True
    return (read_metadata(path) or {}).get("kind") in ("reconstructions", "noise")


def _is_figure(png: Path) -> bool:
    with png.open("rb") as file:
        return FIGURE_CREATOR.encode() in file.read(1024)  # A PNG's text comes before its pixels.

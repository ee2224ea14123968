"""A user's sinogram file -> pictures."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import warn
from svct_tools.errors import SvctError
from svct_tools.jobs.show.choices import Choices
from svct_tools.jobs.show.picture import write_picture
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import is_store

if TYPE_CHECKING:
    from svct_tools.scan.scan import Scan


def _read_scan(path: Path, choices: Choices, output: Output) -> "Scan":
    from svct_tools.data.scans import read_scan

    if choices.hu:
        raise SvctError(f"{path} is read as sinograms, which are not images. Leave out --hu.")
    try:
        scan = read_scan(path, choices.scan)
    except SvctError as error:
        if path.suffix not in (".npy", ".zarr") or not path.exists():
            raise
        raise SvctError(f"{error}\nIf it holds images or reconstructions, give --kind.") from None
    output.spare(scan.files)
    for warning in scan.warnings:
        warn(warning)
    return scan


def _scan_recipe(scan: "Scan", choices: Choices, **options: Any) -> Recipe:
    angles = {"angles": choices.angles_for_recipe(), "angle_unit": None}
    return Recipe("show", choices.scan.as_recipe() | angles | options, scan.sources)


def show_scan(path: Path, choices: Choices, output: Output) -> Path:
    from svct_tools.jobs.show.scans import draw_sinograms

    scan = _read_scan(path, choices, output)
    items = choices.items_of("sinograms", scan.count)
    draw = partial(draw_sinograms, path.name, scan, items)
    return write_picture(path.stem, _scan_recipe(scan, choices, items=items), draw, output)


def show_centers(path: Path, centers: Sequence[float], choices: Choices, output: Output) -> Path:
    """The middle one of a file's chosen slices, by FBP about each of these axes."""
    from svct_tools.jobs.show.scans import draw_centers

    if is_store(path):
        raise SvctError(f"{path} is a store, and knows its axis. --centers is for a scan's file.")
    scan = _read_scan(path, choices, output)
    draw = partial(draw_centers, path.name, scan, centers, choices.scan)
    recipe = _scan_recipe(scan, choices, centers=list(centers))
    return write_picture(f"{path.stem}-centers", recipe, draw, output)

"""Write a picture, unless it is there already."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from svct_tools.errors import SvctError
from svct_tools.formats.export.figures import found_figure
from svct_tools.report.figure_file import SUFFIXES, write_figure
from svct_tools.store.links import Link
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_picture(
    name: str,
    recipe: Recipe,
    draw: Callable[[], "Figure"],
    output: Output,
    sources: Sequence[Link] = (),
) -> Path:
    path = output.place(name, recipe, ".png")
    if path.suffix.lower() not in SUFFIXES:
        raise SvctError(f"Cannot draw {path}: its name must end in {', '.join(SUFFIXES)}.")
    claim = output.claim(path, recipe, found_figure, sources)
    if not claim.held:
        with claim.published() as scratch:
            write_figure(scratch, draw, recipe.id)
    return path

"""Write a picture, unless it is there already."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from svct_tools.errors import SvctError
from svct_tools.report.figure_file import SUFFIXES, write_animation, write_figure
from svct_tools.store.links import Link
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

REVISION = 1


def write_picture(
    name: str,
    recipe: Recipe,
    draw: Callable[[], Any],
    output: Output,
    sources: Sequence[Link] = (),
    animated: bool = False,
) -> Path:
    """`draw` gives a figure or, if it is `animated`, one for each frame."""
    recipe = replace(recipe, options={**recipe.options, "revision": REVISION})
    path = output.place(name, recipe, ".png")
    if not animated and path.suffix.lower() not in SUFFIXES:
        raise SvctError(
            f"Cannot draw {path}: its name must end in {', '.join(SUFFIXES)}. "
            "A .gif needs two frames or more of one series."
        )
    claim = output.claim(path, recipe, "picture", sources)
    if not claim.held:
        with claim.published() as scratch:
            (write_animation if animated else write_figure)(scratch, draw, recipe.id)
    return path

"""`svct show --centers`: one slice, reconstructed by FBP about each of several axes of rotation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from svct_tools.data.exported import exported_record
from svct_tools.data.sinograms import Sinograms
from svct_tools.jobs.show.choices import Choices
from svct_tools.jobs.show.picture import write_picture
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def show_centers(path: Path, centers: Sequence[float], choices: Choices, output: Output) -> Path:
    """The slice is the middle one of those chosen, and so is the frame of a series."""
    sinograms = choices.open_sinograms(path, output)
    sinograms = sinograms.frame(len(sinograms.frames) // 2)
    if exported_record(path) and "rows" not in sinograms.array.attributes:
        # Its findings count the scan's pixels, but --center would count the export's.
        sinograms = replace(sinograms, prepared=replace(sinograms.prepared, findings={}, bin=1))
    recipe = Recipe("show", {"centers": list(centers)}, {"sinograms": sinograms.array.id})
    draw = partial(_draw, path.name, sinograms, centers)
    return write_picture(f"{path.stem}-centers", recipe, draw, output, [sinograms.array.link])


def _draw(name: str, sinograms: Sinograms, centers: Sequence[float]) -> "Figure":
    """The panels show the object alone, so that its edges are as large as they can be."""
    import torch

    from svct_tools.jobs.reconstruct.support import region_of_interest
    from svct_tools.report.figure_grids import images_figure

    acquisition, item = sinograms.acquisition.planar, sinograms.count // 2
    y = torch.from_numpy(sinograms.read(sinograms.acquisition.level_rows([item]))[0])
    region, geometry = region_of_interest(sinograms), acquisition.geometry
    # The user counts in the file's pixels, as the finding does.
    own = sinograms.prepared.findings.get("center", {}).get("value", geometry.center)
    geometry = region.of(geometry) if region else geometry
    images = {}
    for center in centers:
        moved = geometry.shifted((center - own) / sinograms.prepared.bin)
        images[f"{center:g}"] = replace(acquisition, geometry=moved).operator().inverse(y).numpy()
    row = sinograms.array.attributes.get("rows", range(sinograms.count))[item]
    return images_figure(f"{name}, row {row}: FBP about each axis. svct would take {own:g}", images)

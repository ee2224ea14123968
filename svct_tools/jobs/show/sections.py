"""Three sections through a volume. One slice is in memory at a time, and two lines of the rest."""

from collections import defaultdict
from typing import TYPE_CHECKING

from svct_tools.data.comparison import Comparison
from svct_tools.data.units import Units, Wanted, slice_positions
from svct_tools.report.records import views_label

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

    from svct_tools.report.figure_sections import Sections

Point = tuple[int, int, int]
MIN_SLICES = 8  # A volume with this many is drawn in sections by default.


def draw_sections(case: Comparison, point: Point, wanted: Wanted) -> "Figure":
    """`point` is the slice, row and column that the sections share."""
    from svct_tools.report.figure_sections import sections_figure

    array = case.reconstructions
    units = Units.of(array, wanted, case.truth)
    sections, diverged = read_sections(case, point, units)
    title = f"{case.method[:24]}: {len(array):,} slices"
    title += f", {views_label(case.views)}" if case.views else ""
    title += f", {case.samples:,} samples" if case.samples > 1 else ""
    alarm = f"{diverged:,} of {len(array) * case.samples:,} left out" if diverged else ""
    return sections_figure(title, sections, point, slice_positions(array), units, alarm)


def read_sections(
    case: Comparison, point: Point, units: Units
) -> tuple[dict[str, "Sections"], int]:
    """The sections of each volume that is drawn, and how many samples of its slices diverged."""
    import numpy as np

    from svct_tools.report.figure_sections import Sections

    (level, row, column), diverged = point, 0
    rows, columns = defaultdict[str, list](list), defaultdict[str, list](list)
    for item in range(len(case.reconstructions)):
        images, lost = slice_images(case, item, units)
        diverged += lost
        for name, image in images.items():
            rows[name].append(image[row].copy())
            columns[name].append(image[:, column].copy())
        if item == level:
            flat = images
    return {n: Sections(flat[n], np.array(rows[n]), np.array(columns[n])) for n in flat}, diverged


def slice_images(case: Comparison, item: int, units: Units) -> tuple[dict[str, "np.ndarray"], int]:
    """One slice of each volume that is drawn, and how many of its samples diverged."""
    import numpy as np

    if case.reconstructions.kind == "images":
        return {"Images": units.values(case.reconstructions.read(item, item + 1)[0])}, 0
    samples, lost, truth = case.item(item)
    sound, unknown = units.values(samples[~lost]), np.full(samples.shape[1:], np.nan)
    images = {} if truth is None else {"Truth": units.values(truth)}
    name = "Mean" if len(samples) > 1 else "Reconstruction"
    images[name] = sound.mean(0) if len(sound) else unknown
    if len(samples) > 1:
        images["Std. deviation"] = sound.std(0, ddof=1) if len(sound) > 1 else unknown
    return images, int(lost.sum())

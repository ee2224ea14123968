"""Three sections through a volume. One slice is in memory at a time, and two lines of the rest."""

from collections import defaultdict
from typing import TYPE_CHECKING

from svct_tools.data.arrays import Array, short_name
from svct_tools.data.comparison import Comparison
from svct_tools.data.units import Units, slice_positions
from svct_tools.report.records import views_label

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

Point = tuple[int, int, int]


def draw_sections(source: Comparison | Array, point: Point, units: Units) -> "Figure":
    """`point` is the slice, row and column that they share."""
    import numpy as np

    from svct_tools.report.figure_sections import Sections, sections_figure

    array = source.reconstructions if isinstance(source, Comparison) else source
    level, row, column = point
    rows, columns = defaultdict[str, list](list), defaultdict[str, list](list)
    diverged = 0
    for item in range(len(array)):
        images, lost = _images(source, item, units)
        diverged += lost
        for name, image in images.items():
            rows[name].append(image[row].copy())
            columns[name].append(image[:, column].copy())
        if item == level:
            flat = images
    sections = {n: Sections(flat[n], np.array(rows[n]), np.array(columns[n])) for n in flat}
    words = [f"{len(array):,} slices"]
    if isinstance(source, Comparison):
        words += [views_label(source.views)] if source.views else []
        words += [f"{array.shape[1]:,} samples"] if array.shape[1] > 1 else []
    title = f"{source.method[:16] if isinstance(source, Comparison) else short_name(array)[:24]}: "
    alarm = f"{diverged:,} of {len(array) * array.shape[1]:,} left out" if diverged else ""
    return sections_figure(
        title + ", ".join(words), sections, point, slice_positions(array), units, alarm
    )


def _images(
    source: Comparison | Array, item: int, units: Units
) -> tuple[dict[str, "np.ndarray"], int]:
    """One slice of each volume that is drawn, and how many of its samples diverged."""
    import numpy as np

    if not isinstance(source, Comparison):
        return {"Images": units.values(source.read(item, item + 1)[0])}, 0
    samples, lost, truth = source.item(item)
    sound, unknown = units.values(samples[~lost]), np.full(samples.shape[1:], np.nan)
    images = {} if truth is None else {"Truth": units.values(truth)}
    images["Mean" if len(samples) > 1 else "Reconstruction"] = (
        sound.mean(0) if len(sound) else unknown
    )
    if len(samples) > 1:
        images["Std. deviation"] = sound.std(0, ddof=1) if len(sound) > 1 else unknown
    return images, int(lost.sum())

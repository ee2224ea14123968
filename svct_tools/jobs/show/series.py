"""Read the parts of a series' frames that its picture or animation shows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from svct_tools.data.arrays import Array, short_name
from svct_tools.data.comparison import Comparison
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.units import Units, Wanted, slice_positions, time_axis
from svct_tools.jobs.show.arrays import measurements
from svct_tools.jobs.show.sections import Point, read_sections, slice_images
from svct_tools.physics.responses import RESPONSES
from svct_tools.report.records import views_label

if TYPE_CHECKING:
    from svct_tools.report.figure_series import Film

MAX_CAMERAS = 6


def reconstructions_film(
    case: Comparison, wanted: Wanted, at: int | Point, chosen: Sequence[int]
) -> "Film":
    """`at` is a slice, or a point through which a slice and a section along the axis are cut."""
    from svct_tools.report.figure_sections import along_axis
    from svct_tools.report.figure_series import Film, Moment

    array, (_, rows, columns) = case.reconstructions, case.shape
    units, moments = Units.of(array, wanted, case.truth), []
    if isinstance(at, int):
        heights = {f"slice {at}": rows / columns}
    else:
        nearest, depth, _ = along_axis(slice_positions(array), at[0], lines=rows)
        heights = {f"slice {at[0]}": rows / columns, f"row {at[1]}": depth / columns}
    for index, label in zip(chosen, _frame_labels(array, chosen), strict=True):
        if isinstance(at, int):
            images, lost = slice_images(case.frame(index), at, units)
            views = {name: [image] for name, image in images.items()}
        else:
            sections, lost = read_sections(case.frame(index), at, units)
            views = {name: [cut.flat, cut.row[nearest]] for name, cut in sections.items()}
        named = {
            n: dict(zip(heights, own, strict=True)) for n, own in views.items() if n != "Truth"
        }
        moments.append(Moment(label, named, f"{lost:,} left out" if lost else ""))
    title = case.method[:24] + (f", {views_label(case.views)}" if case.views else "")
    title += f", {case.samples:,} samples" if case.samples > 1 else ""
    return Film(title, moments, heights, units)


def sinograms_film(sinograms: Sinograms, item: int | None, chosen: Sequence[int]) -> "Film":
    """The sinogram of one row or, if `item` is None, what the cameras saw."""
    import numpy as np

    from svct_tools.report.figure_series import Film, Moment

    rows, views, detectors = sinograms.array.shape[1:]
    angles, moments = np.degrees(sinograms.acquisition.geometry.angles), []
    cameras = range(0, views, -(-views // MAX_CAMERAS))
    for index, label in zip(chosen, _frame_labels(sinograms.array, chosen), strict=True):
        y = measurements(sinograms.frame(index), range(rows) if item is None else [item])
        if item is None:
            images = {f"view {view}, {angles[view]:.0f}°": y[:, view].copy() for view in cameras}
        else:
            images = {f"slice {item}": y[0, np.argsort(angles, kind="stable")]}
        moments.append(Moment(label, {"": images}))
    heights = dict.fromkeys(images, rows / detectors if item is None else 0.5)
    title = f"{short_name(sinograms.array)[:24]}, {views_label(views)}"
    return Film(title, moments, heights, Units(), RESPONSES[sinograms.acquisition.values].label)


def _frame_labels(array: Array, chosen: Sequence[int]) -> list[str]:
    times = time_axis(array)
    return [
        f"frame {array.frames[index]}" + (f", {times.values[index]:.6g} s" if times.unit else "")
        for index in chosen
    ]

"""Read the items that a picture needs, and hand them to its figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array, read_rows, short_name
from svct_tools.data.comparison import Comparison
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.units import Units, Wanted
from svct_tools.errors import SvctError
from svct_tools.methods.registry import METHODS
from svct_tools.report.records import views_label

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

    from svct_tools.report.figure_reconstructions import Row


def draw_images(array: Array, items: Sequence[int], wanted: Wanted) -> "Figure":
    from svct_tools.report.figure_grids import images_figure

    units = Units.of(array, wanted)
    values = {item: units.values(array.read(item, item + 1)[0]) for item in items}
    return images_figure(_title(array, items), values, units.label())


def measurements(sinograms: Sinograms, items: Sequence[int]) -> "np.ndarray":
    """In the units of the scan's file, with NaN where they are dead."""
    import numpy as np

    values = sinograms.unit_length * read_rows(sinograms.array, items, finite=False)
    try:
        if sinograms.noise:
            values[np.isinf(read_rows(sinograms.noise, items, finite=False))] = np.nan
    except SvctError as error:  # Lost noise levels are no reason to refuse a picture.
        warn(str(error))
    return values


def draw_sinograms(sinograms: Sinograms, items: Sequence[int]) -> "Figure":
    from svct_tools.report.figure_grids import sinograms_figure

    title = f"{_title(sinograms.array, items)}, {views_label(sinograms.views)}"
    panels = dict(zip(items, measurements(sinograms, items), strict=True))
    return sinograms_figure(title, panels, sinograms.acquisition, sinograms.prepared.pixel_size)


def _title(array: Array, items: Sequence[int]) -> str:
    return f"{short_name(array)}: {len(items)} of {len(array):,} {array.kind}"


def draw_reconstructions(
    cases: Sequence[Comparison], items: Sequence[Sequence[int]], wanted: Wanted
) -> "Figure":
    from svct_tools.report.figure_reconstructions import reconstructions_figure

    pairs = zip(cases, items, strict=True)
    return reconstructions_figure(
        [_row(case, item, wanted) for case, chosen in pairs for item in chosen]
    )


def draw_side_by_side(
    cases: Sequence[Comparison], items: Sequence[int], wanted: Wanted
) -> "Figure":
    from svct_tools.report.figure_reconstructions import reconstructions_figure, side_by_side

    names = [case.method[:16] for case in cases]
    if len(set(names)) < len(names):
        names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    rows = []
    for item in items:
        each = {name: _row(case, item, wanted) for name, case in zip(names, cases, strict=True)}
        rows.append(side_by_side(_which(cases[0], item), each))
    return reconstructions_figure(rows)


def _which(case: Comparison, item: int) -> str:
    return (f"{views_label(case.views)}, " if case.views else "") + f"#{item}"


def _row(case: Comparison, item: int, wanted: Wanted) -> "Row":
    from svct_tools.report.figure_reconstructions import Row

    baseline = None
    if case.sinograms and (case.method not in METHODS or METHODS[case.method].fits_data):
        baseline = back_projection(case.sinograms, item)
    label = f"{case.method[:16]}\n{_which(case, item)}"
    return Row.of(
        label, *case.item(item), baseline, Units.of(case.reconstructions, wanted, case.truth)
    )


def back_projection(sinograms: Sinograms, item: int) -> "np.ndarray":
    """One slice by FBP or FDK."""
    import torch

    acquisition, rows = sinograms.acquisition.with_slices([item])
    return acquisition.operator().inverse(torch.from_numpy(sinograms.read(rows)))[0].numpy()


def draw_pixel(
    cases: Sequence[Comparison], item: int, pixel: tuple[int, int] | None, wanted: Wanted
) -> "Figure":
    from svct_tools.report.figure_pixel import (
        Histogram,
        contrasting_pair,
        pixel_figure,
        widest_pixel,
    )

    histograms: list[Histogram] = []
    true_value = None
    for case in cases:
        samples, diverged, truth = case.item(item)
        units = Units.of(case.reconstructions, wanted, case.truth)
        sound = units.values(samples[~diverged])
        if len(sound) < 2:
            raise SvctError(
                f"{diverged.sum()} of {len(samples)} samples of item {item} in "
                f"{case.reconstructions.path} diverged. Choose another with --items, or leave out "
                "--pixel to see them."
            )
        if pixel is None:
            pixel = widest_pixel(sound)
            say("Pixel: {},{}, where the samples differ most (--pixel)".format(*pixel))
        if not histograms:
            pair, pair_units = contrasting_pair(sound, pixel), units
        words = [views_label(case.views)] if case.views else []
        if not words or len({other.method for other in cases}) > 1:
            words.append(case.method)
        values = sound[:, pixel[0], pixel[1]].copy()
        histograms.append(Histogram(", ".join(words), values, int(diverged.sum())))
        true_value = true_value if truth is None else float(units.values(truth)[pixel])
    assert pixel is not None
    return pixel_figure(pair, pixel, histograms, true_value, pair_units)

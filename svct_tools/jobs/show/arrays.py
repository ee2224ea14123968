"""Read the items that a picture needs, and hand them to its figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array, short_name
from svct_tools.data.comparison import Comparison
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.units import Units
from svct_tools.errors import SvctError
from svct_tools.methods.registry import METHODS
from svct_tools.report.records import views_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from svct_tools.report.figure_reconstructions import Row


def draw_grid(array: Array, items: Sequence[int], angles: str | None, hu: bool) -> "Figure":
    import numpy as np

    from svct_tools.report.figure_grids import images_figure, sinograms_figure

    units = Units.of(array, hu)
    values = {item: units.values(array.read(item, item + 1)[0]) for item in items}
    title = f"{short_name(array)}: {len(items)} of {len(array):,} {array.kind}"
    if array.kind == "images":
        return images_figure(title, values, units.label())
    if array.kind == "noise":
        raise SvctError(f"{array.path} holds noise levels. Give the sinograms beside it.")
    sinograms = Sinograms.of(array, None, angles)
    acquisition, pixel_size = sinograms.acquisition, sinograms.stated("pixel_size")
    try:
        noise = sinograms.noise
    except SvctError as error:
        noise = None
        warn(str(error))
    for item, sinogram in values.items():
        sinogram *= acquisition.unit_length(pixel_size)
        if noise:
            sinogram[np.isinf(noise.read(item, item + 1)[0])] = np.nan
    title += f", {views_label(sinograms.views)}"
    return sinograms_figure(title, values, acquisition, pixel_size)


def draw_reconstructions(
    cases: Sequence[Comparison], items: Sequence[Sequence[int]], hu: bool
) -> "Figure":
    from svct_tools.report.figure_reconstructions import reconstructions_figure

    pairs = zip(cases, items, strict=True)
    return reconstructions_figure(
        [_row(case, item, hu) for case, chosen in pairs for item in chosen]
    )


def draw_side_by_side(cases: Sequence[Comparison], items: Sequence[int], hu: bool) -> "Figure":
    from svct_tools.report.figure_reconstructions import reconstructions_figure, side_by_side

    names = [case.method[:16] for case in cases]
    if len(set(names)) < len(names):
        names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    rows = []
    for item in items:
        each = {name: _row(case, item, hu) for name, case in zip(names, cases, strict=True)}
        rows.append(side_by_side(_which(cases[0], item), each))
    return reconstructions_figure(rows)


def _which(case: Comparison, item: int) -> str:
    return (f"{views_label(case.views)}, " if case.views else "") + f"#{item}"


def _row(case: Comparison, item: int, hu: bool) -> "Row":
    from svct_tools.report.figure_reconstructions import Row

    baseline = None
    if case.sinograms and (case.method not in METHODS or METHODS[case.method].fits_data):
        baseline = case.sinograms.inverse(item).numpy()
    label = f"{case.method[:16]}\n{_which(case, item)}"
    return Row.of(label, *case.item(item), baseline, Units.of(case.reconstructions, hu, case.truth))


def draw_pixel(
    cases: Sequence[Comparison], item: int, pixel: tuple[int, int] | None, hu: bool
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
        units = Units.of(case.reconstructions, hu, case.truth)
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

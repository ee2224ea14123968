"""Frames of a series, side by side or one after another, with one colour scale for them all."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from svct_tools.data.units import Units
from svct_tools.report.figure_file import WIDTH
from svct_tools.report.figure_parts import BAR, GAP, ColourScale, bare, place, scale_bar, tag
from svct_tools.report.figure_sections import FLATTEST, SPREAD, TALLEST

SIDE = 2.6  # inches
LEFT, TOP, RIGHT, BOTTOM = 0.45, 0.58, 0.15, 0.56
MAX_BAR = 3.0


class Moment(NamedTuple):
    """One frame. `images` are by quantity, such as the mean, and then by view, such as a slice."""

    label: str
    images: dict[str, dict[str, np.ndarray]]
    alarm: str = ""


class Film(NamedTuple):
    """`heights` has each view's true height over its width."""

    title: str
    moments: Sequence[Moment]
    heights: dict[str, float]
    units: Units
    label: str = "value"


# The moment, quantity and view of a panel.
Cell = tuple[Moment, str, str]


def strip_figure(film: Film) -> Figure:
    """A column for each frame."""
    rows = [
        [(moment, quantity, view) for moment in film.moments]
        for quantity, views in film.moments[0].images.items()
        for view in views
    ]
    labels = [f"{quantity}\n{view}".strip() for (_, quantity, view), *_ in rows]
    headings = [moment.label.replace(", ", "\n") for moment in film.moments]
    return _figure(film, film.title, rows, headings, labels, _scales(film))


def animation_figures(film: Film) -> Iterator[Figure]:
    """A figure for each frame, with a column for each quantity or, of many views, for each view."""
    scales, views = _scales(film), list(film.heights)
    for moment in film.moments:
        title, quantities = f"{film.title}\n{moment.label}", list(moment.images)
        rows = [[(moment, quantity, view) for quantity in quantities] for view in views]
        if len(views) > 2:
            yield _figure(film, title, list(zip(*rows, strict=True)), views, quantities, scales)
        else:
            yield _figure(film, title, rows, quantities, views, scales)


def _scales(film: Film) -> dict[str, ColourScale]:
    scales = {}
    for quantity in film.moments[0].images:
        images = (image for moment in film.moments for image in moment.images[quantity].values())
        if quantity == SPREAD:
            scales[quantity] = ColourScale.fit(
                images, "magma", film.units.label("spread"), "bottom"
            )
        else:
            scales[quantity] = ColourScale.fit(images, "gray", film.units.label(film.label))
    return scales


def _figure(
    film: Film,
    title: str,
    rows: Sequence[Sequence[Cell]],
    headings: Sequence[str],
    labels: Sequence[str],
    scales: dict[str, ColourScale],
) -> Figure:
    side = min(SIDE, (WIDTH - LEFT - RIGHT) / len(headings) - GAP)
    true_heights = np.array([film.heights[view] for (_, _, view), *_ in rows])
    stretches = true_heights.clip(FLATTEST, TALLEST) / true_heights
    heights = side * true_heights * stretches
    tops = TOP + 0.14 + np.cumsum([0, *(heights + GAP)])
    width = len(headings) * (side + GAP)
    figure = Figure((LEFT + width + RIGHT, tops[-1] + BOTTOM))
    figure.suptitle(title, y=1 - 0.08 / figure.get_figheight(), fontsize=10)
    for down, row in enumerate(rows):
        for across, (moment, quantity, view) in enumerate(row):
            axes = bare(
                place(figure, LEFT + across * (side + GAP), tops[down], side, heights[down])
            )
            image = moment.images[quantity][view]
            scales[quantity].draw(axes, image, aspect="auto")
            if down == 0:
                axes.set_title(headings[across], pad=4, fontsize=9)
                if moment.alarm:
                    tag(axes, moment.alarm, alarm=True, top=True)
            if across == 0:
                axes.set_ylabel(labels[down], fontsize=8)
                if stretches[down] != 1:
                    tag(axes, f"height × {stretches[down]:.2g}")
                if down == 0 and film.units.pixel_size:
                    scale_bar(axes, image.shape[1], film.units.pixel_size)
    share = width / len(scales)
    length = min(MAX_BAR, share - 0.3)
    for number, scale in enumerate(scales.values()):
        left = LEFT + (number + 0.5) * share - length / 2
        scale.bar(place(figure, left, tops[-1] + 0.05, length, BAR))
    return figure

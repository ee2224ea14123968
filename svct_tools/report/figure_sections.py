"""Three orthogonal sections of a volume, with a column each for its truth, mean and spread."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svct_tools.data.units import Units
from svct_tools.metrics.regions import thicknesses
from svct_tools.report.figure_file import PALETTE
from svct_tools.report.figure_parts import BAR, GAP, ColourScale, bare, place, scale_bar, tag

SPREAD = "Std. deviation"
SIDE = 3.0  # inches
# A section along the axis keeps its true shape while its height over its width is within these.
FLATTEST, TALLEST = 0.25, 1.5
LINES = 1024  # at which such a section is drawn, since its slices may be unevenly spaced
MARK = 0.04  # the length of the marks of where the other sections cut, as a share of SIDE


class Sections(NamedTuple):
    """A slice (H, W), and one row (N, W) and one column (N, H) of every slice."""

    flat: np.ndarray
    row: np.ndarray
    column: np.ndarray


def sections_figure(
    title: str,
    volumes: Mapping[str, Sections],
    point: tuple[int, int, int],
    positions: Sequence[float],
    units: Units,
    alarm: str = "",
) -> Figure:
    """`point` is (slice, row, column). The first volume sets the grey scale."""
    first = next(iter(volumes.values()))
    rows, columns = first.flat.shape
    nearest, depth, level = along_axis(positions, point[0])
    row, column = (point[1] + 0.5) / rows, (point[2] + 0.5) / columns
    true_heights = SIDE * np.array([rows / columns, depth / columns, depth / rows])
    heights = [true_heights[0], *true_heights[1:].clip(FLATTEST * SIDE, TALLEST * SIDE)]
    labels = [f"{name} {at}" for name, at in zip(("slice", "row", "column"), point, strict=True)]
    cuts = [(column, row), (column, level), (row, level)]

    left, top, step = 0.42, 0.58, SIDE + GAP
    tops = top + np.cumsum([0, *heights]) + GAP * np.arange(4)
    figure = Figure((left + len(volumes) * step + 0.08, tops[-1] + 0.54))
    figure.suptitle(title, y=1 - 0.08 / figure.get_figheight(), fontsize=10)
    grey = ColourScale.fit(first, "gray", units.label())
    spread = ColourScale.fit(volumes.get(SPREAD, ()), "magma", units.label("spread"), zero="bottom")
    for across, (name, sections) in enumerate(volumes.items()):
        for down, image in enumerate([sections.flat, *(part[nearest] for part in sections[1:])]):
            axes = bare(place(figure, left + across * step, tops[down], SIDE, heights[down]))
            (spread if name == SPREAD else grey).draw(axes, image, aspect="auto")
            _mark(axes, *cuts[down], heights[down])
            if across == 0:
                axes.set_ylabel(labels[down], fontsize=8.5)
                if not np.isclose(stretch := heights[down] / true_heights[down], 1):
                    tag(axes, f"height × {stretch:.2g}")
            if down == 0:
                axes.set_title(name, pad=5)
                if alarm and name != "Truth":
                    tag(axes, alarm, alarm=True, top=True)
                if across == 0 and units.pixel_size:
                    scale_bar(axes, columns, units.pixel_size)

    greys = len(volumes) - (SPREAD in volumes)
    grey.bar(place(figure, left + 0.1, tops[-1] + 0.05, greys * step - GAP - 0.2, BAR))
    if SPREAD in volumes:
        spread.bar(place(figure, left + greys * step + 0.1, tops[-1] + 0.05, SIDE - 0.2, BAR))
    return figure


def along_axis(
    positions: Sequence[float], marked: int, lines: int = LINES
) -> tuple[np.ndarray, float, float]:
    """The slice at each of some even heights, the depth in pixels, and how far down `marked` is."""
    order = np.argsort(positions, kind="stable")
    widths = thicknesses(positions)[order]
    ends = np.cumsum(widths)
    lines = max(lines, len(order))
    nearest = order[np.searchsorted(ends, (np.arange(lines) + 0.5) * ends[-1] / lines)]
    middle = (ends - widths / 2)[order == marked].item()
    return nearest, float(ends[-1]), middle / ends[-1]


def _mark(axes: Axes, right: float, down: float, height: float) -> None:
    """Mark a place at the edges, so as to hide nothing. The place is a fraction of the panel."""
    for start, length in ((0, MARK), (1, -MARK)):
        across, along = [start, start + length], [start, start + length * SIDE / height]
        for x, y in ((across, [1 - down] * 2), ([right] * 2, along)):
            axes.plot(x, y, transform=axes.transAxes, color=PALETTE[4], lw=1)

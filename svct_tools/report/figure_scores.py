"""Figures from metrics records, against the number of views or the cost of a sample."""

import math
from collections.abc import Sequence
from itertools import accumulate, cycle, groupby

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from svct_tools.report.cells import Cell
from svct_tools.report.figure_file import FAINT, PALETTE, WIDTH
from svct_tools.report.records import HEADINGS, IDEALS, MIN_FOR_ERROR, printable, views_label

AGAINST = {
    "views": "views",
    "evaluations": "network evaluations a sample",
    "seconds": "seconds a sample",
}
MARKERS = "osD^v<>P"
# Beyond this ratio of its values, an axis is logarithmic.
WIDE_RANGE = 4
MARGIN = 1.25
PANEL_WIDTH, PANEL_HEIGHT = 3, 2.5  # inches; any narrower, and the labels 12 and 18 touch
# In characters: the figure's width, and what a legend's entry needs beside its label.
LINE, HANDLE = 130, 8


def scores_figure(cells: Sequence[Cell], keys: Sequence[str], against: str) -> Figure:
    """A row of panels for each data set and acquisition and, against cost, each view count."""

    def title(cell: Cell) -> str:
        views = views_label(cell.views) if cell.views and against != "views" else ""
        return printable(", ".join(filter(None, (cell.block, cell.acquisition, views))))

    titles = list(dict.fromkeys(map(title, cells)))
    methods = list(dict.fromkeys(cell.column for cell in cells))
    styles = dict(zip(methods, zip(cycle(PALETTE), cycle(MARKERS)), strict=False))
    figure = Figure(
        (max(WIDTH, PANEL_WIDTH * len(keys)), 0.4 + PANEL_HEIGHT * len(titles)),
        layout="constrained",
    )
    legend: dict[str, Artist] = {}
    for name, row in zip(
        titles, figure.subplots(len(titles), len(keys), squeeze=False), strict=True
    ):
        own = sorted((c for c in cells if title(c) == name), key=lambda c: methods.index(c.column))
        row[0].set_title(name, loc="left")
        for key, axes in zip(keys, row, strict=True):
            axes.set(ylabel=HEADINGS[key], xlabel=AGAINST[against], xscale="log")
            _panel(axes, own, key, against, styles)
            legend |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(handles=legend.values(), loc="outside upper center", ncols=_across(list(legend)))
    return figure


def _across(labels: Sequence[str]) -> int:
    """How many entries fit in a row of the legend, even if they are the longest."""
    widths = sorted((len(label) + HANDLE for label in labels), reverse=True)
    return max(1, sum(used <= LINE for used in accumulate(widths)))


def _panel(
    axes: Axes, cells: Sequence[Cell], key: str, against: str, styles: dict[str, tuple[str, str]]
) -> None:
    known = [c for c in cells if c.record.get(key) is not None and c.record.get(against)]
    if positions := [cell.record[against] for cell in known]:
        axes.set_xlim(min(positions) / MARGIN, max(positions) * MARGIN)
    for method, group in groupby(known, lambda cell: cell.column):
        records = sorted((cell.record for cell in group), key=lambda record: record[against])
        x, y = ([record[name] for record in records] for name in (against, key))
        errors = [(r["n"] >= MIN_FOR_ERROR and r.get(f"{key}_se")) or math.nan for r in records]
        colour, marker = styles[method]
        axes.errorbar(
            x, y, errors, color=colour, marker=marker, ms=4, lw=1.2, label=printable(method)
        )
    if key in IDEALS:
        axes.axhline(IDEALS[key], color=FAINT, ls="--", lw=0.8, label="true posterior")
    values = [cell.record[key] for cell in known]
    if IDEALS.get(key) == 1 and values and max(values) > WIDE_RANGE * min(values) > 0:
        axes.set_yscale("log")
        _round_ticks(axes.yaxis)
    _round_ticks(axes.xaxis)
    if against == "views":
        axes.set_xticks(sorted(set(positions)))


def _round_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())

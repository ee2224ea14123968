"""The rank histogram, coverage and TARP of metrics records, over a true posterior's ranges."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svct_tools.report.figure_file import ALARM, BAND, FAINT, PALETTE, WIDTH
from svct_tools.report.records import Record, full_verdict, views_label

LINE = PALETTE[0]
BAND_LABEL = "a true posterior's range"


def calibration_figure(records: Sequence[Record]) -> Figure:
    figure = Figure((WIDTH, 3.4 * len(records)), layout="constrained")
    for row, record in zip(
        figure.subfigures(len(records), squeeze=False).flat, records, strict=True
    ):
        row.suptitle(_heading(record), fontsize=10.5)
        for draw, axes in zip((_ranks, _coverage, _tarp), row.subplots(1, 3), strict=True):
            draw(axes, record)
    return figure


def _heading(record: Record) -> str:
    case = [record["dataset"], record["method"]]
    case += [views_label(record["views"])] if record["views"] else []
    case.append(f"{record['n']:,} × {record['samples']:,} samples")
    case += [f"{record['diverged']:,} diverged"] if record["diverged"] else []
    verdict = full_verdict(record) if record["verdict"] else record["unavailable"]["verdict"]
    return f"{', '.join(case)}: {verdict}"


def _ranks(axes: Axes, record: Record) -> None:
    shares = np.array(record["rank_histogram"])
    low, high = np.array(record["rank_histogram_range"]).T
    edges = np.linspace(0, 1, len(shares) + 1)
    axes.stairs(high, edges, baseline=low, fill=True, color=BAND, label=BAND_LABEL)
    axes.axhline(1 / len(shares), color=FAINT, lw=0.7, ls="--")
    axes.stairs(shares, edges, baseline=None, color=LINE, lw=1.6, label="these samples", zorder=3)
    outside = (shares < low) | (shares > high)
    _mark(axes, (edges[:-1] + edges[1] / 2)[outside], shares[outside])
    axes.set(xlim=(0, 1), ylim=(0, 1.5 * max(shares.max(), high.max())), title="Rank histogram")
    axes.set(xlabel="quantile of the truth among the samples", ylabel="share of pixels")
    axes.legend(fontsize=8, loc="upper center")


def _coverage(axes: Axes, record: Record) -> None:
    """The curve is the rank histogram, summed from its middle. Two levels have ranges."""
    below = np.cumsum([0, *record["rank_histogram"]])
    central = {
        1 - 2 * i / (len(below) - 1): below[-1 - i] - below[i] for i in range(len(below) // 2)
    }
    for level in (50, 90):
        value, (low, high) = record[f"coverage_{level}"], record[f"coverage_{level}_range"]
        central[level / 100] = value
        axes.bar(level / 100, high - low, 0.07, low, color=BAND)
        axes.plot(level / 100, value, "o", color=LINE, ms=4, zorder=3)
        if not low <= value <= high:
            _mark(axes, level / 100, value)
    _curve(axes, *np.array([(0, 0), *sorted(central.items())]).T)
    axes.set(title="Coverage", xlabel="level of the central interval")
    axes.set_ylabel("share of pixels with the truth inside")


def _tarp(axes: Axes, record: Record) -> None:
    curve = np.array([0, *record["tarp_curve"]])
    levels, reach = np.linspace(0, 1, len(curve)), record["tarp_range"][1]
    axes.fill_between(levels, levels - reach, levels + reach, color=BAND, lw=0)
    _curve(axes, levels, curve)
    outside = np.abs(curve - levels) > reach
    _mark(axes, levels[outside], curve[outside])
    axes.set(title="TARP", xlabel="credibility level", ylabel="share of images covered")


def _curve(axes: Axes, levels: np.ndarray, shares: np.ndarray) -> None:
    axes.plot([0, 1], [0, 1], color=FAINT, lw=0.7, ls="--")
    axes.plot(levels, shares, color=LINE, lw=1.6)
    axes.set(xlim=(0, 1), ylim=(0, 1))


def _mark(axes: Axes, x: np.ndarray | float, y: np.ndarray | float) -> None:
    axes.plot(x, y, "o", color=ALARM, ms=5, zorder=4)

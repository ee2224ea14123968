"""Two samples from one sinogram, and the posterior of one pixel at several numbers of views."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from svct_tools.data.units import Units
from svct_tools.report.figure_file import ALARM, INK, PALETTE, WIDTH
from svct_tools.report.figure_parts import BAR, GAP, ColourScale, bare, place, scale_bar, tag


class Histogram(NamedTuple):
    """`values` are the pixel's, in the samples that did not diverge."""

    label: str
    values: np.ndarray
    diverged: int


def widest_pixel(samples: np.ndarray) -> tuple[int, int]:
    """The row and column at which samples (K, H, W) disagree most."""
    row, column = np.unravel_index(samples.var(0).argmax(), samples.shape[1:])
    return int(row), int(column)


def contrasting_pair(samples: np.ndarray, pixel: tuple[int, int]) -> np.ndarray:
    """The two of (K, H, W) at the 10th and 90th percentiles of this pixel."""
    order = np.argsort(samples[:, pixel[0], pixel[1]])
    return samples[order[[len(order) // 10, -1 - len(order) // 10]]]


def pixel_figure(
    pair: np.ndarray,
    pixel: tuple[int, int],
    histograms: Sequence[Histogram],
    truth: float | None,
    units: Units,
) -> Figure:
    """`pair` is (2, H, W), from the posterior of the first histogram."""
    left, top, side = 0.12, 0.36, 2.65
    figure = Figure((WIDTH, top + side + 0.6))
    scale = ColourScale.fit(pair, "gray", units.label())
    row, column = pixel
    box = max(1, pair.shape[2] / 24)
    for number, image in enumerate(pair):
        axes = bare(place(figure, left + number * (side + GAP), top, side, side))
        scale.draw(axes, image)
        corner = column - box / 2, row - box / 2
        axes.add_patch(Rectangle(corner, box, box, fill=False, color=ALARM, lw=1.4, clip_on=False))
        tag(axes, f"pixel: {image[row, column]:.3g}")
        if number == 0:
            axes.set_title(f"Two samples from {histograms[0].label}", loc="left")
            if units.pixel_size:
                scale_bar(axes, image.shape[1], units.pixel_size)
    scale.bar(place(figure, left + 0.1, top + side + 0.09, 2 * side + GAP - 0.2, BAR))

    start = left + 2 * side + 0.75
    axes = place(figure, start, top, WIDTH - start - 0.15, side)
    for number, (label, values, diverged) in enumerate(histograms):
        label += f", {len(values):,} samples" + (f" ({diverged:,} diverged)" if diverged else "")
        # Each has its own bins, since a peaked posterior would fall into one bin of a wide one.
        bins = min(60, math.ceil(math.sqrt(len(values))) + 1)
        density, edges = np.histogram(values.astype(float), bins, density=True)
        colour = PALETTE[number % len(PALETTE)]
        axes.stairs(density, edges, fill=True, fc=f"{colour}55", ec=colour, lw=1.2, label=label)
    if truth is not None:
        axes.axvline(truth, color=INK, lw=1, ls="--", label="truth")
    axes.set_title(f"The pixel at row {row}, column {column}", loc="left")
    axes.set(xlabel=units.label(), ylabel="density")
    axes.legend(fontsize=8, handlelength=1.4)
    return figure

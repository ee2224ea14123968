"""Grids of images and of sinograms, on one colour scale."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.responses import RESPONSES
from svct_tools.report.figure_file import WIDTH
from svct_tools.report.figure_parts import BAR, GAP, ColourScale, bare, place, tag

MAX_PANEL = 4.5  # inches
LABELLED_VIEWS = 6  # or up to twice as many


def images_figure(title: str, images: Mapping[Any, np.ndarray], label: str = "value") -> Figure:
    """`images` are (H, W), by their labels."""
    across = min(len(images), 8, math.ceil(math.sqrt(2 * len(images))) + len(images) % 2)
    down = math.ceil(len(images) / across)
    across = math.ceil(len(images) / down)
    left, top, right = 0.1, 0.36, 0.9
    side = min(MAX_PANEL, (WIDTH - left - right + GAP) / across - GAP)
    width, height = across * (side + GAP) - GAP, down * (side + GAP) - GAP
    figure = Figure((left + width + right, top + height + 0.1))
    scale = ColourScale.fit(images.values(), "gray", label)
    for at, (item, image) in enumerate(images.items()):
        row, column = divmod(at, across)
        axes = place(figure, left + column * (side + GAP), top + row * (side + GAP), side, side)
        scale.draw(bare(axes), image)
        tag(axes, str(item), top=True)
        if not np.isfinite(image).all():
            tag(axes, "not finite", alarm=True)
        if at == 0:
            axes.set_title(title, loc="left")
    scale.bar(place(figure, left + width + 0.1, top, BAR, height))
    return figure


def sinograms_figure(
    title: str,
    sinograms: Mapping[int, np.ndarray],
    acquisition: Acquisition,
    pixel_size: float | None,
) -> Figure:
    """`sinograms` are (views, detectors), NaN where dead. A view is a row, in order of angle."""
    across = min(len(sinograms), 2 if len(sinograms) <= 4 else 4)
    down = math.ceil(len(sinograms) / across)
    figure = Figure((WIDTH, 0.6 + down * (4 if across == 1 else 2.2)), layout="constrained")
    figure.suptitle(title, fontsize=11)
    grid = figure.subplots(down, across, squeeze=False, sharex=True, sharey=True)
    angles, center = acquisition.geometry.angles, acquisition.geometry.center
    scale = ColourScale.fit(sinograms.values(), "gray", RESPONSES[acquisition.values].label)
    order = np.argsort(angles, kind="stable")
    views, detectors = next(iter(sinograms.values())).shape
    ends = np.array([-0.5, detectors - 0.5])
    if pixel_size:
        ends = (ends - center) * pixel_size
    ticks = np.arange(0, views, max(1, views // LABELLED_VIEWS))
    degrees = np.degrees(np.asarray(angles)[order][ticks])
    for at, (axes, (item, sinogram)) in enumerate(zip(grid.flat, sinograms.items(), strict=False)):
        scale.draw(axes, sinogram[order], aspect="auto", extent=(*ends, views - 0.5, -0.5))
        # Smoothing a few views into each other would show data that was never measured.
        axes.images[0].set_interpolation("nearest")
        tag(axes, str(item), top=True)
        if dead := int(np.isnan(sinogram).sum()):
            tag(axes, f"masked measurements: {dead:,}", alarm=True)
        axes.set_yticks(ticks, [f"{angle:.0f}°" for angle in degrees])
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=not pixel_size))
        if at % across == 0:
            axes.set_ylabel("angle of view")
        if at >= len(sinograms) - across:
            axes.set_xlabel("distance from the axis (mm)" if pixel_size else "detector pixel")
            axes.tick_params(labelbottom=True)
    for axes in grid.flat[len(sinograms) :]:
        axes.remove()
    bar = figure.colorbar(grid[0, 0].images[0], ax=figure.axes, label=scale.label, pad=0.015)
    bar.ax.set_box_aspect(40)
    bar.ax.spines[:].set_visible(False)
    return figure

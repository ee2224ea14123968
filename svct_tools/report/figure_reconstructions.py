"""One row for each sinogram: the truth, FBP, samples, their mean and spread, and the residual."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from matplotlib.figure import Figure

from svct_tools.data.units import Units
from svct_tools.metrics.fidelity import psnr
from svct_tools.report.figure_file import WIDTH
from svct_tools.report.figure_parts import BAR, GAP, ColourScale, bare, place, scale_bar, tag

MAX_PANEL = 4.0  # inches
SHOWN_SAMPLES = 3

Quantity = Literal["value", "spread", "residual"]
VALUE: Quantity = "value"
_SAMPLES = [f"Sample {number + 1}" for number in range(SHOWN_SAMPLES)]
COLUMNS: dict[str, Quantity] = {
    **dict.fromkeys(["Truth", "FBP", "Reconstruction", *_SAMPLES, "Mean"], "value"),
    "Std. deviation": "spread",
    "Residual": "residual",
}


class Panel(NamedTuple):
    image: np.ndarray
    note: str = ""
    alarm: str = ""


@dataclass(frozen=True)
class Row:
    """`panels` are by the names in `COLUMNS`. `reference` sets the range of the grey scale."""

    label: str
    panels: dict[str, Panel]
    reference: list[np.ndarray]
    units: Units

    @classmethod
    def of(
        cls,
        label: str,
        samples: np.ndarray,
        diverged: np.ndarray,
        truth: np.ndarray | None,
        fbp: np.ndarray | None,
        units: Units,
    ) -> Self:
        """`samples` is (K, H, W), and `diverged` (K,). Only what will be drawn is kept."""
        samples = units.values(samples)
        truth, fbp = (None if image is None else units.values(image) for image in (truth, fbp))

        def scored(image: np.ndarray, alarm: str = "") -> Panel:
            if truth is None:
                return Panel(image, alarm=alarm)
            score = psnr(torch.tensor(image) / units.factor, torch.tensor(truth) / units.factor)
            return Panel(image, f"{score:.1f} dB", alarm)

        panels = {} if truth is None else {"Truth": Panel(truth)}
        if fbp is not None:
            panels["FBP"] = scored(fbp)
        shown = list(range(min(len(samples), SHOWN_SAMPLES)))
        if diverged.any() and not diverged[shown].any():
            shown[-1] = int(diverged.argmax())
        names = _SAMPLES if len(samples) > 1 else ["Reconstruction"]
        for name, number in zip(names, shown, strict=False):
            image = samples[number].copy()
            lost = f"no. {number + 1} diverged" if len(samples) > 1 else "diverged"
            panels[name] = Panel(image, alarm=lost) if diverged[number] else scored(image)

        sound = samples[~diverged]
        if not len(sound):
            return cls(label, panels, [x for x in (truth, fbp) if x is not None][:1], units)
        mean = sound.mean(0)
        alarm = f"{diverged.sum()} of {len(samples)} left out" if diverged.any() else ""
        if len(samples) > 1:
            panels["Mean"] = scored(mean, alarm)
        if len(sound) > 1:
            panels["Std. deviation"] = Panel(sound.std(0, ddof=1), alarm=alarm)
        if truth is not None:
            panels["Residual"] = Panel(mean - truth, alarm=alarm)
        return cls(label, panels, [mean if truth is None else truth], units)


def side_by_side(label: str, rows: Mapping[str, Row]) -> Row:
    """One item by several methods, with the first sample of each under the method's name."""
    first = next(iter(rows.values()))
    panels = {name: panel for name, panel in first.panels.items() if name in ("Truth", "FBP")}
    for method, row in rows.items():
        panels[method] = row.panels.get("Reconstruction") or row.panels[_SAMPLES[0]]
    return Row(label, panels, first.reference, first.units)


def reconstructions_figure(rows: Sequence[Row]) -> Figure:
    """Panels of other names than `COLUMNS` hold values, and follow FBP."""
    named = dict.fromkeys(name for row in rows for name in row.panels)
    kinds = (
        dict.fromkeys(["Truth", "FBP", *(n for n in named if n not in COLUMNS)], VALUE) | COLUMNS
    )
    columns = [name for name in kinds if name in named]
    left, top, right, bottom = 0.42, 0.32, 0.12, 0.54
    side = min(MAX_PANEL, (WIDTH - left - right + GAP) / len(columns) - GAP)
    step = side + GAP
    figure = Figure((left + len(columns) * step - GAP + right, top + len(rows) * step + bottom))
    scales = _scales(rows, "Mean" in columns)
    for down, row in enumerate(rows):
        for across, name in enumerate(columns):
            axes = bare(place(figure, left + across * step, top + down * step, side, side))
            if down == 0:
                axes.set_title(name, pad=5)
            if across == 0:
                axes.set_ylabel(row.label, fontsize=8.5)
            if panel := row.panels.get(name):
                scales[kinds[name]].draw(axes, panel.image)
                if panel.note:
                    tag(axes, panel.note)
                if panel.alarm:
                    tag(axes, panel.alarm, alarm=True, top=True)
                if row.units.pixel_size and name == next(iter(row.panels)):
                    scale_bar(axes, panel.image.shape[1], row.units.pixel_size)

    first, inset = 0, 0.1
    for quantity, names in groupby(columns, kinds.__getitem__):
        count = len(list(names))
        width = count * step - GAP - 2 * inset
        axes = place(figure, left + first * step + inset, top + len(rows) * step + 0.05, width, BAR)
        scales[quantity].bar(axes)
        first += count
    return figure


def _scales(rows: Sequence[Row], averaged: bool) -> dict[Quantity, ColourScale]:
    def column(name: str) -> list[np.ndarray]:
        return [row.panels[name].image for row in rows if name in row.panels]

    def label(name: str) -> str:
        labels = {row.units.label(name) for row in rows}
        return labels.pop() if len(labels) == 1 else name

    references = [image for row in rows for image in row.reference]
    residual = label("mean − truth" if averaged else "image − truth")
    return {
        "value": ColourScale.fit(references, "gray", label("value")),
        "spread": ColourScale.fit(
            column("Std. deviation"), "magma", label("spread"), zero="bottom"
        ),
        "residual": ColourScale.fit(column("Residual"), "RdBu_r", residual, zero="middle"),
    }

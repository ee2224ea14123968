"""What the figures of images share: exact placement, colour scales, labels and scale bars."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from svct_tools.report.figure_file import ALARM, INK

GAP = 0.04  # inches between panels
BAR = 0.09  # the thickness of a colour bar
SHORT_BAR = 2.0  # Below this length, a bar has room for zero and one round number.
# The share of values, in percent, that may lie beyond each end of a colour scale.
CLIPPED = 0.1


def place(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Axes by inches from the top left. Layout engines cannot keep gaps between images even."""
    across, down = figure.get_size_inches()
    return figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


@dataclass(frozen=True)
class ColourScale:
    """A colour scale that several panels share. Values that are not finite are red."""

    low: float
    high: float
    colours: str
    label: str

    @classmethod
    def fit(
        cls,
        images: Iterable[np.ndarray],
        colours: str,
        label: str,
        zero: Literal["bottom", "middle"] | None = None,
    ) -> Self:
        finite = [image[np.isfinite(image)] for image in images]
        ends = [np.percentile(part, [CLIPPED, 100 - CLIPPED]) for part in finite if part.size]
        low, high = (float(np.min(ends)), float(np.max(ends))) if ends else (0.0, 1.0)
        if zero:
            high = max(-low, high) or 1.0
            low = -high if zero == "middle" else 0.0
        return cls(low, high if high > low else low + (abs(low) or 1.0), colours, label)

    def _mapping(self) -> dict[str, Any]:
        colours = colormaps[self.colours].with_extremes(bad=ALARM)
        return {"cmap": colours, "norm": Normalize(self.low, self.high)}

    def draw(self, axes: Axes, image: np.ndarray, **options: Any) -> None:
        # Clipped first, so that the huge values of a diverged sample cannot overflow.
        shown = np.where(np.isfinite(image), image.clip(self.low, self.high), np.nan)
        axes.imshow(shown, **self._mapping(), **options)

    def bar(self, axes: Axes) -> None:
        """Fill `axes` with the colour bar, along its longer side."""
        box = axes.bbox
        inches = max(box.size) / axes.figure.dpi
        ticks: Any = MaxNLocator(min(8, int(1.5 * inches) + 1), steps=[1, 2, 5, 10])
        if inches < SHORT_BAR and self.low in (0, -self.high):
            mark = _round_down(0.85 * self.high, range(1, 10))
            ticks = [-mark, 0, mark] if self.low else [0, mark]
        bar = axes.figure.colorbar(
            ScalarMappable(**self._mapping()),
            cax=axes,
            orientation="horizontal" if box.width > box.height else "vertical",
            ticks=ticks,
            format=StrMethodFormatter("{x:g}"),
        )
        bar.set_label(self.label, fontsize=8, labelpad=2)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=2, width=0.6, pad=2)


def _round_down(value: float, digits: Iterable[int]) -> float:
    """The largest number up to `value` that is one of `digits`, or 1, times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(value))
    return max((digit * decade for digit in digits if digit * decade <= value), default=decade)


def bare(axes: Axes) -> Axes:
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    return axes


def tag(axes: Axes, text: str, alarm: bool = False, top: bool = False) -> None:
    """A few words in a left corner of an image."""
    axes.annotate(
        text,
        (0, int(top)),
        (3, -3 if top else 3),
        xycoords="axes fraction",
        textcoords="offset points",
        va="top" if top else "bottom",
        color="white",
        fontsize=7.5,
        bbox={"facecolor": ALARM if alarm else "#000000a0", "linewidth": 0, "pad": 1.5},
    )


def scale_bar(axes: Axes, columns: int, pixel_size: float) -> None:
    """A round length, of at most a third of the image's width."""
    width = columns * pixel_size
    length = _round_down(width / 3, (2, 5))
    style: dict[str, Any] = {"transform": axes.transAxes, "color": "white"}
    ends = [0.95 - length / width, 0.95]
    edge = [withStroke(linewidth=3, foreground=INK)]
    axes.plot(ends, [0.05, 0.05], lw=2, solid_capstyle="butt", path_effects=edge, **style)
    edge = [withStroke(linewidth=1.5, foreground=INK)]
    axes.text(0.95, 0.075, f"{length:g} mm", ha="right", fontsize=7.5, path_effects=edge, **style)

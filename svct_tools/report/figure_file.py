"""Drawing a figure into a file, with no window."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.formats.export.results import FIGURE_CREATOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".pdf", ".svg")
WIDTH = 10.0  # inches
DPI = 140
PLAYBACK_RATE = 10  # An animation's frames a second.
COLOUR_MAPS = ("gray", "magma")  # Those that an animation can show.
INK, FAINT, BAND, ALARM = "#1f2328", "#59636e", "#d8dee4", "#e5243b"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
STYLE: dict[str, Any] = {
    "text.parse_math": False,  # A name with dollar signs is only a name.
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 5),
    "legend.frameon": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "text.color": INK,
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), FAINT),
    "pdf.fonttype": 42,
}


def write_figure(path: Path, draw: Callable[[], "Figure"], recipe_id: str) -> None:
    """The suffix picks the format. The user's matplotlibrc has no say."""
    import matplotlib.style

    # In memory, since matplotlib buries a failure to write under a failure of its own.
    drawn = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]):
        metadata = {"Creator": f"{FIGURE_CREATOR} {recipe_id}"}
        _legible(draw()).savefig(drawn, format=path.suffix[1:].lower(), dpi=DPI, metadata=metadata)
    path.write_bytes(drawn.getvalue())


def write_animation(path: Path, draw: Callable[[], Iterable["Figure"]], recipe_id: str) -> None:
    """A GIF that loops. Its frames share a palette, so that a value keeps its colour."""
    import matplotlib.style
    import numpy as np
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image, ImageColor

    ramps = [matplotlib.colormaps[name](np.linspace(0, 1, 127), bytes=True) for name in COLOUR_MAPS]
    palette = Image.new("P", (1, 1))
    palette.putpalette([*np.vstack(ramps)[:, :3].flat, *ImageColor.getrgb(ALARM)])
    pictures = []
    with matplotlib.style.context(["default", STYLE]):
        for figure in map(_legible, draw()):
            pixels, size = FigureCanvasAgg(figure).print_to_buffer()
            picture = Image.frombytes("RGBA", size, pixels).convert("RGB")
            pictures.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
            figure.clear()  # Its memory would wait for the garbage collector.
    options = {"duration": 1000 / PLAYBACK_RATE, "comment": f"{FIGURE_CREATOR} {recipe_id}"}
    pictures[0].save(path, "GIF", save_all=True, append_images=pictures[1:], loop=0, **options)


def _legible(figure: "Figure") -> "Figure":
    """No font can draw a file name that is not Unicode."""
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        text.set_text(text.get_text().encode(errors="replace").decode())
    return figure

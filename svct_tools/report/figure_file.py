"""Drawing a figure into a file, with no window."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.formats.export.results import FIGURE_CREATOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".pdf", ".svg")
WIDTH = 10.0  # inches
DPI = 140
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
    from matplotlib.text import Text

    # In memory, since matplotlib buries a failure to write under a failure of its own.
    drawn = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]):
        figure = draw()
        for text in figure.findobj(Text):  # No font can draw a file name that is not Unicode.
            text.set_text(text.get_text().encode(errors="replace").decode())
        metadata = {"Creator": f"{FIGURE_CREATOR} {recipe_id}"}
        figure.savefig(drawn, format=path.suffix[1:].lower(), dpi=DPI, metadata=metadata)
    path.write_bytes(drawn.getvalue())

"""Metrics records -> a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from svct_tools.errors import SvctError
from svct_tools.jobs.show.picture import write_picture
from svct_tools.jobs.table import read_records
from svct_tools.report.cells import place
from svct_tools.report.records import KERNEL_DISTANCES
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL = ("psnr", "nmc", "spread_skill", "crps", *KERNEL_DISTANCES)
MAX_ROWS = 16


def show_scores(
    sources: Sequence[str], against: str, columns: Sequence[str] | None, output: Output
) -> Path:
    records = [record for record in read_records(sources) if record.get(against)]
    if not records:
        raise SvctError(f"None of these metrics has {against!r}. Plot against something else.")
    keys = [key for key in columns or USUAL if any(r.get(key) is not None for r in records)]
    if not keys:
        raise SvctError(f"These metrics have no {' or '.join(columns or USUAL)}. Check --columns.")
    cells = place(records)
    if len({(c.block, c.acquisition, against == "views" or c.views) for c in cells}) > MAX_ROWS:
        raise SvctError(f"A plot holds at most {MAX_ROWS} rows of panels. Give fewer metrics.")

    def draw() -> "Figure":
        from svct_tools.report.figure_scores import scores_figure

        return scores_figure(cells, keys, against)

    inputs = {"metrics": Recipe("metrics", {"records": records}).id}
    recipe = Recipe("show", {"plot": against, "columns": keys}, inputs)
    return write_picture(f"scores-by-{against}", recipe, draw, output)

"""Plot NMC, set distance and spread-skill against the number of views, from `table2.csv` files.

    python examples/plot_table2.py views.png table2.csv [more.csv ...]

Each figure comes from the first file that has it.
"""

import csv
import sys
from pathlib import Path

from matplotlib.figure import Figure

# Key: the title, what a true posterior gives, and the scale of the axis.
FIGURES = {
    "nmc": ("NMC", 1, "log"),
    "kd_dinov2": ("DINOv2 kernel distance", 0, "symlog"),
    "spread_skill": ("Spread-skill", 1, "linear"),
}
COLOURS = {"mcg": "#e69f00", "dps": "#009e73", "pig": "#cc79a7", "moments": "#0072b2"}


def column(rows, key):
    return [float(row.get(key) or "nan") for row in rows]


def plot(axes, rows, key):
    title, ideal, scale = FIGURES[key]
    axes.set(xscale="log", yscale=scale, xlabel="Views")
    axes.axhline(ideal, color="grey", linestyle="--", linewidth=1, label="true posterior")
    for method in dict.fromkeys(row["method"] for row in rows):
        line = sorted((r for r in rows if r["method"] == method), key=lambda r: int(r["views"]))
        points = (column(line, name) for name in ("views", key, f"{key}_se"))
        axes.errorbar(*points, marker="o", markersize=3, color=COLOURS.get(method), label=method)
    views = sorted({int(row["views"]) for row in rows})
    axes.set_title(f"{rows[0]['dataset']}: {title}, n = {rows[0]['n']}", fontsize=10)
    axes.set_xticks(views, map(str, views))
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)


def main(output, *files):
    tables = [list(csv.DictReader(Path(file).read_text().splitlines())) for file in files]
    datasets = list(dict.fromkeys(row["dataset"] for row in tables[0]))
    figure = Figure((11, 0.4 + 3 * len(datasets)), layout="constrained")
    grid = figure.subplots(len(datasets), len(FIGURES), squeeze=False)
    for dataset, panels in zip(datasets, grid, strict=True):
        for key, axes in zip(FIGURES, panels, strict=True):
            found = ([r for r in t if r["dataset"] == dataset and r.get(key)] for t in tables)
            if rows := next(filter(None, found), None):
                plot(axes, rows, key)
            else:
                axes.set_visible(False)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(output, dpi=130)


if __name__ == "__main__":
    main(*sys.argv[1:])

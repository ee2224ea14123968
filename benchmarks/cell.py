"""The whole HL60 cell: what is measured from 14 views, beside the same from all 140."""

import json

from benchmarks.harness import data, svct, table, verdict

BIN, SAMPLES = 2, 8
THRESHOLDS = (0.015, 0.03)  # radians a pixel: the outline, and the denser part


def figures(store):
    """The total phase, and the size above each threshold."""
    for quantity, above in (("sum", None), *(("size", value) for value in THRESHOLDS)):
        lines = svct("measure", store, "--json", *(("--above", above) if above else ()))
        *_, found = (r for r in map(json.loads, lines.splitlines()) if r["quantity"] == quantity)
        yield f"Size above {above}" if above else "Total phase", found


def rows():
    scan = data("volumes/hl60_phase.npz"), "--bin", BIN
    few = svct("reconstruct", *scan, "--views", "::10", "--samples", SAMPLES)
    every = (svct("reconstruct", *scan, "--method", method) for method in ("moments", "fbp"))
    for (name, ours), *others in zip(figures(few), *map(figures, every), strict=True):
        values = [found["value"] for _, found in others]
        interval = f"{ours['low']:.0f} to {ours['high']:.0f}"
        met = verdict(ours["low"] <= values[0] <= ours["high"])
        yield name, f"{ours['value']:.0f}", interval, *(f"{value:.0f}" for value in values), met


def main():
    columns = ["", "14 views", "Its 90% interval", "140 views", "The same by FBP", "Inside"]
    table(f"The cell, binned by {BIN}", columns, rows())

"""What it took to compute a store's rows, summed over all who wrote them."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from svct_tools.store.seal import write_json

COST = "svct-cost.json"


def add_cost(store: Path, rows: int, spent: Mapping[str, float]) -> None:
    """`spent` counts its own "rows". Once all are counted, a chunk made again adds nothing."""
    total = Counter(_totals(store))
    if spent.get("rows") and total["rows"] < rows:
        total.update(spent)
        write_json(store / COST, total)


def cost_of_a_row(store: Path) -> dict[str, float]:
    """A writer that was killed reports nothing, so this is the mean over the others' rows."""
    totals = _totals(store)
    rows = totals.pop("rows", 0)
    return {name: total / rows for name, total in totals.items()} if rows else {}


def _totals(store: Path) -> dict[str, float]:
    try:
        return {
            name: float(value) for name, value in json.loads((store / COST).read_bytes()).items()
        }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}

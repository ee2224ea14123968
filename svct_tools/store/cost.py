"""What it took to compute a store's rows, summed over all who wrote them."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from svct_tools.store.seal import read_json, write_json

COST = "svct-cost.json"


def add_cost(store: Path, rows: int, spent: Mapping[str, float]) -> None:
    """Add `spent`, which has the number of "rows" it covers, until every row has been counted."""
    total = Counter(_totals(store))
    if spent.get("rows") and total["rows"] < rows:
        total.update(spent)
        write_json(store / COST, total)


def cost_of_a_row(store: Path) -> dict[str, float]:
    """The mean cost of a row. It leaves out writers that were killed, which report nothing."""
    totals = _totals(store)
    rows = totals.pop("rows", 0)
    return {name: total / rows for name, total in totals.items()} if rows else {}


def _totals(store: Path) -> dict[str, float]:
    saved = read_json(store / COST)
    return {name: value for name, value in saved.items() if isinstance(value, int | float)}

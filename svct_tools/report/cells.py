"""Give each metrics record its own place in a table: a block, a row and a column."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from svct_tools.errors import SvctError
from svct_tools.report.records import Record


class Cell(NamedTuple):
    """`column` is the method, with the options in which its results differ."""

    block: str
    views: int | None
    acquisition: str
    column: str
    record: Record

    @property
    def row(self) -> tuple[int | None, str]:
        return self.views, self.acquisition


def place(records: Sequence[Record]) -> list[Cell]:
    """In the table's order: by block, and then by descending views. Repeats are dropped."""
    peers: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        peers[_block(record), record["method"]].append(record)
    differing = {key: _differing_options(group) for key, group in peers.items()}
    blocks: dict[str, dict[tuple, Cell]] = defaultdict(dict)
    for record in records:
        name, method, options = _block(record), record["method"], all_options(record)
        words = [f"{key}={options[key]}" for key in differing[name, method] if key in options]
        cell = Cell(name, *_row(record), " ".join([method, *words]), record)
        if blocks[name].setdefault((cell.row, cell.column), cell) != cell:
            raise SvctError(
                f"Two different results for {cell.column!r} on {name!r} at {cell.views} views. "
                "Leave one out, or rename it with `svct metrics --method` or `--dataset`."
            )
    return [
        cell
        for block in blocks.values()
        for cell in sorted(block.values(), key=lambda cell: (-(cell.views or 0), cell.acquisition))
    ]


def all_options(record: Record) -> dict[str, object]:
    return (record.get("options") or {}) | (record.get("tuned") or {})


def _block(record: Record) -> str:
    name = record.get("dataset") or "unnamed"
    return name if record.get("group") is None else f"{name}, group {record['group']}"


def _row(record: Record) -> tuple[int | None, str]:
    return record.get("views"), record.get("acquisition") or ""


def _differing_options(records: list[Record]) -> list[str]:
    """The options in which one method's results differ.

    A tuned option differs from row to row anyway, so it is named only if nothing else differs.
    """
    stated = [record["options"] for record in records if record.get("options")]
    keys = [
        key
        for key in dict.fromkeys(key for options in stated for key in options)
        if any(options.get(key) != stated[0].get(key) for options in stated)
    ]
    tuned: dict[str, object] = {}
    for record in records:
        cell = repr((_row(record), [all_options(record).get(key) for key in keys]))
        if tuned.setdefault(cell, record.get("tuned")) != record.get("tuned"):
            return keys + list(dict.fromkeys(key for r in records for key in r.get("tuned") or ()))
    return keys

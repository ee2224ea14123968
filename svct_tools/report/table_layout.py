"""Table 2 as plain cells, ready for any format.

As in the paper: a block for each data set, a row for each number of views p, descending, and a
group of columns for each method.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from svct_tools.report.best import best
from svct_tools.report.cells import Cell, place
from svct_tools.report.records import (
    COSTS,
    HEADINGS,
    MIN_FOR_ERROR,
    PAIRING_CAVEAT,
    Record,
    format_figure,
    full_verdict,
    printable,
)

COLUMN_HEADINGS = HEADINGS | {"verdict": "Verdict"}
SHORT_VERDICTS = {
    "consistent with the true posterior": "consistent",
    "not fitting the data": "not fitting",
}
BEST_NOTE = "better than each other method in its row, by the 95% interval of the paired difference"
UNPAIRED_NOTE = "No best is marked where the methods had different truths or sinograms."


class TableColumn(NamedTuple):
    """`best` has the rows in which this method is clearly better than every other."""

    method: str
    heading: str
    cells: list[str]
    best: frozenset[int] = frozenset()

    def marked(self, mark: Callable[[str], str], plain: Callable[[str], str] = str) -> list[str]:
        return [(mark if row in self.best else plain)(text) for row, text in enumerate(self.cells)]


class TableBlock(NamedTuple):
    title: str
    views: list[str]
    columns: list[TableColumn]
    notes: list[str]

    def legend(self, mark: str) -> list[str]:
        """The notes, after one that explains this mark if any figure has it."""
        marked = any(column.best for column in self.columns)
        return [f"{mark} {BEST_NOTE}."] * marked + self.notes


def lay_out(records: Sequence[Record], keys: Sequence[str] | None = None) -> list[TableBlock]:
    """The table's blocks, with the figures in `keys` or else all but the cost."""
    keys = keys or [key for key in COLUMN_HEADINGS if key not in COSTS]
    methods = list(dict.fromkeys(record["method"] for record in records))
    return [
        _block(name, list(cells), methods, keys)
        for name, cells in groupby(place(records), lambda cell: cell.block)
    ]


def _block(name: str, placed: list[Cell], methods: list[str], asked: Sequence[str]) -> TableBlock:
    records = [cell.record for cell in placed]
    rows = list(dict.fromkeys(cell.row for cell in placed))
    n = Counter(record["n"] for record in records).most_common(1)[0][0]
    shown = [key for key in asked if any(r.get(key) is not None for r in records)]
    shown = shown or list(asked[:1])  # so that a block of failures still has its rows
    footnotes: dict[str, str] = {}

    def mark(note: str) -> str:
        return footnotes.setdefault(note, f"[{len(footnotes) + 1}]")

    def cell(record: Record | None, key: str, first: bool) -> str:
        if record is None:
            return ""
        notes = _cautions(record, n) if first else []
        if (value := record.get(key)) is None:
            text = "n/a"
            notes += [_reason(record, key)] if _reason(record, key) else []
        elif key == "verdict":
            text = SHORT_VERDICTS.get(value, printable(full_verdict(record)))
        else:
            se = record.get(f"{key}_se") if record["n"] >= MIN_FOR_ERROR else None
            text = format_figure(value, se)
        return " ".join([text, *map(mark, notes)])

    in_row = {row: [cell.record for cell in placed if cell.row == row] for row in rows}
    bests = {(row, key): best(in_row[row], key) for row in rows for key in shown}
    columns = []
    by_method = sorted(placed, key=lambda cell: (methods.index(cell.record["method"]), cell.column))
    for method in dict.fromkeys(cell.column for cell in by_method):
        own = {cell.row: cell.record for cell in placed if cell.column == method}
        keys = [
            k for k in shown if any(r.get(k) is not None or _reason(r, k) for r in own.values())
        ]
        for index, key in enumerate(keys or shown[:1]):
            cells = [cell(own.get(row), key, index == 0) for row in rows]
            won = (at for at, row in enumerate(rows) if row in own and own[row] is bests[row, key])
            columns.append(
                TableColumn(printable(method), COLUMN_HEADINGS[key], cells, frozenset(won))
            )

    notes = [f"{label} {note}" for note, label in footnotes.items()]
    notes += _dropped_notes(records, [key for key in asked if key not in shown])
    notes += _reference_notes([record for record in records if record["n"] == n], shown)
    if any(len(set(map(_experiment, group))) > 1 for group in in_row.values()):
        notes.append(UNPAIRED_NOTE)
    # An acquisition that all rows share is said once.
    shared = rows[0][1] if len({acquisition for _, acquisition in rows}) == 1 else ""
    errors = "± one standard error" if n >= MIN_FOR_ERROR else "too few for standard errors"
    title = f"{printable(', '.join(filter(None, (name, shared))))} (n = {n}, {errors})"
    views = [f"{p or '?'}" + (f" ({printable(how)})" if how != shared else "") for p, how in rows]
    return TableBlock(title, views, columns, notes)


def _experiment(record: Record) -> tuple[object, object]:
    return record.get("experiment"), record.get("sigma_y")


def _reason(record: Record, key: str) -> str:
    return printable(str((record.get("unavailable") or {}).get(key, "")))


def _cautions(record: Record, usual_n: int) -> list[str]:
    """What a reader must know before comparing this method's figures in this row."""
    notes = [f"n = {record['n']}"] if record["n"] != usual_n else []
    if diverged := record.get("diverged"):
        total = record["n"] * (record.get("samples") or 1)
        notes.append(f"{diverged} of {total} samples diverged, and are left out of these figures")
    return notes


def _dropped_notes(records: list[Record], dropped: list[str]) -> list[str]:
    """Why a column that was asked for is missing."""
    headings: dict[str, list[str]] = defaultdict(list)
    for key in dropped:
        for reason in dict.fromkeys(_reason(record, key) for record in records):
            headings[reason].append(COLUMN_HEADINGS[key])
    return [f"{', '.join(names)} n/a: {reason}" for reason, names in headings.items() if reason]


def _reference_notes(records: list[Record], shown: list[str]) -> list[str]:
    figures = []
    for key in shown:
        values = [value for r in records if (value := r.get(f"{key}_reference")) is not None]
        if any(values):
            ends = dict.fromkeys(format_figure(end(values)) for end in (min, max))
            figures.append(f"{COLUMN_HEADINGS[key]} {' to '.join(ends)}")
    if not figures:
        return []
    return [f"Two independent draws of the truth give {', '.join(figures)}. {PAIRING_CAVEAT}"]

"""Table 2 as text for a terminal, Markdown, CSV or LaTeX."""

import csv
import io
import re
import textwrap
from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len, chop_cells

from svct_tools.report.cells import all_options, place
from svct_tools.report.records import HEADINGS, Record, printable
from svct_tools.report.table_layout import Block, Column, lay_out

COLUMN_GAP = "  "
GROUP_GAP = " | "
AFTER_THE_REST = ("spread_skill_4", "spread_skill_16", "crps")
LATEX_ESCAPES = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"°": r"\textdegree{}"}
)


def terminal_table(records: Sequence[Record], width: int) -> str:
    """Plain text at most `width` wide. Methods that do not fit side by side go underneath."""
    parts = []
    for block in lay_out(records):
        parts.append(textwrap.fill(block.title, width))
        views = Column("", "p", block.views)
        parts += [_terminal_panel([views, *panel]) for panel in _panels(views, block, width)]
        if block.notes:
            notes = (textwrap.fill(note, width, subsequent_indent="    ") for note in block.notes)
            parts.append("\n".join(notes))
    return "\n\n".join(parts) + "\n"


def markdown_table(records: Sequence[Record]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", text)

    parts = []
    for block in lay_out(records):
        columns = [["p", "--:", *map(escape, block.views)]] + [
            [escape(f"{column.method} {column.heading}"), "--:", *map(escape, column.cells)]
            for column in block.columns
        ]
        rows = (f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
        parts += [f"### {escape(block.title)}", "\n".join(rows), *map(escape, block.notes)]
    return "\n\n".join(parts) + "\n"


def latex_table(records: Sequence[Record]) -> str:
    """A `tabular` for each block, in the rules of the booktabs package."""

    def row(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def escape(text: str) -> str:
        return text.translate(LATEX_ESCAPES)

    def span(count: int, text: str) -> str:
        return rf"\multicolumn{{{count}}}{{c}}{{{escape(text)}}}"

    parts = []
    for block in lay_out(records):
        groups = _by_method(block.columns)
        body = zip(block.views, *(column.cells for column in block.columns), strict=True)
        lines = [
            rf"\begin{{tabular}}{{r{''.join('|' + 'r' * len(group) for group in groups)}}}",
            r"\toprule",
            row(span(len(block.columns) + 1, block.title)),
            row("", *(span(len(group), group[0].method) for group in groups)),
            row("$p$", *(column.heading for column in block.columns)),
            r"\midrule",
            *(row(*map(escape, cells)) for cells in body),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        parts += ["\n".join(lines), *(rf"{{\footnotesize {escape(n)}\par}}" for n in block.notes)]
    return "\n\n".join(parts) + "\n"


def csv_table(records: Sequence[Record]) -> str:
    """A row for each data set, view count and method: every single-valued key, unrounded."""

    def field(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = printable(value)
        return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text  # not a formula

    rows = [cell.record for cell in place(records)]
    # Scripts may count columns, so figures that need several samples follow the usual ones.
    always = ["dataset", "views", "method", "n", *(k for k in HEADINGS if k not in AFTER_THE_REST)]
    others = (k for row in rows for k, v in row.items() if not isinstance(v, list | dict | None))
    keys = list(dict.fromkeys([*always, *others, "options"]))
    rows = [row | {"options": _as_words(all_options(row))} for row in rows]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(field, keys))
    writer.writerows([field(row.get(key)) for key in keys] for row in rows)
    return text.getvalue()


def _as_words(options: dict[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in options.items())


def _by_method(columns: list[Column]) -> list[list[Column]]:
    return [list(group) for _, group in groupby(columns, key=lambda column: column.method)]


def _column_width(column: Column) -> int:
    return max(map(cell_len, [column.heading, *column.cells]))


def _group_width(group: list[Column]) -> int:
    return sum(map(_column_width, group)) + len(COLUMN_GAP) * (len(group) - 1)


def _panels(views: Column, block: Block, width: int) -> list[list[Column]]:
    """Runs of columns that fit the width. A method is split only if it cannot fit alone."""

    def fits(columns: list[Column]) -> bool:
        groups = _by_method(columns)
        return _column_width(views) + sum(len(GROUP_GAP) + _group_width(g) for g in groups) <= width

    panels: list[list[Column]] = [[]]
    for group in _by_method(block.columns):
        if not fits(panels[-1] + group):
            panels.append([])
        for column in group:
            if not fits([*panels[-1], column]):
                panels.append([])
            panels[-1].append(column)
    return [panel for panel in panels if panel]


def _terminal_panel(columns: list[Column]) -> str:
    def pad(text: str, width: int) -> str:
        return " " * (width - cell_len(text))

    groups = _by_method(columns[1:])
    groups.insert(0, columns[:1])
    names = [chop_cells(group[0].method, _group_width(group)) for group in groups]
    name_lines = max(map(len, names))
    strips = []
    for group, name in zip(groups, names, strict=True):
        width = _group_width(group)
        texts = [[pad(t, _column_width(c)) + t for t in (c.heading, *c.cells)] for c in group]
        heading, *rows = map(COLUMN_GAP.join, zip(*texts, strict=True))
        name += [""] * (name_lines - len(name))
        strips.append([*(line + pad(line, width) for line in name), heading, "-" * width, *rows])
    return "\n".join(GROUP_GAP.join(line).rstrip() for line in zip(*strips, strict=True))

"""Table 2 as text for a terminal, Markdown, CSV or LaTeX."""

import csv
import io
import re
import textwrap
from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len, chop_cells

from svct_tools.report.cells import all_options, place
from svct_tools.report.records import FORMULA_STARTS, Record, printable
from svct_tools.report.table_layout import COLUMN_HEADINGS, TableColumn, lay_out

Keys = Sequence[str] | None

COLUMN_GAP = "  "
GROUP_GAP = " | "
MAX_WORD = 24  # A method's columns widen so that a word of its name up to this is not split.
CSV_FIGURES = (
    "psnr",
    "ssim",
    "nmc",
    "spread_skill",
    "fid",
    "kid",
    "cmmd",
    "fd_dinov2",
    "kd_dinov2",
)
LATEX_ESCAPES = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"°": r"\textdegree{}"}
)


def terminal_table(records: Sequence[Record], width: int, keys: Keys = None) -> str:
    """Plain text at most `width` wide. What does not fit side by side goes underneath."""
    parts = []
    for block in lay_out(records, keys):
        parts.append(textwrap.fill(block.title, width))
        views = TableColumn("", "p", block.views)
        columns = [column._replace(cells=column.marked("*{}".format)) for column in block.columns]
        panels, methods = _panels(views, columns, width), {column.method for column in columns}
        if len(panels) > 1 and len(methods) > 1 and max(map(cell_len, methods)) <= MAX_WORD:
            panels = _panels(views, _by_figure(columns, keys), width)
        parts += [_terminal_panel([views, *panel]) for panel in panels]
        if notes := block.legend("* is"):
            parts.append(
                "\n".join(textwrap.fill(n, width, subsequent_indent="    ") for n in notes)
            )
    return "\n\n".join(parts) + "\n"


def markdown_table(records: Sequence[Record], keys: Keys = None) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", text)

    def bold(text: str) -> str:
        return f"**{escape(text)}**"

    parts = []
    for block in lay_out(records, keys):
        columns = [["p", "--:", *map(escape, block.views)]] + [
            [escape(f"{column.method} {column.heading}"), "--:", *column.marked(bold, escape)]
            for column in block.columns
        ]
        rows = (f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
        notes = block.legend("Bold is")
        parts += [f"### {escape(block.title)}", "\n".join(rows), *map(escape, notes)]
    return "\n\n".join(parts) + "\n"


def latex_table(records: Sequence[Record], keys: Keys = None) -> str:
    """A `tabular` for each block, in the rules of the booktabs package."""

    def row(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def escape(text: str) -> str:
        return text.translate(LATEX_ESCAPES)

    def bold(text: str) -> str:
        return rf"\textbf{{{escape(text)}}}"

    def span(count: int, text: str) -> str:
        return rf"\multicolumn{{{count}}}{{c}}{{{escape(text)}}}"

    parts = []
    for block in lay_out(records, keys):
        groups = _by_method(block.columns)
        marked = (column.marked(bold, escape) for column in block.columns)
        body = zip(map(escape, block.views), *marked, strict=True)
        lines = [
            rf"\begin{{tabular}}{{r{''.join('|' + 'r' * len(group) for group in groups)}}}",
            r"\toprule",
            row(span(len(block.columns) + 1, block.title)),
            row("", *(span(len(group), group[0].method) for group in groups)),
            row("$p$", *(column.heading for column in block.columns)),
            r"\midrule",
            *(row(*cells) for cells in body),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        notes = block.legend("Bold is")
        parts += ["\n".join(lines), *(rf"{{\footnotesize {escape(n)}\par}}" for n in notes)]
    return "\n\n".join(parts) + "\n"


def csv_table(records: Sequence[Record], keys: Keys = None) -> str:
    """A row for each cell of the table: by default every single-valued key, unrounded."""
    rows = [cell.record for cell in place(records)]
    # These columns are always there, in this order, whichever figures the records have.
    figures = list(CSV_FIGURES)
    others = [k for row in rows for k, v in row.items() if not isinstance(v, list | dict | None)]
    if keys:
        figures = [name for key in keys for name in (key, f"{key}_se") if name in (key, *others)]
        others = [name for name in ("group", "acquisition") if name in others]
    names = dict.fromkeys(["dataset", "views", "method", "n", *figures, *others, "options"])
    rows = [row | {"options": _as_words(all_options(row))} for row in rows]
    return csv_rows([{name: row.get(name) for name in names} for row in rows])


def csv_rows(rows: Sequence[Record], header: bool = True) -> str:
    """Records that all have the same keys, under a header."""

    def field(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text

    text = io.StringIO()
    lines = [*map(list, rows[:1] if header else ()), *(list(row.values()) for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(field, line) for line in lines)
    return text.getvalue()


def _as_words(options: dict[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in options.items())


def _by_method(columns: list[TableColumn]) -> list[list[TableColumn]]:
    return [list(group) for _, group in groupby(columns, key=lambda column: column.method)]


def _by_figure(columns: list[TableColumn], keys: Keys) -> list[TableColumn]:
    """A group for each figure, with a column for each method, which keeps rivals together."""
    order = [COLUMN_HEADINGS[key] for key in keys or COLUMN_HEADINGS]
    ordered = sorted(columns, key=lambda column: order.index(column.heading))
    return [column._replace(method=column.heading, heading=column.method) for column in ordered]


def _column_width(column: TableColumn) -> int:
    return max(map(cell_len, [column.heading, *column.cells]))


def _group_width(group: list[TableColumn]) -> int:
    word = max(map(cell_len, group[0].method.split()), default=0)
    columns = sum(map(_column_width, group)) + len(COLUMN_GAP) * (len(group) - 1)
    return max(columns, min(word, MAX_WORD))


def _name_lines(group: list[TableColumn]) -> list[str]:
    width = _group_width(group)
    lines = textwrap.wrap(group[0].method, width, break_on_hyphens=False)
    return [part for line in lines for part in chop_cells(line, width)]


def _panels(views: TableColumn, columns: list[TableColumn], width: int) -> list[list[TableColumn]]:
    """Runs of columns that fit the width. A method is split only if it cannot fit alone."""

    def fits(columns: list[TableColumn]) -> bool:
        groups = _by_method(columns)
        return _column_width(views) + sum(len(GROUP_GAP) + _group_width(g) for g in groups) <= width

    panels: list[list[TableColumn]] = [[]]
    for group in _by_method(columns):
        if not fits(panels[-1] + group):
            panels.append([])
        for column in group:
            if not fits([*panels[-1], column]):
                panels.append([])
            panels[-1].append(column)
    return [panel for panel in panels if panel]


def _terminal_panel(columns: list[TableColumn]) -> str:
    def pad(text: str, width: int) -> str:
        return " " * (width - cell_len(text))

    groups = _by_method(columns[1:])
    groups.insert(0, columns[:1])
    names = list(map(_name_lines, groups))
    name_lines = max(map(len, names))
    strips = []
    for group, name in zip(groups, names, strict=True):
        width = _group_width(group)
        texts = [[pad(t, _column_width(c)) + t for t in (c.heading, *c.cells)] for c in group]
        lines = map(COLUMN_GAP.join, zip(*texts, strict=True))
        heading, *rows = (pad(line, width) + line for line in lines)
        name += [""] * (name_lines - len(name))
        strips.append([*(line + pad(line, width) for line in name), heading, "-" * width, *rows])
    return "\n".join(GROUP_GAP.join(line).rstrip() for line in zip(*strips, strict=True))

"""Metrics records -> Table 2, as text."""

from collections.abc import Sequence
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.report.records import Record, parse_csv, parse_records, supported
from svct_tools.report.table import csv_table, latex_table, markdown_table, terminal_table

WRITERS = {"markdown": markdown_table, "csv": csv_table, "latex": latex_table}


def table(sources: Sequence[str], style: str, width: int, keys: Sequence[str] | None) -> str:
    records = read_records(sources)
    if style == "terminal":
        return terminal_table(records, width, keys)
    return WRITERS[style](records, keys)


def read_records(sources: Sequence[str]) -> list[Record]:
    """Each source is the path of a CSV or JSON-lines file, or is itself a line of JSON."""
    return [supported(record) for source in sources for record in _read(source)]


def _read(source: str) -> list[Record]:
    if source.startswith('{"'):
        return parse_records([source], "Standard input")
    if Path(source).is_dir():
        raise SvctError(f"{source} is not metrics. Give the output of `svct metrics --json`.")
    parse = parse_csv if source.lower().endswith(".csv") else parse_records
    with Path(source).open(encoding="utf-8-sig", errors="replace") as lines:
        return parse(lines, source)

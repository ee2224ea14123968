"""A table of numbers in a CSV or plain text file, as spreadsheets and scripts save it."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import read_text, reading
from svct_tools.formats.containers.limits import MAX_TEXT_BYTES

_LINES_SAMPLED = 30
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_is_number = re.compile(r"[-+]?([.,]?\d[\d.,' ]*(e[-+]?\d+)?|nan|inf(inity)?)", re.I).fullmatch
# A spreadsheet's errors, such as #DIV/0!, are cells.
_is_comment = re.compile(r"\s*(%|#(?!N/A|[A-Z/0]+[!?]))").match
_is_near_number = re.compile(r"#[A-Z/0]+[!?]|[\WO]?[\d.,]+\D{1,4}\d*|[\WO][\d.,]+").fullmatch
_is_grouped = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ]\d{3})+").fullmatch


@dataclass(frozen=True)
class Table:
    """`values` is (rows, columns). The names are empty where the file gives none."""

    values: np.ndarray
    column_names: list[str]
    row_names: list[str]
    notes: list[str]
    has_text: bool
    """Whether a column of text was left out."""


class _Row(NamedTuple):
    line: int
    cells: list[str]
    numbers: int
    width: int  # Up to the last cell that is not empty.

    @property
    def is_numeric(self) -> bool:
        return 2 * self.numbers > sum(cell.lower() not in _MISSING for cell in self.cells[1:])

    @property
    def is_spoilt(self) -> bool:
        """Whether its only cell was meant for a number, as `n/a`, `#REF!` and `15°` are."""
        cell = self.cells[0]
        return self.width == 1 and (cell.lower() in _MISSING or bool(_is_near_number(cell)))

    def fills(self, width: int) -> bool:
        return len(self.cells) >= width and self.numbers + self.is_spoilt > (width - 1) // 2


def read_table(path: Path) -> Table:
    """Titles, footers, comments and empty rows are left out, and empty cells become NaN."""
    rows, separator = _read_rows(path)
    numeric = [row for row in rows if row.is_numeric]
    if not numeric:
        if any(re.search(r"\d[ij]\b", cell) for row in rows[:5] for cell in row.cells):
            raise SvctError(f"{path} holds complex numbers. Save their phase or real part.")
        raise SvctError(f"{path} holds no table of numbers.")
    widths = Counter(row.width for row in numeric)
    width = max(widths, key=lambda width: widths[width] * width)
    if width == 1:  # No neighbour shows that a spoilt cell at either end belongs to the list.
        numeric = [row for row in rows if row.is_numeric or row.is_spoilt]
    # A title may hold a number or two, such as a date or the table's size.
    start = next((row for row in numeric if row.numbers > 2 or row.fills(width)), numeric[0])
    above = [row for row in rows if row.line < start.line]
    body = [row for row in rows if start.line <= row.line <= numeric[-1].line]
    for row in body:
        if not row.width <= width <= len(row.cells):
            raise SvctError(
                f"Line {row.line} of {path} has {row.width} values where others have {width}. "
                "The file is cut off, or holds more than one table."
            )
    if len(body) > 1 and _is_number(body[1].cells[0]) and _numbers_the_columns(body[0]):
        above.append(body.pop(0))
    while len(body) > 1 and _is_number(body[0].cells[0]) and _is_word(body[-1].cells[0]):
        body.pop()  # Totals.
    # A header may have a row of units under it, and may name a last column that is empty.
    room = min(len(row.cells) for row in body)
    headers = [row for row in above if width <= row.width <= room][-2:]
    width = min((row.width for row in headers), default=width)

    # Without a header, empty columns on the left are only an indent.
    filled = (i for i in range(width) if headers or any(row.cells[i] for row in body))
    texts = [i for i in range(width) if _is_text([row.cells[i] for row in body])]
    columns = [i for i in range(next(filled), width) if i not in texts]
    cells = [(row.line, row.cells[i]) for row in body for i in columns]
    values = np.reshape(_to_numbers(path, cells, separator), (len(body), -1))
    names = [" ".join(row.cells[i] for row in headers).strip() for i in columns] if headers else []
    row_names = [row.cells[columns[0] - 1] for row in body] if columns[0] else []
    row_names = row_names if any(row_names) else []
    left_out = len(rows) - len(body) - len(headers)
    notes = [f"lines above or below the table are left out: {left_out}"] if left_out else []
    if gaps := int(np.isnan(values).sum()):
        notes.append(f"cells that are empty or NaN: {gaps:,}")
    return Table(values, names, row_names, notes, bool(texts))


def _read_rows(path: Path) -> tuple[list[_Row], str]:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise SvctError(
            f"{path} is past the limit of {MAX_TEXT_BYTES // 2**20} MiB for text. Save it as .npy."
        )
    text = unicodedata.normalize("NFKC", read_text(path)).replace("\N{MINUS SIGN}", "-")
    lines = text.splitlines()
    rows: list[_Row] = []
    with reading(path, "text"):
        separator = _separator([line for line in lines if line.strip() and not _is_comment(line)])
        for number, line in enumerate(lines, 1):
            comment = _is_comment(line)
            cells = _split(line.lstrip("#% ") if comment else line, separator)
            width = max((i + 1 for i, cell in enumerate(cells) if cell), default=0)
            numbers = 0 if comment else sum(1 for cell in cells if _is_number(cell))
            # A comment above the numbers may be their header, as numpy.savetxt writes it.
            if width and not (comment and rows and rows[-1].numbers):
                rows.append(_Row(number, cells, numbers, width))
    return rows, separator


def _separator(lines: list[str]) -> str:
    """The lines vote with their digits, so that a title does not decide."""
    pairs = sum(bool(re.fullmatch(r" *[-+]?\d+,\d+ *", line)) for line in lines)
    whole = sum(line.strip("- ").isdigit() for line in lines)
    # Lines like 1,15 are two columns, unless whole numbers among them show a list of decimals.
    if whole > 1 and 0 < pairs == sum("," in line for line in lines):
        return ";"
    votes = Counter({",": 0})
    for line in lines[:: len(lines) // _LINES_SAMPLED + 1]:
        votes[_separator_in(line)] += sum(map(str.isdigit, line))
    return "," if pairs > 1 else votes.most_common(1)[0][0]


def _separator_in(line: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "0", line).strip()
    for separator in ";|\t":
        if separator in unquoted and not (separator == "\t" and ",\t" in unquoted):
            return separator
    # Commas are decimal marks only if each stands alone in a number, between spaces.
    words = re.sub(r"^[A-Za-z][^\s,]* ", "", unquoted).split()
    are_decimals = all(re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", word) for word in words)
    return " " if " " in unquoted and ("," not in unquoted or (are_decimals and words[1:])) else ","


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":  # A unit in brackets stays with its name.
        line = re.sub(r" (?=[(\[]\D)", "", " ".join(line.split()))
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [_clean(cell) for cell in cells]


def _clean(cell: str) -> str:
    """Spreadsheets can write -2 as (2) or 2-."""
    cell = cell.strip()
    if cell.endswith((")", "-")) and (match := re.fullmatch(r"\(([\d.,]+)\)|([\d.,]+)-", cell)):
        return f"-{match[1] or match[2]}"
    return cell


def _is_word(cell: str) -> bool:
    is_value = cell.lower() in _MISSING or _is_number(cell)
    return bool(re.fullmatch(r"[^\W\d]\D*", cell)) and not is_value


def _is_text(column: list[str]) -> bool:
    return not any(map(_is_number, column)) and any(cell.lower() not in _MISSING for cell in column)


def _numbers_the_columns(row: _Row) -> bool:
    """A header of rising numbers after an empty or named corner, as pandas writes one."""
    if row.cells[0] and not _is_word(row.cells[0]):
        return False
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in row.cells[1 : row.width]])
    except ValueError:
        return False
    even = len(steps) >= 2 and np.allclose(steps, steps[0], rtol=0.02)
    return bool((steps > 0).all() and (even or len(steps) >= 6))


def _to_numbers(path: Path, cells: list[tuple[int, str]], separator: str) -> list[float]:
    """Read the cells, each with its line, by the decimal mark that suits them all."""
    usual, other = ",." if separator == ";" else ".,"
    doubtful = next(((line, cell) for line, cell in cells if other in cell), None)
    readings = {mark: list(_numbers(cells, mark)) for mark in usual + (other if doubtful else "")}
    mark = max(readings, key=lambda mark: len(readings[mark]))
    if len(readings[mark]) < len(cells):
        line, cell = cells[len(readings[mark])]
        raise SvctError(
            f"Line {line} of {path} has {cell[:30]!r} where a number should be.\n"
            f"Correct it, with {mark!r} as the decimal mark, or leave the cell empty."
        )
    if doubtful and len(readings[usual]) == len(readings[other]):
        raise SvctError(
            f"Line {doubtful[0]} of {path} has {doubtful[1]!r}, which could have decimals or "
            "thousands.\nSave it with commas between cells, decimal points and no thousands marks."
        )
    return readings[mark]


def _numbers(cells: list[tuple[int, str]], mark: str) -> Iterator[float]:
    """The cells' values, as far as they can be read with this decimal mark."""
    with suppress(ValueError):
        for _, cell in cells:
            whole, point, fraction = ("nan" if cell.lower() in _MISSING else cell).partition(mark)
            if _is_grouped(whole):
                whole = re.sub(r"[.,' ]", "", whole)
            if "." in whole:
                return
            yield float(f"{whole}.{fraction}" if point else whole)

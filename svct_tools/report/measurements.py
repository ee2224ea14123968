"""The plain text that `svct measure` prints, a line at a time."""

import math
from collections.abc import Iterable, Iterator

from svct_tools.report.records import Record, printable

LINE = "  {:<7}{:<6}{:>11}{:>11}  {:<24} {:<11} {:>10}  {}"


def measurement_lines(path: str, records: Iterable[Record], has_truth: bool) -> Iterator[str]:
    yield printable(path)
    truth = "truth" if has_truth else ""
    yield LINE.format("slice", "", "value", "sd", "90% interval", "unit", truth, "").rstrip()
    yield from map(_line, records)


def _line(record: Record) -> str:
    value, sd, low, high, truth = (
        _rounded(record[key], record["sd"]) for key in ("value", "sd", "low", "high", "truth")
    )
    where = "volume" if record["slice"] is None else record["slice"]
    interval = f"{low} to {high}" if low else ""
    held = {True: "inside", False: "OUTSIDE", None: ""}[record["holds"]]
    cells = (where, record["quantity"], value or "n/a", sd, interval, record["unit"], truth, held)
    return LINE.format(*cells).rstrip()


def _rounded(number: float | None, sd: float | None) -> str:
    """To the second digit of the standard deviation."""
    if number is None:
        return ""
    if not (sd and number):
        return f"{number:.7g}"
    decimals = 1 - math.floor(math.log10(sd))
    if decimals <= 7 and abs(number) < 1e9:
        return f"{round(number, decimals):.{max(decimals, 0)}f}"
    digits = decimals + math.floor(math.log10(abs(number)))
    return f"{number:.{min(max(digits, 0), 6)}e}"

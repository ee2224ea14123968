"""The plain text that `svct measure` prints, a line at a time."""

import math
from collections.abc import Iterable, Iterator

from svct_tools.report.records import Record, printable

LINE = "  {:<7}{:<6}{:>11}{:>11}  {:<24} {:<11} {:>10}  {}"
COURSE = "  {:>5} {:>10}  {:>22}  {:>22}  {:>22}"


def measurement_lines(path: str, records: Iterable[Record], has_truth: bool) -> Iterator[str]:
    yield printable(path)
    truth = "truth" if has_truth else ""
    yield LINE.format("slice", "", "value", "sd", "90% interval", "unit", truth, "").rstrip()
    yield from map(_line, records)


def course_lines(path: str, records: Iterable[Record], slices: int) -> Iterator[str]:
    """A line for each frame of a series: of its volume or, if it has only one, of its slice."""
    where, shown = ("the volume", None) if slices > 1 else ("the slice", 0)
    chosen = (record for record in records if record["slice"] == shown)
    for index, figures in enumerate(zip(chosen, chosen, chosen, strict=True)):  # mean, sum, size
        frame, time = figures[0]["frame"], figures[0]["time"]
        if index == 0:
            yield f"{printable(path)}: {where} over time. Any ± spans the 90% interval."
            headings = ("{quantity} ({unit})".format(**f).removesuffix(" ()") for f in figures)
            yield COURSE.format("frame", "" if time is None else "time (s)", *headings)
        yield COURSE.format(frame, "" if time is None else f"{time:.7g}", *map(_reach, figures))


def _reach(record: Record) -> str:
    value = _rounded(record["value"], record["sd"]) or "n/a"
    if not record["sd"]:
        return value
    return f"{value} ± {_rounded(record['high'] - record['value'], record['sd'])}"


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

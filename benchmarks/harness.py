"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

SVCT = (sys.executable, "-m", "svct_tools")
MIN_TIMING_SECONDS = 3.0
VERDICTS = []


class Run(NamedTuple):
    printed: str
    seconds: float
    peak_bytes: int
    cpu_seconds: float


def svct(*arguments):
    """Run a command, and return what it printed."""
    command = [*SVCT, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def measured(*arguments, program=SVCT, **variables):
    """Run a command, with further environment `variables`, and say what it cost."""
    meter = (sys.executable, "-S", Path(__file__).with_name("meter.py"))
    command = [str(part) for part in (*meter, *program, *arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode:
        sys.exit(f"{' '.join(command[len(meter) :])} failed:\n{result.stderr}")
    printed, _, cost = result.stdout.rstrip().rpartition("\n")
    return Run(printed.strip(), *json.loads(cost))


def timed(function):
    """Seconds for one call, and its result."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def seconds(function):
    """The median time of a call. The first, which may fill caches, counts only if it is faster."""
    first, _ = timed(function)
    times = [timed(function)[0]]
    while sum(times) < MIN_TIMING_SECONDS:
        times.append(timed(function)[0])
    return min(first, median(times))


def scores(*arguments, features="none"):
    lines = svct("metrics", *arguments, "--features", features, "--json").splitlines()
    return [json.loads(line) for line in lines]


def data(name):
    if not os.environ.get("SVCT_TEST_DATA"):
        sys.exit("This benchmark needs the public data: set SVCT_TEST_DATA.")
    return Path(os.environ["SVCT_TEST_DATA"]) / name


def work(name):
    folder = Path(os.environ.get("SVCT_WORK", "svct-work"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


@contextmanager
def scratch():
    """A work folder that is deleted afterwards, so that a timed command finds nothing done."""
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=work("")) as folder:
        yield Path(folder).resolve()


def relative_difference(tensor, reference):
    return float((tensor - reference).norm() / reference.norm())


def with_error(record, key, digits=3):
    return f"{record[key]:.{digits}f} ± {record[key + '_se']:.{digits}f}"


def verdict(*conditions):
    """The word for a table's last column. A miss also gives the whole run a non-zero exit."""
    VERDICTS.append(all(conditions))
    return "met" if VERDICTS[-1] else "MISSED"


def near_one(record, **tolerances):
    return all(abs(record[key] - 1) <= tolerance for key, tolerance in tolerances.items())


def table(title, columns, rows):
    """Print Markdown, a row as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)

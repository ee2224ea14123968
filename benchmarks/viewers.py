"""The time and peak memory of `export`, `measure` and `show`, as a series grows tenfold."""

import numpy as np

from benchmarks.harness import measured, scratch, table, verdict
from benchmarks.series import FEW, MANY, MAX_MEMORY, MAX_TIME
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe

SHAPE = (4, 4, 64, 64)
COMMANDS = [
    ("export", "-o", "a.vtkhdf"),
    ("export", "-o", "a.npy"),
    ("export", "--summary", "-o", "a.tif"),
    ("measure", "--above", "0.5"),
    ("show", "-o", "a.png"),
]


def series(path, frames):
    def compute(rows, advance):
        return np.random.default_rng(rows[0]).random((len(rows), *SHAPE[1:]), np.float32)

    plan = Plan("noise", "reconstructions", SHAPE, Recipe("bench", {}), frames=range(frames))
    return fill(plan, lambda: Work(compute, plan.chunk_rows), Output(path))


def rows(folder):
    stores = [series(folder / str(frames) / "series.zarr", frames) for frames in (FEW, MANY)]
    for command in COMMANDS:
        few, many = (
            measured(*(s.with_name(w) if w.startswith("a.") else w for w in command), s)
            for s in stores
        )
        time, memory = many.cpu_seconds / few.cpu_seconds, many.peak_bytes / few.peak_bytes
        met = verdict(time <= MAX_TIME, memory <= MAX_MEMORY)
        yield f"`{' '.join(command)}`", f"{time:.1f}", f"{memory:.2f}", met


def main():
    with scratch() as folder:
        table("1,000 frames over 100", ["Command", "CPU time", "Memory", "Target"], rows(folder))

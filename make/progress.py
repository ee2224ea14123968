"""Print the line for a finished cell of `make table2`: progress.py CLOCK STEP CELLS.

CLOCK is a file that was emptied when the cells began. STEP is the cell's record, which holds the
path of its store. Each cell adds a line to CLOCK, so parallel jobs count together.
"""

import fcntl
import os
import sys
import time
from pathlib import Path


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def report(clock: Path, step: Path, total: int) -> str:
    store = os.fsdecode(step.read_bytes()).removesuffix("\n")
    with clock.open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        began, *cells = file.read().split() or [str(clock.stat().st_mtime)]
        # A shard that is not the last to end is given no path.
        kept = bool(store) and Path(store).is_dir() and Path(store).stat().st_mtime < float(began)
        cells.append("kept" if kept else "made")
        file.seek(0)
        file.write("\n".join([began, *cells]))
    _, dataset, method, views = step.name.split("@")
    cell = f"{dataset.removeprefix('own-')}, {views} view{'s' * (views != '1')}, {method}"
    line = f"[{len(cells):>{len(str(total))}}/{total}] {cell:<28}"
    if kept:
        return f"{line} already done"
    left = (time.time() - float(began)) / cells.count("made") * (total - len(cells))
    return f"{line} about {duration(left)} left" if left else line.rstrip()


if __name__ == "__main__":
    print(report(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))

"""`make bench [BENCH=names]`: measure the project against its targets, and print the tables.

The long steps of those for quality are svct commands, so an interrupted run carries on where it
stopped. Those for speed start afresh, and need a machine that is doing nothing else.
"""

import sys
from importlib import import_module

from benchmarks.harness import VERDICTS

QUALITY = ["closed_form", "jets", "deflections", "scans", "tv", "imported", "fan", "volumes"]
QUALITY += ["regions", "cell", "vectors", "settling", "patients", "generic", "adapting", "average"]
QUALITY += ["cameras"]
SPEED = ["projector", "guidance", "overhead", "rivals", "commands", "scale", "memory", "large"]
SPEED += ["tooth", "cone", "batches", "warm_start", "layers", "series", "viewers"]
NAMES = [*QUALITY, *SPEED, "gpu"]

chosen = sys.argv[1:] or QUALITY + SPEED
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from {', '.join(NAMES)}.")
for name in chosen:
    import_module(f"benchmarks.{name}").main()
if not all(VERDICTS):
    sys.exit(f"{VERDICTS.count(False)} of {len(VERDICTS)} targets were missed.")

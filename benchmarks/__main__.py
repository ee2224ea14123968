"""`make bench [BENCH=names]`: measure the project against its targets, and print the tables.

The long steps of those for quality are svct commands, so an interrupted run carries on where it
stopped. Those for speed start afresh, and need a machine that is doing nothing else.
"""

import sys
from importlib import import_module

QUALITY = ["closed_form", "jets", "deflections", "scans", "tv", "imported", "fan", "volumes"]
QUALITY += ["regions", "cell"]
SPEED = ["projector", "guidance", "overhead", "rivals", "commands", "scale", "memory", "large"]
SPEED += ["tooth", "cone"]
NAMES = QUALITY + SPEED

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}. Choose from {', '.join(NAMES)}.")
    import_module(f"benchmarks.{name}").main()

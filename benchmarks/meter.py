"""`meter.py PROGRAM ARGUMENT...`: run it, then print a line of its seconds and peak bytes.

Linux starts a child's peak memory at its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"\n[{time.perf_counter() - start}, {usage.ru_maxrss * unit}]")
    sys.exit(os.waitstatus_to_exitcode(status))

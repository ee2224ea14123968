"""`meter.py PROGRAM ARGUMENT...`: run it, then print its seconds, peak bytes and CPU time.

Linux starts a child's peak memory at its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
    unit = 1 if sys.platform == "darwin" else 1024
    cost = time.perf_counter() - start, usage.ru_maxrss * unit, usage.ru_utime + usage.ru_stime
    print(f"\n{list(cost)}")
    sys.exit(os.waitstatus_to_exitcode(status))

"""Locks that the operating system frees when their holder dies, and that leave no file."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from svct_tools.console import warn

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
# The seconds to wait after each ESTALE, which NFS gives for a file that another host has removed.
_STALE_WAITS = [0.01 * attempt for attempt in range(30)]


@contextmanager
def locked(path: Path, wait: bool = True, without_flock: bool = True) -> Iterator[bool]:
    """Yields whether the lock was taken, or `without_flock` where the file system has none.

    There filelock would fall back on a marker file, which outlives a killed process and then
    blocks every other host for ever.
    """
    with ExitStack() as held:
        try:
            taken = _acquire_patiently(path, wait, held)
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise
            _warn_once()
            held.close()
            _remove(path)
            taken = without_flock
        yield taken


def _acquire_patiently(path: Path, wait: bool, held: ExitStack) -> bool:
    for seconds in _STALE_WAITS:
        try:
            return _acquire(path, wait, held)
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
        with suppress(OSError):
            held.close()
        time.sleep(seconds)
    return _acquire(path, wait, held)


if sys.platform == "win32":

    def _acquire(path: Path, wait: bool, held: ExitStack) -> bool:
        from filelock import FileLock, Timeout

        try:
            held.enter_context(FileLock(path, blocking=wait))
        except Timeout:
            return False
        return True

else:
    import fcntl

    def _acquire(path: Path, wait: bool, held: ExitStack) -> bool:
        while True:
            file = held.enter_context(path.open("ab"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                return False
            # The last holder removed the file, and a lock on a nameless one keeps nobody out.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    held.callback(_remove, path)
                    return True
            held.close()


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@cache
def _warn_once() -> None:
    warn("this file system has no locks, so processes that share an output may repeat work.")

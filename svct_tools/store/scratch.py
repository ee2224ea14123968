"""Writing out of sight, so that an output appears whole or not at all."""

import glob
import shutil
import socket
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from svct_tools.store.locks import locked


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """An unused path of the same name, in a hidden folder beside it that goes with the block."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = path.with_name(f".{_host()}-{uuid.uuid4().hex[:8]}-{path.name}")
    with locked(_lock_of(folder)):
        try:
            folder.mkdir()
            yield folder / path.name
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def remove_scratch(path: Path) -> None:
    """Remove what this host's killed processes left of `scratch(path)`. A live one holds its lock.

    Another host's folders stay, because some file systems do not show one host another's locks.
    """
    pattern = f".{_host()}-{'[0-9a-f]' * 8}-{glob.escape(path.name)}"
    # The lock comes before its folder and goes after it, so a kill may leave it alone.
    locks = path.parent.glob(f"{pattern}.lock")
    for left in {*path.parent.glob(pattern), *(lock.with_suffix("") for lock in locks)}:
        with suppress(OSError), locked(_lock_of(left), wait=False, without_flock=False) as dead:
            if dead:
                shutil.rmtree(left) if left.is_dir() else left.unlink(missing_ok=True)


def sidecar_of(path: Path) -> Path:
    """The file that holds svct's record for a format that has no room for it."""
    return path.with_name(f"{path.name}.svct.json")


def put(new: Path, path: Path) -> None:
    """Move a folder, or a file with its sidecar, to `path`, in place of whatever is there."""
    arrivals = [(new, path)]
    if sidecar_of(new).exists():
        arrivals.insert(0, (sidecar_of(new), sidecar_of(path)))
    elif not path.is_dir():
        new.replace(path)
        return
    # No one rename can do this. `path` leaves first and arrives last, so that a kill never leaves
    # it beside the sidecar of another.
    with scratch(path) as old:
        moves = [(to, old.with_name(to.name)) for _, to in reversed(arrivals) if to.exists()]
        moves += arrivals
        try:
            for source, to in moves:
                source.rename(to)
        except BaseException:
            for source, to in reversed(moves):
                if to.exists() and not source.exists():
                    to.rename(source)
            raise


def _host() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")

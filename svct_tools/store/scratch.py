"""Writing out of sight, so that an output appears whole or not at all."""

import glob
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from svct_tools.store.locks import locked


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """An unused path of the same name, in a hidden folder beside it that goes with the block."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    with locked(_lock_of(folder)):
        try:
            folder.mkdir()
            yield folder / path.name
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def remove_scratch(path: Path) -> None:
    """Remove what killed processes left of `scratch(path)`. A live one holds its lock."""
    pattern = f".{'[0-9a-f]' * 8}-{glob.escape(path.name)}"
    # The lock comes before its folder and goes after it, so a kill may leave it alone.
    locks = path.parent.glob(f"{pattern}.lock")
    for left in {*path.parent.glob(pattern), *(lock.with_suffix("") for lock in locks)}:
        with suppress(OSError), locked(_lock_of(left), wait=False, without_flock=False) as dead:
            if dead:
                shutil.rmtree(left) if left.is_dir() else left.unlink(missing_ok=True)


def put(new: Path, path: Path) -> None:
    """Move a file or a folder to `path`. A file takes along any sidecars, named NAME.*."""
    sidecars = [*new.parent.glob(f"{glob.escape(new.name)}.*")] if new.is_file() else []
    if not sidecars and not path.is_dir():
        new.replace(path)
        return
    arrivals = [(s, path.with_name(path.name + s.name.removeprefix(new.name))) for s in sidecars]
    arrivals.append((new, path))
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


@contextmanager
def published(path: Path) -> Iterator[Path]:
    """Yields a scratch file, which becomes `path` if the block succeeds, whatever is there.

    A command's output goes through `Claim.published`, which looks first.
    """
    with scratch(path) as new:
        yield new
        put(new, path)


def _lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")

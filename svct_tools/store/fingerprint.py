"""The identity of an input that is not a store."""

import hashlib
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from svct_tools.store.cost import COST
from svct_tools.store.seal import SEAL

MAX_HASHED_BYTES = 2**30


def fingerprint(paths: Sequence[Path]) -> str:
    """A hash of the contents of files and folders and, if there are several files, their names.

    Names carry meaning: they number the views, mark the flats and give the angles' unit. They are
    taken below the files' common folder, so that it can be moved.
    """
    files = files_in(paths)
    digest = digest_of(files)
    if len(files) > 1:
        places = [file.absolute().parts for file in files]
        common = len([*takewhile(lambda names: len(set(names)) == 1, zip(*places, strict=False))])
        digest.update(ascii([place[common:] for place in places]).encode())
    return digest.hexdigest()[:16]


def files_in(paths: Sequence[Path]) -> list[Path]:
    return [
        file
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.is_file() and file.name not in (SEAL, COST)
    ]


def digest_of(files: Sequence[Path], max_bytes: float = MAX_HASHED_BYTES) -> "hashlib._Hash":
    """A hash of the files' contents or, past `max_bytes` in all, of their sizes and dates."""
    stats = [file.stat() for file in files]
    digest = hashlib.sha256()
    if sum(stat.st_size for stat in stats) > max_bytes:
        digest.update(repr([(stat.st_size, stat.st_mtime_ns) for stat in stats]).encode())
        return digest
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest

"""What an output is made from: its inputs' identities, and every option that changes it."""

import hashlib
import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from svct_tools.store.cost import COST
from svct_tools.store.seal import SEAL

HASHED_BYTES = 2**30
_CHUNK_KEY = re.compile(r"(c|\d+)([./]\d+)*")


@dataclass(frozen=True)
class Recipe:
    command: str
    options: Mapping[str, Any]
    inputs: Mapping[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return hashlib.sha256(json.dumps(self.as_json(), sort_keys=True).encode()).hexdigest()[:16]

    def as_json(self) -> dict[str, Any]:
        # Unset options are left out, so that adding an option renames no existing output.
        options = {name: value for name, value in self.options.items() if value is not None}
        return asdict(self) | {"options": options}

    def __str__(self) -> str:
        """A line of history. It has no paths, which can name patients."""
        words = ["svct", self.command]
        for name, value in self.as_json()["options"].items():
            if is_revision(name):
                continue
            if name == "kind":  # the argument of `phantoms`
                words.append(value)
            elif name == "set" and isinstance(value, Mapping):
                for key, setting in value.items():
                    words += ["--set", f"{key}={setting}"]
            elif isinstance(value, bool):
                words.append(flag(name if value else f"no_{name}"))
            elif isinstance(value, list | tuple) and len(value) > 8:
                words += [flag(name), f"({len(value)} values)"]
            elif isinstance(value, list | tuple):
                words += [flag(name), ",".join(map(str, value)) or "none"]
            else:
                words += [flag(name), str(value)]
        return shlex.join(words)


def flag(option: str) -> str:
    name, space, key = option.partition(" ")
    return ("-" if len(name) == 1 else "--") + name.replace("_", "-") + space + key


def is_revision(option: str) -> bool:
    """Such an option says which version of the code made a result, and no user can give it."""
    return option.endswith("revision")


def fingerprint(paths: Sequence[Path]) -> str:
    """The identity of files and folders: their contents or, past 1 GiB, their sizes and dates."""
    return fingerprints(paths)[0]


def fingerprints(paths: Sequence[Path]) -> tuple[str, str]:
    """That identity, and the one blind to where Zarr chunks lie, which older links recorded."""
    files = [
        file
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.is_file() and file.name not in (SEAL, COST)
    ]
    stats = [file.stat() for file in files]
    digest = hashlib.sha256()
    if sum(stat.st_size for stat in stats) > HASHED_BYTES:
        digest.update(repr([(stat.st_size, stat.st_mtime_ns) for stat in stats]).encode())
    else:
        for file in files:
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    blind = digest.hexdigest()[:16]
    for file in files:
        if file.name in ("zarr.json", ".zarray") and (keys := _keys_if_sparse(file)):
            digest.update(repr(keys).encode())
    return digest.hexdigest()[:16], blind


def _keys_if_sparse(metadata_file: Path) -> list[str]:
    """A Zarr array's chunks, unless all are there: then their order already says which is which."""
    try:
        metadata = json.loads(metadata_file.read_bytes())
        chunk = metadata.get("chunks") or metadata["chunk_grid"]["configuration"]["chunk_shape"]
        count = math.prod(-(-n // step) for n, step in zip(metadata["shape"], chunk, strict=True))
    except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError):
        return []  # a group, or nothing that Zarr reads
    folder = metadata_file.parent
    names = (file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    keys = sorted(filter(_CHUNK_KEY.fullmatch, names))
    return [] if len(keys) == count else keys

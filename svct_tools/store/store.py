"""Reading a store. Zarr is imported only for the values, so that checking one is instant."""

import json
import math
import os
import re
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.store.cost import COST
from svct_tools.store.links import Link
from svct_tools.store.metadata import bad_key
from svct_tools.store.recipe import Recipe, fingerprints
from svct_tools.store.refusal import Refusal
from svct_tools.store.seal import SEAL, read_seal, seal_file, write_json

if TYPE_CHECKING:
    import numpy as np
    import zarr

FORMAT = 3
# A reader of an earlier format would ignore these, and be wrong. A store has the lowest it can.
SINCE_FORMAT = {"size": 2, "values": 2, "source": 3, "field": 3, "sign": 3, "cone": 3}
CHECKSUM_BYTES = 4

_CHUNK = re.compile(r"c(\.\d+)+")
_LEFTOVER = re.compile(r"\.\d+\.lock|.+\.[0-9a-f]{32}\.partial")
_REMEDY = "Restore that file, or delete the store and make it again."


def is_store(path: Path) -> bool:
    try:
        return "svct_format" in json.loads((path / "zarr.json").read_bytes())["attributes"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def leads_to(link: Link, place: Path) -> bool:
    if is_store(place):
        return link.id == Store(place).id
    return place.exists() and link.id in fingerprints([place])


class Store:
    """One Zarr v3 array of float32, in uncompressed, checksummed chunks along its first axis.

    Its attributes never change, and each chunk appears whole or not at all. So a store is complete
    exactly when every chunk file is there at its full size, and writers have no state to share.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        metadata = json.loads((path / "zarr.json").read_bytes())
        self.attributes: dict[str, Any] = metadata["attributes"]
        if self.attributes["svct_format"] not in range(1, FORMAT + 1):
            raise Refusal(
                path,
                f"has format {self.attributes['svct_format']}, and this svct reads up to "
                f"format {FORMAT}. Upgrade svct-tools.",
            )
        if key := bad_key(metadata):
            raise Refusal(path, f"is damaged: its zarr.json has no valid {key!r}. {_REMEDY}")
        self.shape: tuple[int, ...] = tuple(metadata["shape"])
        self.chunk_rows: int = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
        self.kind: str = self.attributes["kind"]
        self.recipe_id: str = self.attributes["id"]
        self.history: list[str] = self.attributes["history"]
        saved_links = self.attributes["links"].items()
        self.links = {role: Link.from_json(saved, path) for role, saved in saved_links}

    def __len__(self) -> int:
        return self.shape[0]

    @cached_property
    def id(self) -> str:
        """Its recipe's hash or, once it has been edited, a hash of that and the edits."""
        edits = self.edits()
        return (
            Recipe("edit", {"parts": edits}, {"store": self.recipe_id}).id
            if edits
            else self.recipe_id
        )

    @property
    def link(self) -> Link:
        return Link(self.id, (self.path,))

    @property
    def chunks(self) -> range:
        return range(-(-len(self) // self.chunk_rows))

    def rows(self, chunk: int) -> range:
        return range(len(self))[chunk * self.chunk_rows : (chunk + 1) * self.chunk_rows]

    def chunk_file(self, chunk: int) -> Path:
        return self.path / f"c.{chunk}{'.0' * (len(self.shape) - 1)}"

    def has(self, chunk: int) -> bool:
        size = 4 * self.chunk_rows * math.prod(self.shape[1:]) + CHECKSUM_BYTES
        try:
            return self.chunk_file(chunk).stat().st_size == size
        except FileNotFoundError:
            return False

    def missing(self) -> list[int]:
        return [chunk for chunk in self.chunks if not self.has(chunk)]

    def require_complete(self) -> None:
        if missing := self.missing():
            raise Refusal(
                self.path,
                f"is unfinished or damaged: {len(missing)} of {len(self.chunks)} chunks are "
                "missing or cut short.\nRun the command that made it again, and it will fill them "
                f"in ({self.history[-1]}).",
            )

    def others(self) -> list[str]:
        """The names in its folder that are no part of a store."""
        return sorted(
            file.name
            for file in self.path.iterdir()
            if file.name not in ("zarr.json", SEAL, COST)
            and not (_CHUNK.fullmatch(file.name) or _LEFTOVER.fullmatch(file.name))
        )

    def remove_leftovers(self) -> None:
        """The locks and half-written chunks of writers that died."""
        for file in self.path.iterdir():
            if _LEFTOVER.fullmatch(file.name):
                file.unlink(missing_ok=True)

    @property
    def is_sealed(self) -> bool:
        return (self.path / SEAL).exists()

    def seal(self) -> None:
        """Record the chunks that are new. One that is missing is forgotten, to be made again."""
        write_json(self.path / SEAL, self._with_new_parts(read_seal(self.path / SEAL)))

    def remember(self) -> None:
        """Record what no seal covers yet, so that edits are noticed from now on."""
        file = seal_file(self.path, self.recipe_id)
        sealed = read_seal(file)
        if any(self.chunk_file(chunk).name not in sealed for chunk in self.chunks):
            with suppress(OSError):  # Reading must work where nothing can be written.
                file.parent.mkdir(parents=True, exist_ok=True)
                write_json(file, self._with_new_parts(sealed))

    def edits(self) -> dict[str, str | None]:
        """The present checksums of the parts that differ from the seal. A lost chunk is no edit."""
        sealed = read_seal(seal_file(self.path, self.recipe_id))
        now = self._checksums() if sealed else {}
        return {
            part: now.get(part)
            for part, checksum in sealed.items()
            if now.get(part) != checksum and (part in now or not _CHUNK.fullmatch(part))
        }

    def was_written_across(self, time_ns: int) -> bool:
        """Whether it has files from before this time and after it, as a plain copy would not."""
        began = (self.path / "zarr.json").stat().st_mtime_ns
        chunks = map(self.chunk_file, filter(self.has, self.chunks))
        return began < time_ns and any(file.stat().st_mtime_ns > time_ns for file in chunks)

    def _with_new_parts(self, sealed: dict[str, str]) -> dict[str, str]:
        now = self._checksums()
        if not sealed:
            return now
        chunks = {part: sealed.get(part, now[part]) for part in filter(_CHUNK.fullmatch, now)}
        return {part: sealed[part] for part in sealed if not _CHUNK.fullmatch(part)} | chunks

    def _checksums(self) -> dict[str, str]:
        """Of each attribute that bears on the values, and from the end of each chunk."""
        described = self.attributes | {"shape": self.shape}
        checksums = {
            name: f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"
            for name, value in described.items()
            if name not in ("links", "history")
        }
        for file in map(self.chunk_file, filter(self.has, self.chunks)):
            with file.open("rb", buffering=0) as stream:
                stream.seek(-CHECKSUM_BYTES, os.SEEK_END)
                checksums[file.name] = stream.read().hex()
        return checksums

    @cached_property
    def array(self) -> "zarr.Array":
        import zarr

        # By default Zarr leaves out a chunk that equals the fill value, which would look unwritten.
        with zarr.config.set({"array.write_empty_chunks": True}):
            try:
                return zarr.open_array(self.path, mode="r+")
            except (KeyError, TypeError, ValueError):
                raise Refusal(
                    self.path, f"is damaged: Zarr cannot read its zarr.json. {_REMEDY}"
                ) from None

    def read(self, start: int, stop: int) -> "np.ndarray":
        import numpy as np

        parts = []
        for chunk in self.chunks[start // self.chunk_rows : -(-stop // self.chunk_rows)]:
            rows = self.rows(chunk)
            try:
                if not self.has(chunk):
                    raise ValueError
                parts.append(np.asarray(self.array[max(start, rows.start) : min(stop, rows.stop)]))
            except ValueError:
                raise Refusal(
                    self.chunk_file(chunk),
                    "is damaged.\nDelete that file and run the command that made the store again "
                    f"({self.history[-1]}).",
                ) from None
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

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

from svct_tools.errors import Refusal
from svct_tools.store.chunk_grid import ChunkGrid
from svct_tools.store.cost import COST
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.links import Link
from svct_tools.store.metadata import RESTORE, Described, Metadata, frame_numbers, parsed
from svct_tools.store.migrations import former_fingerprints, upgraded
from svct_tools.store.recipe import Recipe
from svct_tools.store.seal import SEAL, read_json, write_json

if TYPE_CHECKING:
    import numpy as np
    import zarr

FORMAT = 4
NOISE = "noise.zarr"
CHECKSUM_BYTES = 4

_CHUNK = re.compile(r"c(\.\d+)+")
_LEFTOVER = re.compile(r"\.\d+\.lock|.+\.[0-9a-f]{32}\.partial")
# The attributes that have no bearing on the values.
_UNSEALED = ("links", "history")


def is_store(path: Path) -> bool:
    try:
        return "svct_format" in json.loads((path / "zarr.json").read_bytes())["attributes"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def leads_to(link: Link, place: Path) -> bool:
    if is_store(place):
        store = Store(place)
        return link.id == store.id or (link.id == store.recipe_id and not store.is_sealed)
    return place.exists() and (
        link.id == fingerprint([place]) or link.id in former_fingerprints(place)
    )


class Store(ChunkGrid):
    """One Zarr v3 array of float32, in uncompressed, checksummed chunks along its first axis.

    Its attributes never change, and each chunk appears whole or not at all. So a store is complete
    exactly when every chunk file is there at its full size, and writers have no state to share.

    A series has an axis of time before that one, and `frames` has the numbers of its frames.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        metadata = json.loads((path / "zarr.json").read_bytes())
        self._saved: dict[str, Any] = metadata["attributes"]
        if self._saved["svct_format"] not in range(1, FORMAT + 1):
            raise Refusal(
                path,
                f"has format {self._saved['svct_format']}, and this svct reads up to "
                f"format {FORMAT}. Upgrade svct-tools.",
            )
        is_series = parsed(metadata, Metadata, path).is_series
        self.attributes = upgraded(self._saved)
        self.shape: tuple[int, ...] = tuple(metadata["shape"])
        self.frames = frame_numbers(self.attributes, len(self), path) if is_series else []
        chunk_shape = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        super().__init__(self.shape, chunk_shape, is_series)
        self.kind: str = self.attributes["kind"]
        self.recipe_id: str = self.attributes["id"]
        self.history: list[str] = self.attributes["history"]
        self.noise = Store(path / NOISE) if self.attributes.get("with_noise") else None

    def __len__(self) -> int:
        return self.shape[0]

    def frame(self, index: int) -> "Frame | Store":
        """The frame at this place in a series. Any other store is its own only frame."""
        return Frame(self, index) if self.frames else [self][index]

    @cached_property
    def id(self) -> str:
        """Its recipe's hash or, once it has been edited, a hash of that and the edits.

        Without its seal, any part of it may have been edited.
        """
        edits = self.edits() if self.is_sealed else self._checksums()
        if not edits:
            return self.recipe_id
        return Recipe("edit", {"parts": edits}, {"store": self.recipe_id}).id

    @cached_property
    def links(self) -> dict[str, Link]:
        """Its inputs, and its noise levels, by their roles."""
        saved = self.attributes["links"].items()
        inputs = {role: Link.from_json(link, self.path) for role, link in saved}
        return inputs | ({"noise": self.noise.link} if self.noise else {})

    @property
    def parts(self) -> list["Store"]:
        """The arrays that are written together: this one, and its noise levels."""
        return [self, self.noise] if self.noise else [self]

    @property
    def link(self) -> Link:
        return Link(self.id, (self.path,))

    def chunk_file(self, chunk: int) -> Path:
        return self.path / self.chunk_name(chunk)

    def has(self, chunk: int) -> bool:
        """Whether the chunk's file is there and not cut short. A longer one counts as an edit."""
        size = 4 * self.chunk_rows * math.prod(self.row_shape) + CHECKSUM_BYTES
        try:
            return self.chunk_file(chunk).stat().st_size >= size
        except FileNotFoundError:
            return False

    def lacks(self, chunk: int) -> bool:
        return not all(part.has(chunk) for part in self.parts)

    def missing(self) -> list[int]:
        return list(filter(self.lacks, self.chunks))

    def remnants(self) -> list[Path]:
        """The chunk files that are cut short, but not empty. svct itself never leaves one."""
        files = (self.chunk_file(chunk) for chunk in self.chunks if not self.has(chunk))
        return [file for file in files if file.exists() and file.stat().st_size]

    def require_complete(self) -> None:
        if missing := self.missing():
            raise Refusal(
                self.path,
                f"is unfinished or damaged: {len(missing)} of {len(self.chunks)} chunks are "
                "missing or cut short.\nRun the command that made it again, and it will fill them "
                f"in ({self.history[-1]}).",
            )

    def additions(self) -> list[str]:
        """The files and attributes that someone else has put in the store."""
        own = {"zarr.json", SEAL, COST, *(part.path.name for part in self.parts[1:])}
        names = sorted({file.name for file in self.path.iterdir()} - own)
        files = [n for n in names if not (_CHUNK.fullmatch(n) or _LEFTOVER.fullmatch(n))]
        written = {*(self._read_seal() or self._saved), *_UNSEALED}
        notes = [f"the attribute {name!r}" for name in self._saved if name not in written]
        return files + notes + (self.noise.additions() if self.noise else [])

    def remove_leftovers(self) -> None:
        """Remove the locks and half-written chunks of writers that died."""
        for part in self.parts:
            for file in part.path.iterdir():
                if _LEFTOVER.fullmatch(file.name):
                    file.unlink(missing_ok=True)

    @property
    def is_sealed(self) -> bool:
        return all(part._read_seal() for part in self.parts)

    def seal(self) -> None:
        """Record the chunks that are new. One that is missing is forgotten, to be made again."""
        for part in self.parts:
            sealed, now = part._read_seal(), part._checksums()
            chunks = {name: sealed.get(name, now[name]) for name in filter(_CHUNK.fullmatch, now)}
            rest = {
                name: own for name, own in (sealed or now).items() if not _CHUNK.fullmatch(name)
            }
            write_json(part.path / SEAL, rest | chunks)

    def remember(self) -> None:
        """Seal the chunks of a writer that was killed, so that edits are noticed from now on."""
        sealed = self._read_seal()
        if sealed and any(self.chunk_file(chunk).name not in sealed for chunk in self.chunks):
            with suppress(OSError):  # Reading must work where nothing can be written.
                self.seal()

    def edits(self) -> dict[str, str | None]:
        """The present checksum of each chunk or attribute that differs from the seal.

        A lost chunk is no edit, and nor is an added attribute that svct does not read.
        """
        sealed = self._read_seal()
        now = self._checksums() if sealed else {}
        edits = {
            name: now.get(name)
            for name in {*sealed, *Described.__annotations__}
            if now.get(name) != sealed.get(name) and (name in now or not _CHUNK.fullmatch(name))
        }
        return edits | ({NOISE: self.noise.id} if self.noise and self.noise.edits() else {})

    def damaged_chunk(self, thorough: bool) -> Path | None:
        """A chunk that fails its own checksum, because it was changed by other means than Zarr.

        To be quick, only chunks that are newer than the seal are read, unless `thorough` is set.
        """
        file, sealed = self.path / SEAL, self._read_seal()
        since = file.stat().st_mtime_ns if sealed and not thorough else 0
        files = {chunk: self.chunk_file(chunk) for chunk in filter(self.has, self.chunks)}
        newer = [c for c, f in files.items() if f.name in sealed and f.stat().st_mtime_ns > since]
        for chunk in newer:
            try:
                self.read(self.rows(chunk).start, self.rows(chunk).stop)
            except Refusal:
                return files[chunk]
        if newer and not thorough:
            with suppress(OSError):
                os.utime(file)  # A copy has new dates, and need not be read every time.
        return self.noise.damaged_chunk(thorough) if self.noise else None

    def _read_seal(self) -> dict[str, str]:
        return read_json(self.path / SEAL)

    def _checksums(self) -> dict[str, str]:
        """A checksum of each attribute, and the one that Zarr puts at the end of each chunk."""
        described = self._saved | {"shape": self.shape}
        checksums = {
            name: f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"
            for name, value in described.items()
            if name not in _UNSEALED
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
                    self.path, f"is damaged: Zarr cannot read its zarr.json. {RESTORE}"
                ) from None

    def write(self, chunk: int, values: "np.ndarray") -> None:
        region = self._region(self.rows(chunk))
        shape = [part.stop - part.start for part in region]
        self.array[region] = values.reshape(*shape, *self.row_shape)

    def read(self, start: int, stop: int) -> "np.ndarray":
        import numpy as np

        parts = []
        for chunk in self.chunks[self._chunk_of(start) : self._chunk_of(stop - 1) + 1]:
            whole = self.rows(chunk)
            rows = range(max(start, whole.start), min(stop, whole.stop))
            region = self._region(rows)
            try:
                if not self.has(chunk):
                    raise ValueError
                values = np.asarray(self.array[region]).reshape(-1, *self.row_shape)
                parts.append(values[rows.start % self._slices - region[-1].start :][: len(rows)])
            except ValueError:
                raise Refusal(
                    self.chunk_file(chunk),
                    "is damaged.\nDelete that file and run the command that made the store again "
                    f"({self.history[-1]}).",
                ) from None
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


class Frame:
    """One frame of a series, which is read like a store that is no series.

    `index` is its place in the series, and `number` is its number in the user's files.
    """

    frames: tuple[int, ...] = ()

    def __init__(self, series: Store, index: int) -> None:
        self.series, self.index = series, range(len(series))[index]
        self.number = series.frames[index]
        self.path, self.kind, self.history = series.path, series.kind, series.history
        self.shape = series.shape[1:]
        self.attributes = {k: v for k, v in series.attributes.items() if k != "frames"}

    def __len__(self) -> int:
        return self.shape[0]

    @cached_property
    def id(self) -> str:
        return Recipe("frame", {"number": self.number}, {"series": self.series.id}).id

    @property
    def links(self) -> dict[str, Link]:
        return self.series.links

    @property
    def link(self) -> Link:
        """A link leads to a whole store."""
        return self.series.link

    def frame(self, index: int) -> "Frame":
        return [self][index]

    def read(self, start: int, stop: int) -> "np.ndarray":
        first = self.index * len(self)
        return self.series.read(first + start, first + min(stop, len(self)))

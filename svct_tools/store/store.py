"""Reading a store. Zarr is imported only for the values, so that checking one is instant."""

import json
import math
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.errors import SvctError
from svct_tools.store.links import Link

if TYPE_CHECKING:
    import numpy as np
    import zarr

FORMAT = 1
CHECKSUM_BYTES = 4


def is_store(path: Path) -> bool:
    try:
        return "svct_format" in json.loads((path / "zarr.json").read_bytes())["attributes"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


class Store:
    """One Zarr v3 array of float32, in uncompressed, checksummed chunks along its first axis.

    Its attributes never change, and each chunk appears whole or not at all. So a store is complete
    exactly when every chunk file is there at its full size, and writers have no state to share.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        metadata = json.loads((path / "zarr.json").read_bytes())
        self.attributes: dict[str, Any] = metadata["attributes"]
        if self.attributes["svct_format"] != FORMAT:
            raise SvctError(
                f"{path} has format {self.attributes['svct_format']}, and this svct reads format "
                f"{FORMAT}. Upgrade svct-tools."
            )
        try:
            self.shape: tuple[int, ...] = tuple(metadata["shape"])
            self.chunk_rows: int = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
            self.kind: str = self.attributes["kind"]
            self.id: str = self.attributes["id"]
            self.history: list[str] = self.attributes["history"]
            saved_links = self.attributes["links"].items()
            self.links = {role: Link.from_json(saved, path) for role, saved in saved_links}
        except KeyError as error:
            raise SvctError(f"{path} is damaged: zarr.json lacks {error}. Make it again.") from None

    def __len__(self) -> int:
        return self.shape[0]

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
        file = self.chunk_file(chunk)
        return file.is_file() and file.stat().st_size == size

    def missing(self) -> list[int]:
        return [chunk for chunk in self.chunks if not self.has(chunk)]

    def require_complete(self) -> None:
        if missing := self.missing():
            raise SvctError(
                f"{self.path} is unfinished or damaged: {len(missing)} of {len(self.chunks)} "
                f"chunks are missing or cut short.\nRun the command that made it again, and it "
                f"will fill them in ({self.history[-1]})."
            )

    @cached_property
    def array(self) -> "zarr.Array":
        import zarr

        # By default Zarr leaves out a chunk that equals the fill value, which would look unwritten.
        with zarr.config.set({"array.write_empty_chunks": True}):
            return zarr.open_array(self.path, mode="r+")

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
                raise SvctError(
                    f"{self.chunk_file(chunk)} is damaged.\nDelete that file and run the command "
                    f"that made the store again ({self.history[-1]})."
                ) from None
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

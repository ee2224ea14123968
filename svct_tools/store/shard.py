"""One of several writers of the same store."""

import os
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Shard:
    index: int
    count: int

    def share(self, chunks: Iterable[int], run: int) -> list[int]:
        """This shard's part of the chunks, which are dealt out `run` at a time."""
        return [chunk for chunk in chunks if chunk // run % self.count == self.index]


def torchrun_shard() -> Shard | None:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    return Shard(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))

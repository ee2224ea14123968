"""One of several writers of the same store."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Shard:
    index: int
    count: int

    def share(self, chunks: Iterable[int], run: Callable[[int], int]) -> list[int]:
        """This shard's part of the chunks. Those with the same `run` are dealt out together."""
        return [chunk for chunk in chunks if run(chunk) % self.count == self.index]


def torchrun_shard() -> Shard | None:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    return Shard(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))

"""One of several writers of the same store."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Shard:
    index: int
    count: int
    run: int = 1
    """How many consecutive chunks go to one shard."""

    def owns(self, chunk: int) -> bool:
        return chunk // self.run % self.count == self.index


def torchrun_shard() -> Shard | None:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    return Shard(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))

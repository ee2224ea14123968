"""Training images in a nameless file, from which any can be picked without holding them all."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from svct_tools.data.arrays import Array, read_rows
from svct_tools.errors import SvctError

TOLERATED_RANGE = (-0.5, 2.0)


@dataclass(frozen=True)
class StagedImages:
    """Rows are read, not mapped: mapped pages would count towards the process's memory."""

    file: IO[bytes]
    shape: tuple[int, ...]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        row_bytes = 4 * math.prod(self.shape[1:])
        values = bytearray()
        for row in rows.tolist():
            self.file.seek(row * row_bytes)
            values += self.file.read(row_bytes)
        return np.frombuffer(values, np.float32).reshape(len(rows), *self.shape[1:])


@contextmanager
def staged(images: Array, folder: Path) -> Iterator[StagedImages]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        for first in range(0, len(images), 64):
            values = read_rows(images, range(len(images))[first : first + 64])
            if values.min() < TOLERATED_RANGE[0] or values.max() > TOLERATED_RANGE[1]:
                raise SvctError(
                    f"{images.path} has values from {values.min():g} to {values.max():g}, and a "
                    "prior needs about 0 to 1. `svct import --window LOW:HIGH` converts them."
                )
            file.write(values.data)
        yield StagedImages(file, images.shape)

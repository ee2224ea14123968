"""Images or reconstructions -> their features, cached in a store beside them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from svct_tools.console import Advance, warn
from svct_tools.data.arrays import Array, read_rows, short_name
from svct_tools.errors import Refusal, SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.metrics.extractors import EXTRACTORS, Embed
from svct_tools.store.fill import Work, fill
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store

CACHE_FOLDER = "svct-features"
# Whatever the images' size, a network sees them at 224 to 336 pixels.
BATCH_SIDE = 224


class NoWeights(SvctError):
    """A network's weights are missing. Its distances are left out, and the rest goes on."""


class Features:
    """One extractor, loaded at most once, and only when some features are not cached."""

    def __init__(self, name: str, weights: Path | None, hardware: Hardware) -> None:
        self.name, self.extractor = name, EXTRACTORS[name]
        self._weights, self._hardware = weights, hardware
        self._weights_id = weights and fingerprint([weights / self.extractor.local_file])
        self._loaded: Embed | SvctError | None = None

    def of(self, array: Array) -> Tensor:
        """(N, d), for each image or each sinogram's first sample."""
        cache = self.extract(array)
        with _as_cache(cache.path):
            return torch.from_numpy(cache.read(0, len(array)))

    def extract(self, array: Array) -> Store:
        options = {"extractor": self.name, "weights": self._weights_id}
        recipe = Recipe("metrics", options, {"images": array.id})
        name = f"{short_name(array)}-{self.name}"
        plan = Plan(name, "features", (len(array), self.extractor.dimension), recipe)

        def start() -> Work:
            embed = self._embed()

            def compute(rows: Sequence[int], _: Advance) -> np.ndarray:
                # A diverged sample gets features like any other, and the caller leaves them out.
                return embed(torch.from_numpy(_first_samples(array, rows)).nan_to_num()).numpy()

            return Work(compute, self._hardware.batch(BATCH_SIDE))

        folder = array.path.resolve().parent
        in_work_folder = Output().place(name, recipe, ".zarr")
        beside = folder / CACHE_FOLDER / in_work_folder.name
        path = beside if beside.exists() or os.access(folder, os.W_OK) else in_work_folder
        with _as_cache(path):
            fill(plan, start, Output(path))
        return Store(path)

    def _embed(self) -> Embed:
        if self._loaded is None:
            try:
                self._loaded = self.extractor.load(self._weights, self._hardware.device())
            except SvctError as error:
                self._loaded = error
                warn(f"no {' or '.join(self.extractor.distances)}: {error}")
        if isinstance(self._loaded, SvctError):
            raise NoWeights(str(self._loaded))
        return self._loaded


@contextmanager
def _as_cache(path: Path) -> Iterator[None]:
    """The usual advice about a store names options that `svct metrics` does not have."""
    try:
        yield
    except Refusal as refusal:
        if not refusal.path.resolve().is_relative_to(path.resolve()):
            raise
        raise SvctError(
            f"{path} is a damaged cache of features. Delete it, and run the same command again."
        ) from None


def _first_samples(array: Array, rows: Sequence[int]) -> np.ndarray:
    if len(array.shape) == 3:
        return read_rows(array, rows)
    step = max(1, len(rows) // array.shape[1])  # a row is read with all its samples
    parts = (rows[first : first + step] for first in range(0, len(rows), step))
    return np.concatenate([read_rows(array, part, finite=False)[:, 0].copy() for part in parts])

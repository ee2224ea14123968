"""A view of one frame of a series."""

from functools import cached_property
from typing import TYPE_CHECKING

from svct_tools.store.links import Link
from svct_tools.store.recipe import Recipe

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.store.store import Store


class Frame:
    """One frame of a series, which is read like a store that is no series.

    `index` is its place in the series, and `number` is its number in the user's files.
    """

    frames: tuple[int, ...] = ()

    def __init__(self, series: "Store", index: int) -> None:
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

"""The units that a user thinks in: millimetres, values per mm, and Hounsfield units."""

import math
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

from svct_tools.data.arrays import Array, follow
from svct_tools.errors import SvctError

if TYPE_CHECKING:
    import numpy as np

# The window that `svct import` gives to CT alone. It marks CT in images that do not say so.
CT_WINDOW = [-1024, 1024]


class Units(NamedTuple):
    """`pixel_size` is in mm, and `per_mm` says whether values are per mm too.

    `window` has the Hounsfield units that 0 and 1 stand for, if those are wanted.
    """

    pixel_size: float | None = None
    per_mm: bool = False
    window: tuple[float, float] | None = None
    bin: int = 1

    @classmethod
    def of(cls, array: Array, hu: bool = False, truth: Array | None = None) -> Self:
        pixel_size = array.attributes.get("pixel_size")
        per_mm = bool(pixel_size) and "values" not in array.attributes
        window = _hounsfield_window(array, truth) if hu else None
        spacing, bin = array.attributes.get("spacing"), array.attributes.get("bin") or 1
        return cls(pixel_size or spacing, per_mm, window, bin)

    @property
    def width(self) -> float:
        """A pixel's width, in mm or else in the scan's own pixels."""
        return self.pixel_size or self.bin

    @property
    def name(self) -> str:
        """The unit of a value."""
        return "HU" if self.window else "1/mm" if self.per_mm else ""

    @property
    def gain(self) -> float:
        """What a difference of stored values is multiplied by."""
        return self.window[1] - self.window[0] if self.window else 1.0

    def values(self, stored: "np.ndarray") -> "np.ndarray":
        import numpy as np

        with np.errstate(over="ignore"):  # A sample that diverged may become infinite.
            return stored * self.gain + self.window[0] if self.window else stored

    def label(self, name: str = "value") -> str:
        return f"{name} ({self.name})" if self.name else name

    def of_size(self, dimensions: int) -> str:
        return f"{'mm' if self.pixel_size else 'pixel'}^{dimensions}"

    def of_sum(self, dimensions: int) -> str:
        """The unit of a value times an area or a volume."""
        if self.name == "1/mm":
            return self.of_size(dimensions - 1).removesuffix("^1")
        return f"{self.name} {self.of_size(dimensions)}".strip()


def slice_positions(array: Array) -> list[float]:
    """Each slice's place along the axis, in pixels."""
    positions = array.attributes.get("positions") or list(range(len(array)))
    if len(positions) != len(array):
        raise SvctError(
            f"{array.path} has {len(array)} slices, but {len(positions)} positions. "
            "Delete the store and make it again."
        )
    return positions


def slice_step(array: Array) -> float | None:
    """The distance between slices in pixels, if they are evenly spaced."""
    steps = [after - before for before, after in pairwise(slice_positions(array))]
    even = steps and steps[0] and all(math.isclose(step, steps[0]) for step in steps)
    return abs(steps[0]) if even else None


def _hounsfield_window(array: Array, truth: Array | None) -> tuple[float, float]:
    if array.kind not in ("images", "reconstructions"):
        raise SvctError(f"{array.path} holds {array.kind}, which are not images. Leave out --hu.")
    sources = [array, truth]
    with suppress(SvctError):
        sources.append(follow(array, "images", ""))
    stated = (source.attributes for source in sources if source)
    imported = next((attributes for attributes in stated if attributes.get("window")), {})
    window = imported.get("window")
    if not (window and imported.get("hounsfield", window == CT_WINDOW)):
        raise SvctError(
            f"{array.path} does not lead back to CT images that `svct import` read, so its "
            "Hounsfield units are unknown.\nLeave out --hu, or put those images back if they moved."
        )
    return window[0], window[1]

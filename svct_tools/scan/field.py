"""The grid for an object that is wider than the detector."""

import math
from dataclasses import dataclass

import numpy as np

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.redundancy import is_offset
from svct_tools.scan.findings import Notes
from svct_tools.scan.measures import cut_ends, is_truncated, peak

_MARGIN = 1.1
_WIDEST = 2.0
"""Of the field of view. What lies further out adds nearly the same to every reading."""
_CORNERS = 0.7
"""Of the source's distance: the half width of the widest grid that it lies well outside of."""


@dataclass(frozen=True)
class Field:
    """The widths of the result, and of the grid that holds the whole object."""

    size: int
    whole: int


def find_field(sinogram: np.ndarray, geometry: Geometry, notes: Notes) -> Field:
    cut, size = cut_ends(sinogram), geometry.detectors
    widest = 2 * math.floor(_CORNERS * geometry.source) if geometry.source else math.inf
    near = int(geometry.center > size / 2)
    if cut[near] and is_offset(geometry):
        reach = max(geometry.center + 0.5, size - 0.5 - geometry.center)
        size, cut[near] = int(min(2 * round(reach), widest)), 0
        text = f"Grid: {size} pixels across, as a full turn with the axis to one side sees"
        notes.add("size", size, text, "--size", given=False)
    if cut.any() or (size == geometry.detectors and is_truncated(sinogram)):
        notes.warn(
            "The object is wider than the detector in some views, so values near the rim of the "
            "image are unreliable."
        )
    if not cut.any():
        return Field(size, size)
    # A disc that the detector cuts at this height is so much wider.
    wider = _MARGIN / math.sqrt(max(1 - (cut.max() / peak(sinogram)) ** 2, _WIDEST**-2))
    return Field(size, size + 2 * max(0, math.floor((min(wider * size, widest) - size) / 2)))

"""What all frames of a series share in one detector row. Each camera has its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from svct_tools.scan.corrections.mask import stuck_pixels
from svct_tools.scan.corrections.normalise import find_levels
from svct_tools.scan.layout import RawRow
from svct_tools.scan.options import Values

_STILL_AIR = np.ones((1, 3), bool)
"""So many pixels in a row that never change see masked or simulated air, and are no fault."""


@dataclass(frozen=True)
class Steady:
    """The dark and the open beam of counts, and the stuck pixels, are each (views, pixels)."""

    levels: tuple[np.ndarray, np.ndarray] | None
    stuck: np.ndarray
    air: np.ndarray
    """Each view's offset. A frame on its own may be too noisy to show it."""


def find_steady(frames: Sequence[RawRow], values: Values) -> Steady:
    """One camera's frames are read as the views of a scan are. The air is left at zero."""
    _, *references = frames[0]
    cameras = [
        RawRow(own, *(None if each is None else each[view, None] for each in references))
        for view, own in enumerate(np.stack([frame.values for frame in frames], axis=1))
    ]
    stuck = np.array([stuck_pixels(camera.values) for camera in cameras])
    stuck &= ~ndimage.binary_opening(stuck, _STILL_AIR)
    levels = None
    if values == "counts":
        darks, beams = zip(*map(find_levels, cameras), strict=True)
        levels = np.array(darks), np.vstack(beams)
    return Steady(levels, stuck, np.zeros(len(cameras)))

"""Move the views of a stack so that they turn about one upright axis."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from svct_tools.scan.measures import TIP, end_blocks
from svct_tools.scan.slices import Slice


@dataclass(frozen=True)
class Alignment:
    """Where the file has what belongs at (view, row, detector), in its own rows and detectors.

    The axis passes through `pivot`, a (row, detector), and moves `lean` detectors a row.
    """

    across: np.ndarray | float = 0.0
    """(views,) each view's shift along the detector."""
    along: np.ndarray | float = 0.0
    """(views,) and along the axis."""
    lean: float = 0.0
    pivot: tuple[float, float] = (0.0, 0.0)

    def rows_spanned(self, detectors: int) -> int:
        return int(np.ptp(self.along) + abs(self.lean) * detectors) + 3

    def read(self, row_at: Callable[[int], Slice | None], row: int, rows: int) -> Slice | None:
        if (own := row_at(row)) is None:
            return None
        views, detectors = own.sinogram.shape
        tilt = self.lean * (np.arange(detectors) - self.pivot[1])
        place = row + np.broadcast_to(self.along, views)[:, None] - tilt
        lost = (place < -1) | (place > rows) if np.any(self.along) else np.zeros_like(own.dead)
        place, sinogram = place.clip(0, rows - 1), np.zeros((views, detectors))
        for other in range(int(place.min()), int(np.ceil(place.max())) + 1):
            if (weight := (1 - np.abs(place - other)).clip(min=0)).any():
                found = row_at(other) or own
                sinogram += weight * found.sinogram
                lost |= found.dead & (weight >= 0.5)
        shifts = np.broadcast_to(self.across + self.lean * (row - self.pivot[0]), views)
        source = np.rint(np.arange(detectors) + shifts[:, None]).astype(int)
        inside = source.clip(0, detectors - 1)
        dead = np.take_along_axis(lost, inside, 1) | (source != inside)
        return replace(own, sinogram=shifted(sinogram, shifts), dead=dead)


def shifted(sinogram: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Each view read `shifts` further along. A Fourier shift leaves white noise as it is."""
    detectors = sinogram.shape[1]
    margin = int(np.abs(shifts).max()) + 1
    left, right = np.median(end_blocks(sinogram, TIP), axis=2).T[..., None].repeat(margin, 2)
    padded = np.hstack([left, sinogram, right])
    mirrored = np.hstack([padded, padded[:, ::-1]])
    phases = np.exp(2j * np.pi * shifts[:, None] * fft.rfftfreq(mirrored.shape[1]))
    return fft.irfft(fft.rfft(mirrored) * phases)[:, margin : margin + detectors]

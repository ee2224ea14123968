"""The fan of a full turn with the axis to one side, from the lines that it sees twice.

The overlap may be only a few detectors wide, which is finer than the general test can see.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage, optimize

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.fitting import reversed_sense
from svct_tools.scan.measures import NOISE_FLOOR, peak

_SMOOTHING = 1.5
"""In detectors. It lowers the noise, and the error of interpolating between views."""
_NEAREST_SOURCE = 1.5
"""Over the distance from the axis to the far end of the detector."""
_TRIED_FANS = 21


class Overlap:
    def __init__(self, sinogram: np.ndarray, geometry: Geometry) -> None:
        smooth = ndimage.gaussian_filter1d(sinogram, _SMOOTHING, mode="nearest")
        center, last = geometry.center, geometry.detectors - 1
        self._geometry, self._floor = geometry, NOISE_FLOOR * peak(sinogram)
        self._offsets = np.arange(1, max(min(center, last - center) - _SMOOTHING, 2))
        self._right, self._left = (
            np.transpose([np.interp(places, np.arange(last + 1), view) for view in smooth])
            for places in (center + self._offsets, center - self._offsets)
        )

    def mismatch(self, curvature: float) -> float:
        """The root mean square of y(θ, γ) − y(θ + π − 2γ, −γ). Below zero is the other sense."""
        angles, fan = np.array(self._geometry.angles), np.arctan(self._offsets * curvature)
        opposite = [
            np.interp(angles + np.pi - 2 * gamma, angles, line, period=2 * np.pi)
            for gamma, line in zip(fan, self._left, strict=True)
        ]
        return float(np.sqrt(np.mean((self._right - opposite) ** 2) + self._floor**2))

    def best_fan(self) -> tuple[Geometry, float]:
        """Also the factor by which it lowers the mismatch."""
        own = self._geometry
        most = 1 / (_NEAREST_SOURCE * max(own.center, own.detectors - 1 - own.center))
        tried, step = np.linspace(-most, most, _TRIED_FANS, retstep=True)
        rough = min(tried, key=self.mismatch)
        best = optimize.minimize_scalar(self.mismatch, bounds=(rough - step, rough + step))
        found = replace(own, source=float(1 / abs(best.x)) if best.x else None)
        gain = self.mismatch(own.curvature) / best.fun
        return reversed_sense(found) if best.x < 0 else found, gain

"""The image value of an object's dense parts."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.mlem import mlem
from svct_tools.scan.agreement import Views
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.measures import centroids, is_negative, is_truncated, peak, white_noise

DENSE = 0.65
"""Where the dense parts should lie in a prior's range of 0 to 1."""

_GRID = 64
_MAX_VIEWS = 24
_SHADOW_SHARE, _SHADOW_SIGMAS = 0.05, 3
"""A ray passes through the object if it reads above this share of the peak, and of the noise."""
_WHOLE_MASS = 0.99
_MARGIN, _TRUNCATED_MARGIN = 1.15, 1.2
"""The grid's radius, over that which holds the whole mass, or over the detector's reach."""
_UPPER_QUARTILE = 0.75


def find_scale(
    probes: Sequence[Views], geometry: Geometry, stated: float | None, bin: int
) -> tuple[float, Found]:
    """The value that a prior sees as 1, with the object's sign.

    It is for a binned pixel, though the user states and reads it for one of the file's.
    """
    angles = np.array(geometry.angles)
    scale = (stated or 0) * bin or geometry.magnification * max(
        _scale_of(probe.sinogram, angles[probe.usable], geometry.center) for probe in probes
    )
    text = f"Scale: the prior's range is 0 to {scale / bin:.3g} per pixel"
    found: Found = [Finding("scale", scale / bin, text, "--scale", stated is not None)]
    if not is_negative(np.vstack([probe.sinogram for probe in probes])):
        return scale, found
    text = "Sign: the object is negative, and stays so"
    return -scale, [*found, Finding("sign", -1, text, "--values")]


def _scale_of(sinogram: np.ndarray, angles: np.ndarray, center: float) -> float:
    """The scale that puts the upper quartile of the object's mass, by density, at `DENSE`.

    Densities come from a coarse non-negative reconstruction, which unlike FBP keeps their size
    at three views. It is zoomed to the object, however little of the field that fills.
    """
    chosen = np.unique(np.linspace(0, len(angles) - 1, _MAX_VIEWS).round().astype(int))
    sinogram, angles = np.abs(sinogram[chosen]), angles[chosen]
    views, detectors = sinogram.shape
    threshold = max(_SHADOW_SHARE * peak(sinogram), _SHADOW_SIGMAS * white_noise(sinogram))
    shadow = np.where(ndimage.median_filter(sinogram, (1, 3)) > threshold, sinogram, 0.0)
    if not shadow.any(axis=1).all():
        return float(sinogram.max()) / detectors / DENSE
    if is_truncated(sinogram):
        middles = np.full(views, center)
        radius = _TRUNCATED_MARGIN * max(center, detectors - center)
    else:
        middles = centroids(shadow)
        distance = np.abs(np.arange(detectors) - middles[:, None])
        radius = _MARGIN * _mass_quantile(distance.ravel(), shadow.ravel(), _WHOLE_MASS) + 2
    size = int(min(_GRID, 2 * np.ceil(radius)))
    pixel = 2 * radius / size
    positions = middles[:, None] + (np.arange(size) - (size - 1) / 2) * pixel
    smooth = ndimage.uniform_filter1d(shadow, max(1, round(pixel)))
    coarse = np.array(
        [
            np.interp(at, np.arange(detectors), view, left=np.nan, right=np.nan)
            for at, view in zip(positions, smooth, strict=True)
        ]
    )
    density = mlem(coarse, angles) / pixel
    return _mass_quantile(density, density, _UPPER_QUARTILE) / DENSE


def _mass_quantile(values: np.ndarray, mass: np.ndarray, fraction: float) -> float:
    order = np.argsort(values)
    below = np.cumsum(mass[order])
    return float(values[order[np.searchsorted(below, fraction * below[-1])]])

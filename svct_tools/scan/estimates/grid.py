"""The grid for an object that is wider than the detector."""

import math
from collections.abc import Sequence

import numpy as np

from svct_tools.physics.geometry import Geometry
from svct_tools.physics.redundancy import is_offset
from svct_tools.scan.agreement import Views
from svct_tools.scan.findings import Finding, Found
from svct_tools.scan.measures import TIP, cut_ends, end_blocks, peak, white_noise

_MARGIN = 1.1
_DEEP_CUT = 0.25
"""Of the peak. A disc that is cut lower is within 3% of the detector's width."""
_WIDEST = 2.0
"""Of the field of view. What lies further out adds nearly the same to every measurement."""
_CORNERS = 0.7
"""Of the source's distance: the half width of the widest grid that it lies well outside of."""
_LOSS_SIGMAS, _LOSS_SLACK = 3.5, 0.15
"""A view's sum may be off by this much of its noise, and by this share of the largest loss."""
_LOSS_RISE = 2
"""The loss of a corner rises no faster than this times |sin 2θ|, over its largest."""
_MIN_LOSS = 1 / 16
"""A corner that is cut at a height e loses about e² · detectors / (4 peak), or a quarter of it."""


def find_grid(
    total: Views, probes: Sequence[Views], geometry: Geometry
) -> tuple[tuple[int, int], Found]:
    """The widths of the result, and of a grid that holds the whole object."""
    sinogram, found = total.sinogram, Found()
    overhangs = any(probe.truncated for probe in probes)
    cut, size = cut_ends(sinogram), geometry.detectors
    widest = 2 * math.floor(_CORNERS * geometry.source) if geometry.source else math.inf
    near = int(geometry.center > size / 2)
    if cut[near] and is_offset(geometry):
        reach = max(geometry.center + 0.5, size - 0.5 - geometry.center)
        size, cut[near] = int(min(2 * round(reach), widest)), 0
        text = f"Grid: {size} pixels across, as a full turn with the axis to one side sees"
        found.append(Finding("size", size, text, "--size"))
    elif geometry.magnification < 1 / _MARGIN:
        size = int(min(2 * round(size / geometry.magnification / 2), widest))
        text = f"Grid: {size} pixels across, as cameras of these magnifications see"
        found.append(Finding("size", size, text, "--size"))
    if cut.any() or (size == geometry.detectors and overhangs):
        found.append(
            "The object is wider than the detector in some views, so values near the rim of the "
            "image are unreliable."
        )
    if cut.max() < _DEEP_CUT * peak(sinogram) or _fills_the_grid(sinogram, geometry):
        return (size, size), found
    # A disc that the detector cuts at this height is so much wider.
    wider = _MARGIN / math.sqrt(max(1 - (cut.max() / peak(sinogram)) ** 2, _WIDEST**-2))
    return (size, size + 2 * max(0, math.floor((min(wider * size, widest) - size) / 2))), found


def _fills_the_grid(sinogram: np.ndarray, geometry: Geometry) -> bool:
    """Whether what the detector misses lies in the image's corners, as in a projected image.

    Views along the image's sides then hold the whole mass, and only oblique ones lose a part.
    """
    if geometry.source or len(sinogram) != geometry.views:
        return False
    masses, detectors = np.abs(sinogram.sum(axis=1)), geometry.detectors
    oblique = np.minimum(_LOSS_RISE * np.abs(np.sin(2 * np.array(geometry.angles))), 1)
    error = _LOSS_SIGMAS * white_noise(sinogram) * math.sqrt(detectors)
    losses = masses[oblique.argmin()] - masses
    slack = error + _LOSS_SLACK * (most := losses.max())
    end = np.abs(end_blocks(sinogram, TIP).mean(axis=2))[losses.argmax()].max()
    least = max(error, _MIN_LOSS * end**2 * detectors / peak(sinogram))
    return bool(most > least and losses.min() > -slack and (losses < most * oblique + slack).all())

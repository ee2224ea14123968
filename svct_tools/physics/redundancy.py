"""What each measurement counts for in FBP, where some lines are seen twice and others once."""

import math

import numpy as np

from svct_tools.physics.angles import arcs
from svct_tools.physics.geometry import Geometry

# Weights fade over this angle at the ends of a short scan, since the ramp filter magnifies steps.
TAPER = math.radians(30)
# A detector whose two sides differ by more than this share of its width is offset on purpose.
OFFSET = 0.1


def is_offset(geometry: Geometry) -> bool:
    """Whether a full turn, with the axis to one side, sees further than half the detector."""
    lopsided = abs(2 * geometry.center + 1 - geometry.detectors) > OFFSET * geometry.detectors
    return lopsided and arcs(geometry.angles, 2 * math.pi)[1] is None


def line_weights(geometry: Geometry) -> np.ndarray:
    """The angle that each measurement stands for, (views, detectors). Those of a line share it.

    Each has the share c / (c + c′), where c fades at the ends of the arc and of the detector,
    and c′ is that of the ray which runs the other way (Noo et al. 2002). As for a parallel beam,
    the angle of a missing wedge is spread over all the views.
    """
    steps, covered = arcs(geometry.angles, 2 * math.pi)
    own, other = np.ones((2, geometry.views, geometry.detectors))
    if covered:
        angles = np.array(geometry.angles)[:, None]
        opposite = 2 * geometry.rays()[0] - angles + math.pi
        own *= _window((angles - covered[0]) % (2 * math.pi), covered[1], TAPER)
        other *= _window((opposite - covered[0]) % (2 * math.pi), covered[1], TAPER)
    elif is_offset(geometry):
        count, axis = geometry.detectors, geometry.center + 0.5
        drift = geometry.unturned.hit(0.0, 0.0).column[:, None]
        places = (np.arange(count) - drift).clip(0, count - 1) + 0.5
        overlap = max(2 * min(axis, count - axis), 1)
        own *= _window(places, count, overlap)
        other *= _window(2 * axis - places, count, overlap)
    seen = min(covered[1], math.pi) if covered else math.pi
    return steps[:, None] * own / (own + other) * (math.pi / seen)


def _window(place: np.ndarray, length: float, taper: float) -> np.ndarray:
    """Zero outside 0 to `length`, and one but for `taper` at either end."""
    rise, fall = (np.clip(inside / taper, 0, 1) for inside in (place, length - place))
    return (np.sin(math.pi / 2 * rise) * np.sin(math.pi / 2 * fall)) ** 2

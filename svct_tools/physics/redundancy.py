"""What each reading counts for in FBP, where some lines are seen twice and others once."""

import math

import numpy as np

from svct_tools.physics.geometry import Geometry, arcs

# Weights fade over this angle at the ends of a short scan, since the ramp filter magnifies steps.
TAPER = math.radians(30)
# A detector whose two sides differ by more than this share of its width is offset on purpose.
OFFSET = 0.1


def is_offset(geometry: Geometry) -> bool:
    """Whether a full turn, with the axis to one side, sees further than half the detector."""
    lopsided = abs(2 * geometry.center + 1 - geometry.detectors) > OFFSET * geometry.detectors
    return lopsided and arcs(geometry.angles, 2 * math.pi)[1] is None


def line_weights(geometry: Geometry) -> np.ndarray:
    """The angle that each reading stands for, (views, detectors). A line's readings share one.

    A reading has the share c / (c + c′), where c fades at the ends of the arc and of the detector,
    and c′ is that of the ray which runs the other way (Noo et al. 2002). As for a parallel beam,
    the angle of a missing wedge is spread over all the views.
    """
    steps, covered = arcs(geometry.angles, 2 * math.pi)
    angles, fan = np.array(geometry.angles)[:, None], geometry.fan_angles()
    own, other = np.ones((2, geometry.views, geometry.detectors))
    if covered:
        own *= _window((angles - covered[0]) % (2 * math.pi), covered[1], TAPER)
        other *= _window(
            (angles + math.pi - 2 * fan - covered[0]) % (2 * math.pi), covered[1], TAPER
        )
    elif is_offset(geometry):
        count, places = geometry.detectors, np.arange(geometry.detectors) + 0.5
        axis = geometry.center + 0.5
        overlap = max(2 * min(axis, count - axis), 1)
        own *= _window(places, count, overlap)
        other *= _window(2 * axis - places, count, overlap)
    seen = min(covered[1], math.pi) if covered else math.pi
    return steps[:, None] * own / (own + other) * (math.pi / seen)


def _window(place: np.ndarray, length: float, taper: float) -> np.ndarray:
    """Zero outside 0 to `length`, and one but for `taper` at either end."""
    rise, fall = (np.clip(inside / taper, 0, 1) for inside in (place, length - place))
    return (np.sin(math.pi / 2 * rise) * np.sin(math.pi / 2 * fall)) ** 2

"""The paper's noise rule (its Eq. 8): σ_y = mean over images of (max − min of H₁₈₀ x) / 100."""

from dataclasses import replace

from torch import Tensor

from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.geometry import Geometry

REFERENCE_VIEWS = 180
NOISE_FRACTION = 0.01


def reference_scan(acquisition: Acquisition) -> Acquisition:
    """The same detector, with the views that the rule is taken at."""
    geometry = acquisition.geometry
    angles = Geometry.even(geometry.detectors, REFERENCE_VIEWS).angles
    return replace(acquisition, geometry=replace(geometry, angles=angles))


def ranges(sinograms: Tensor) -> Tensor:
    """Max minus min of each: (n, views, detectors) -> (n,)."""
    return sinograms.amax((-2, -1)) - sinograms.amin((-2, -1))

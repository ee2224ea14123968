"""The baselines that use no prior, in the form of methods."""

from torch import Tensor

from svct_tools.physics.fbp import fbp as filtered_back_projection
from svct_tools.physics.tv import tv as total_variation
from svct_tools.sampling.measurement import Measurement


def fbp(measurement: Measurement) -> Tensor:
    return filtered_back_projection(measurement.A.geometry, measurement.y)


def tv(measurement: Measurement, weight: float | None = None) -> Tensor:
    return total_variation(measurement.A, measurement.y, measurement.deviation, weight)

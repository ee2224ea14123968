"""The solvers that a sampler with its own loop may use."""

from torch import Tensor

from svct_tools.physics.linear import LinearMap
from svct_tools.sampling.innovation import white_innovation
from svct_tools.sampling.linear import conjugate_gradients
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.run import Run

ITERATIONS = 30
TOLERANCE = 1e-3


def solve(system: LinearMap, b: Tensor, iterations: int, tolerance: float = 0) -> Tensor:
    """The x with system(x) = b, by conjugate gradients from zero, for each (H, W) of a batch."""
    return conjugate_gradients(system, lambda r: r, b, iterations, tolerance)


def condition(
    measurement: Measurement, x: Tensor, deviation: float, run: Run | None = None
) -> Tensor:
    """The mean of N(x, deviation² I) given the sinograms or, with `run`, a draw from it."""
    if run is None:
        residual = measurement.residual(x)
    else:  # Matheron's rule: correct a draw from the prior, for a draw of the noise.
        x = x + deviation * run.normal(*x.shape[1:])
        noise = measurement.coloured(run.independent(*measurement.y.shape[1:]))
        residual = measurement.residual(x) - noise
    system = white_innovation(measurement, deviation)
    return x + system.correction(system.fit(residual, ITERATIONS, TOLERANCE))

"""Conditioning a Gaussian on a sinogram."""

from functools import lru_cache

import torch
from torch import Tensor

from svct_tools.physics.operator import Operator
from svct_tools.priors.covariance import Covariance
from svct_tools.priors.gaussian import Gaussian
from svct_tools.sampling.linear import (
    LinearMap,
    conjugate_gradients,
    conjugate_residuals,
    conjugate_steps,
)
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.preconditioner import SLAB_LEAK, coarse_space

# Of σ²: roughly what a denoiser leaves unknown of a pixel, over the object and the air around it.
UNKNOWN_SHARE = 0.1


class Innovation:
    """H Σ Hᵀ + σ_y² I: the covariance of y − Hx̂, when x̂ is off by N(0, Σ). M is its inverse."""

    def __init__(
        self, measurement: Measurement, covariance: LinearMap, approximate: LinearMap
    ) -> None:
        self.measurement, self.covariance, self._approximate = measurement, covariance, approximate

    def scaled(self, amplitude: Tensor) -> "Innovation":
        """The same for diag(amplitude) Σ diag(amplitude)."""
        return Innovation(
            self.measurement,
            lambda x: amplitude * self.covariance(amplitude * x),
            self._approximate,
        )

    def precondition(self, r: Tensor) -> Tensor:
        """Roughly M r, by a fixed symmetric map that needs no projection."""
        return self.measurement.live(self._approximate(r))

    def solve(self, r: Tensor, iterations: int, tolerance: float = 0) -> Tensor:
        """M r."""
        dot = self.measurement.dot
        return conjugate_gradients(self._apply, self.precondition, r, iterations, tolerance, dot)

    def fit(self, r: Tensor, iterations: int, tolerance: float) -> Tensor:
        """M r, as far as Hᵀ sees it.

        With many views, most of M r is noise that no image explains, and `solve` spends its first
        dozens of iterations there.
        """
        return conjugate_residuals(self._apply, self.precondition, r, iterations, tolerance)

    def explain(self, r: Tensor, rough: Tensor, iterations: int) -> Tensor:
        """Σ Hᵀ M r, from the products that the solve makes anyway. `rough` is precondition(r)."""
        moves = []

        def apply(u: Tensor) -> Tensor:
            moves.append(self.correction(u))
            return self.measurement.with_noise(self.measurement.A(moves[-1]), u)

        total, dot = r.new_zeros(()), self.measurement.dot
        for step, _ in conjugate_steps(apply, self.precondition, r, rough, iterations, dot=dot):
            total = total + step * moves.pop()
        return total

    def inverse(self) -> Tensor:
        """M as a matrix over flat sinograms. Every measurement must be live."""
        y = self.measurement.y[0]
        units = torch.eye(y.numel(), dtype=y.dtype, device=y.device).view(-1, *y.shape)
        matrix = torch.cat([self._apply(some) for some in units.split(32)]).flatten(1)
        return torch.cholesky_inverse(torch.linalg.cholesky(matrix))

    def correction(self, u: Tensor) -> Tensor:
        """Σ Hᵀ u. For u = M r, it is what the measurement adds to x̂."""
        return self.covariance(self.measurement.A.T(u))

    def _apply(self, u: Tensor) -> Tensor:
        return self.measurement.with_noise(self.measurement.A(self.correction(u)), u)


def white_innovation(measurement: Measurement, deviation: float) -> Innovation:
    """For Σ = deviation² I."""
    return innovation(measurement, None, deviation)


def innovation(measurement: Measurement, gaussian: Gaussian | None, sigma: float) -> Innovation:
    """For the Gaussian fit's Σ_t at this σ or, with no fit, for σ² I."""
    A, noise = (
        measurement.operator.planar.detached(),
        (measurement.sigma_y, measurement.smooth_share),
    )
    if measurement.operator.coupled:
        level = _evened(_level(A, noise, gaussian, sigma, SLAB_LEAK), measurement, sigma)
    else:
        level = _level(A, noise, gaussian, sigma, 0.0)
    return Innovation(measurement, _covariance(A, gaussian, sigma), level)


def largest_deviation(measurement: Measurement, gaussian: Gaussian, sigma: float) -> float:
    """That of any mode under N(0, Σ_t), given the sinogram. It does not depend on y."""
    space = coarse_space(measurement.operator.planar.detached())
    covariance = gaussian.denoising_covariance(sigma)
    return space.largest_deviation(covariance, measurement.sigma_y, measurement.smooth_share)


def _evened(precondition: LinearMap, measurement: Measurement, sigma: float) -> LinearMap:
    """Scaled for each measurement's own noise, since one step length has to serve a whole slab."""
    if measurement.relative_noise is None:
        return precondition
    ray = UNKNOWN_SHARE * sigma**2 * measurement.A.geometry.size
    gain = ((ray + measurement.sigma_y**2) / (ray + measurement.deviation**2)) ** 0.5
    return lambda r: gain * precondition(gain * r)


def _covariance(A: Operator, gaussian: Gaussian | None, sigma: float) -> Covariance:
    if gaussian is None:
        return Covariance(torch.full((), sigma**2, device=A.device))
    return gaussian.denoising_covariance(sigma)


@lru_cache(maxsize=128)
def _level(
    A: Operator, noise: tuple[float, float], gaussian: Gaussian | None, sigma: float, leak: float
) -> LinearMap:
    """The preconditioner does not depend on y, so it is kept for later batches."""
    return coarse_space(A).preconditioner(_covariance(A, gaussian, sigma), *noise, leak)

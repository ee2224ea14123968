"""A guidance method of your own, in a package of your own.

pip install examples/plugin
svct prior-sample ct | svct project --views 6 | svct reconstruct --method projection
make table2 METHODS="projection moments"
"""

from torch import Tensor

from svct_tools import Denoiser, Measurement, Method, Option, Prior, Tuning

ITERATIONS = 8


def projection(prior: Prior, measurement: Measurement, weight: float) -> Denoiser:
    """Denoise, then move towards the sinogram by steepest descent."""
    A = measurement.A

    def guided(x: Tensor, sigma: float) -> Tensor:
        denoised = estimate = prior.denoise(x, sigma)
        for _ in range(ITERATIONS):
            # Minimise ‖y − Ax‖²/σ_y² + ‖x − D‖²/(weight σ²). Sums are per image, never per batch.
            stiffness = measurement.sigma_y**2 / (weight * sigma**2)
            down = A.T(measurement.residual(estimate)) - stiffness * (estimate - denoised)
            length = down.square().sum((1, 2), keepdim=True)
            curvature = A(down).square().sum((1, 2), keepdim=True) + stiffness * length
            estimate = estimate + length / curvature.clamp(min=1e-30) * down
        return estimate

    return guided


METHOD = Method(
    projection,
    "steepest descent towards the sinogram",
    options={"weight": Option(float, "How far to move.", default=1.0, least=1e-6)},
    tuning=Tuning("weight"),
)

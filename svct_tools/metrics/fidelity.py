"""How close a sample is to the truth (PSNR, SSIM) and to the measurements (NMC).

Nothing is clipped, and the data range is always 1.
"""

import torch
from scipy.special import chdtri
from torch import Tensor
from torch.nn.functional import avg_pool2d

SSIM_WINDOW = 7
# FBP from one view overshoots the truth some tens of times, and has not diverged.
DIVERGENCE_FACTOR = 100


def psnr(images: Tensor, truth: Tensor) -> Tensor:
    """−10 log₁₀ mean((x̂ − x)²), in dB: (..., H, W) → (...)."""
    return -10 * (images.double() - truth.double()).square().mean((-2, -1)).log10()


def ssim(images: Tensor, truth: Tensor) -> Tensor:
    """Structural similarity with scikit-image's defaults: (..., H, W) → (...).

    The mean, over all 7 x 7 windows inside the image, of

        (2 μx μy + 0.01²) (2 σxy + 0.03²) / ((μx² + μy² + 0.01²) (σx² + σy² + 0.03²))
    """

    def local_mean(values: Tensor) -> Tensor:
        planes = values.reshape(-1, 1, *values.shape[-2:])
        means = avg_pool2d(avg_pool2d(planes, (SSIM_WINDOW, 1), 1), (1, SSIM_WINDOW), 1)
        return means.reshape(*values.shape[:-2], *means.shape[-2:])

    x, y = images.double(), truth.double()
    mean_x, mean_y = local_mean(x), local_mean(y)
    product, squares = mean_x * mean_y, mean_x.square() + mean_y.square()
    bessel = SSIM_WINDOW**2 / (SSIM_WINDOW**2 - 1)
    covariance = bessel * (local_mean(x * y) - product)
    variances = bessel * (local_mean(x * x + y * y) - squares)
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * covariance + 0.03**2) / (variances + 0.03**2)
    return (luminance * structure).mean((-2, -1))


def nmc(projections: Tensor, sinograms: Tensor, sigma_y: float | Tensor) -> Tensor:
    """Normalised measurement consistency, mean((y − Hx̂)²/σ_y²): (..., views, detectors) → (...).

    σ_y is positive and broadcasts against the sinograms. Where it is inf the detector pixel is
    dead, and is left out of the mean.
    """
    sigma = torch.as_tensor(sigma_y, dtype=torch.float64, device=sinograms.device)
    squares = ((sinograms.double() - projections.double()) / sigma).square()
    live = sigma.isfinite().expand_as(squares)
    return squares.where(live, 0).sum((-2, -1)) / live.sum((-2, -1))


def nmc_range(measurements: int, false_alarm: float) -> tuple[float, float]:
    """Where a true posterior's NMC over M measurements lies, with probability 1 − false_alarm.

    A true posterior sample explains y as the truth does, so its NMC is χ²(M)/M. Averaging
    several samples of a sinogram only narrows that.
    """
    low, high = chdtri(measurements, [1 - false_alarm / 2, false_alarm / 2]) / measurements
    return float(low), float(high)


def diverged(
    samples: Tensor, scale: float = 1.0, truth: Tensor | None = None, sinogram: Tensor | None = None
) -> Tensor:
    """Which of an item's samples (K, H, W) are not finite, or reach 100 times what is expected.

    What is expected comes from the truth, or else the sinogram, or else the sample with the
    lowest peak. It is never below `scale`.
    """
    peaks = samples.abs().amax((-2, -1))
    if truth is not None:
        implied = truth.abs().max()
    elif sinogram is not None:
        implied = sinogram.nan_to_num().abs().max() / sinogram.shape[-1]
    else:
        implied = peaks.nan_to_num(torch.inf, torch.inf).min()
    return ~(peaks < DIVERGENCE_FACTOR * implied.clamp(min=scale))

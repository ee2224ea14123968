"""Fit Gaussians and their mixtures to images."""

import numpy as np
import torch
from torch import Tensor

from svct_tools.priors.dct import dct, radii
from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.mixture import MixturePrior
from svct_tools.priors.training_set import TrainingSet

COMPONENT_RANK = 16
DRAWS = 4096
MAX_VALUES = 2**26
SPECTRUM_FLOOR = 1e-7  # Keeps the covariance invertible for images with no fine detail.
OVERSAMPLING = 16  # Spare directions in the sketch, which sharpen the last of those kept.
POWER_ITERATIONS = 3
CLUSTERING_RANK = 32  # Images are clustered by their leading components alone.
K_MEANS_ITERATIONS = 30


def draw_coefficients(images: TrainingSet, generator: torch.Generator) -> Tensor:
    """The DCT of as many draws as a fit can use, (n, N²)."""
    count = min(DRAWS, 4 * len(images.members), MAX_VALUES // images.images.shape[-1] ** 2)
    any_image = np.full(16, np.inf)
    return torch.cat([dct(images.draw(any_image, generator)) for _ in range(-(-count // 16))])


def principal_factors(centred: Tensor, rank: int, generator: torch.Generator) -> Tensor:
    """F (rank, N²) with orthogonal rows, for which FᵀF is nearest the covariance of the rows."""
    # torch.svd_lowrank takes no generator: it would tie the fit to the global random state.
    sketch = torch.randn(len(centred), min(rank + OVERSAMPLING, len(centred)), generator=generator)
    for _ in range(POWER_ITERATIONS):
        sketch = torch.linalg.qr(centred @ (centred.T @ sketch)).Q
    reduced = sketch.T @ centred
    directions = torch.linalg.eigh((reduced @ reduced.T).double()).eigenvectors.float()
    factors = directions.flip(1)[:, :rank].T @ reduced / len(centred) ** 0.5
    return torch.nn.functional.pad(factors, (0, 0, 0, rank - len(factors)))


def unexplained(centred: Tensor, factors: Tensor) -> Tensor:
    """What is left of each row outside the span of the factors."""
    norms = factors.norm(dim=1, keepdim=True)
    basis = factors / norms.clamp(min=1e-3 * float(norms.max()) + 1e-12)
    return centred - (centred @ basis.T) @ basis


def fit_gaussian(images: TrainingSet, rank: int, generator: torch.Generator) -> Gaussian:
    """Principal components, and the spectrum of what they miss in patients they have not seen.

    The residual of the patients that gave the components is too small for anyone else, so it is
    measured across two halves of the patients.
    """
    coefficients = draw_coefficients(images, generator)
    if rank == 0:
        return _fit_stationary(coefficients)
    half = len(images.patients) // 2
    halves = images.split(half) if half else (images, images)
    first, second = (draw_coefficients(some, generator) for some in halves)
    spectrum = torch.full_like(first[0], SPECTRUM_FLOOR)
    for seen, unseen in ((first, second), (second, first)):
        factors = principal_factors(seen - seen.mean(0), rank, generator)
        spectrum += unexplained(unseen - seen.mean(0), factors).square().mean(0) / 2
    mean = coefficients.mean(0)
    factors = principal_factors(coefficients - mean, rank, generator)
    # Files hold the factors in float16, and a network must train on the values it will meet.
    return Gaussian(mean, factors.half().float(), spectrum)


def _fit_stationary(coefficients: Tensor) -> Gaussian:
    """A constant mean, and a spectrum that depends on the length of the frequency alone."""
    mean = torch.zeros_like(coefficients[0])
    mean[0] = coefficients[:, 0].mean()
    power = (coefficients - mean).square().mean(0).numpy()
    size = round(len(mean) ** 0.5)
    radius = radii(size).numpy() * 2 * size
    ring = np.unique(np.round(radius), return_inverse=True)[1]
    centres, means = (np.bincount(ring, values) / np.bincount(ring) for values in (radius, power))
    spectrum = np.exp(np.interp(radius, centres, np.log(means + SPECTRUM_FLOOR)))
    return Gaussian(mean, mean.new_zeros(0, len(mean)), mean.new_tensor(spectrum))


def fit_mixture(
    images: TrainingSet, gaussian: Gaussian, components: int, generator: torch.Generator
) -> MixturePrior:
    """Cluster the images by k-means, and give each cluster its own principal components."""
    coefficients = draw_coefficients(images, generator)
    leading = gaussian.factors[:CLUSTERING_RANK]
    basis = leading / leading.norm(dim=1, keepdim=True).clamp(min=1e-12)
    points = coefficients if gaussian.stationary else coefficients @ basis.T
    labels = _k_means(points, components, generator)
    clusters = [coefficients[labels == label] for label in labels.unique()]
    means = torch.stack([cluster.mean(0) for cluster in clusters])
    spectrum = torch.full_like(means[0], SPECTRUM_FLOOR)
    factors = []
    for cluster, mean in zip(clusters, means, strict=True):
        factors.append(principal_factors(cluster - mean, COMPONENT_RANK, generator))
        spectrum += unexplained(cluster - mean, factors[-1]).square().sum(0) / len(coefficients)
    weights = torch.tensor([len(cluster) / len(coefficients) for cluster in clusters])
    return MixturePrior(gaussian, weights, means, torch.stack(factors), spectrum)


def _k_means(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    # Draws repeat, so clusters fall empty. SciPy's kmeans2 keeps those, and its kmeans, which
    # drops them, has no limit on its iterations.
    centres = points[torch.randperm(len(points), generator=generator)[:count]]
    for _ in range(K_MEANS_ITERATIONS):
        labels = torch.cdist(points, centres).argmin(1)
        centres = torch.stack([points[labels == label].mean(0) for label in labels.unique()])
    return labels

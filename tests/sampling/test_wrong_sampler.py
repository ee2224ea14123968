"""A sampler that is right in every pixel and in its fit to the data, but has no correlations."""

import pytest
import torch

from svct_tools import Geometry, Projector
from svct_tools.metrics.scores import Measured, score_sinogram, summarise
from svct_tools.metrics.verdict import CONSISTENT, TOO_NARROW
from svct_tools.priors.dct import radii
from tests.dense import DenseGaussian, matrix_of

SIZE, VIEWS, SIGMA_Y, N, K = 32, 6, 0.1, 24, 2


@pytest.fixture(scope="module")
def records():
    """For a seed: the records of exact samples, and of those with white noise in H's null space."""
    spectrum = 4 / (1 + (80 * radii(SIZE)) ** 2) ** 1.5
    prior = DenseGaussian.from_parts(0 * spectrum, 0 * spectrum[None], spectrum)
    H = matrix_of(Projector(Geometry.even(SIZE, VIEWS)), SIZE)
    covariance = prior.given(H, 0 * H[:, 0], SIGMA_Y).covariance
    null = torch.eye(SIZE**2) - torch.linalg.pinv(H, rtol=1e-6) @ H
    roots = [torch.linalg.cholesky(matrix) for matrix in (prior.covariance, covariance)]
    # The white noise is scaled so that, once projected, it has the variance that it replaces.
    wanted = (null @ covariance @ null).diag()
    deviation = wanted.sqrt() * (wanted.sum() / (null.diag() @ wanted)).sqrt()

    def make(seed):
        generator = torch.Generator().manual_seed(seed)

        def normal(*shape):
            return torch.randn(N, *shape, generator=generator, dtype=torch.float64)

        truths = normal(SIZE**2) @ roots[0].T
        y = truths @ H.T + SIGMA_Y * normal(len(H))
        mean, fluctuation = y @ H @ covariance / SIGMA_Y**2, normal(K, SIZE**2) @ roots[1].T
        exact = mean[:, None] + fluctuation
        wrong = exact + (deviation * normal(K, SIZE**2) - fluctuation) @ null
        for samples in (exact, wrong):
            measured = (
                Measured(a[None], SIGMA_Y, b[:, None])
                for a, b in zip(y, samples @ H.T, strict=True)
            )
            images = samples.view(N, K, SIZE, SIZE), truths.view(N, SIZE, SIZE)
            yield summarise(list(map(score_sinogram, *images, measured)))

    return make


@pytest.mark.parametrize("seed", range(5))
def test_it_is_too_narrow_in_blocks_alone(records, seed):
    exact, wrong = records(seed)
    assert exact["verdict"] == CONSISTENT
    assert (wrong["verdict"], wrong["verdict_scale"][:3]) == (TOO_NARROW, "4x4")
    assert wrong["spread_skill"] == pytest.approx(1, abs=0.05)
    assert wrong["nmc"] == pytest.approx(exact["nmc"])

import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm
from torch.nn.functional import normalize

from svct_tools.metrics import distances
from svct_tools.metrics.distances import cmmd, frechet_distance, kernel_distance
from svct_tools.metrics.estimate import error_parts


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def features(n, d):
    """Like a network's: a few directions hold most of the variance."""
    return torch.randn(n, d) * 3 * torch.arange(1, d + 1) ** -0.6


def paired(n, d, correlation=0.8, shift=0.0):
    truth = features(n, d)
    return correlation * truth + (1 - correlation**2) ** 0.5 * features(n, d) + shift, truth


def test_frechet_equals_the_textbook_formula(monkeypatch):
    monkeypatch.setattr(distances, "BLOCK", 16)
    a, b = (torch.randn(50, 6) @ torch.randn(6, 6) + 1).numpy(), features(50, 6).numpy()
    first, second = np.cov(a.T), np.cov(b.T)
    expected = np.sum((a.mean(0) - b.mean(0)) ** 2)
    expected += np.trace(first + second - 2 * sqrtm(first @ second).real)
    assert frechet_distance(torch.tensor(a), torch.tensor(b)).value == pytest.approx(expected)


def test_frechet_with_fewer_images_than_features_equals_a_closed_form():
    b = features(12, 2048).double()
    stretched = 3 * (b - b.mean(0)) + b.mean(0) + 0.5
    result = frechet_distance(stretched, b)
    assert result.value == pytest.approx(2048 * 0.25 + 4 * b.var(0).sum().item())
    assert result.se > 0 and result.reference > 0


@pytest.mark.parametrize("shape", [(10, 64), (40, 5)])
@pytest.mark.parametrize("distance", [frechet_distance, kernel_distance, cmmd])
def test_a_set_is_at_distance_zero_from_itself(distance, shape):
    a = features(*shape)
    assert distance(a, a).value == pytest.approx(0, abs=1e-10)


def test_kid_equals_a_direct_sum_and_with_pairs_equals_clean_fids(monkeypatch):
    from cleanfid.fid import kernel_distance as clean_fid_kid

    monkeypatch.setattr(distances, "BLOCK", 8)
    a, b = (x.double() for x in paired(21, 10, shift=0.3))

    def k(x, y):
        return (x.dot(y).item() / 10 + 1) ** 3

    others = [(i, j) for i in range(21) for j in range(21) if i != j]
    direct = np.mean([k(a[i], a[j]) + k(b[i], b[j]) - 2 * k(a[i], b[j]) for i, j in others])
    result = kernel_distance(a, b)
    assert result.value == pytest.approx(direct)
    assert result.with_pairs == pytest.approx(clean_fid_kid(a.numpy(), b.numpy(), num_subsets=1))


def test_cmmd_equals_a_direct_sum():
    a, b = (normalize(x.double()) for x in paired(15, 10, shift=0.3))

    def mean_kernel(x, y):
        return ((x[:, None] - y).square().sum(-1) / -200).exp().mean().item()

    expected = 1000 * (mean_kernel(a, a) + mean_kernel(b, b) - 2 * mean_kernel(a, b))
    assert cmmd(a, b).value == pytest.approx(expected)


def test_kernel_sums_are_in_float64_blocks_that_do_not_change_the_result(monkeypatch):
    a, b = paired(50, 4, shift=0.3)
    whole = cmmd(a, b)
    seen, cdist = [], torch.cdist

    def watched(x, y):
        seen.extend([(len(x), x.dtype), (len(y), y.dtype)])
        return cdist(x, y)

    monkeypatch.setattr(distances, "BLOCK", 16)
    monkeypatch.setattr(torch, "cdist", watched)
    assert cmmd(a, b)[:3] == pytest.approx(whole[:3])
    torch.testing.assert_close(cmmd(a, b).influence, whole.influence)
    assert set(seen) == {(16, torch.float64), (2, torch.float64)}


def test_pairing_does_not_bias_the_kernel_distance_but_biases_the_usual_estimate():
    results = [kernel_distance(*paired(16, 32)) for _ in range(200)]
    results = torch.tensor([(result.value, result.with_pairs) for result in results])
    z = results.mean(0) / (results.std(0) / 200**0.5)
    assert abs(z[0]) < 3 and z[1] < -10


@pytest.mark.parametrize("shift", [0, 0.4])
@pytest.mark.parametrize("distance", [frechet_distance, kernel_distance, cmmd])
def test_standard_errors_of_paired_sets_are_never_too_small(distance, shift, monkeypatch):
    monkeypatch.setattr(distances, "_frechet_reference", lambda truth: None)
    results = torch.tensor([distance(*paired(24, 32, shift=shift))[:2] for _ in range(150)])
    # The spread of 150 values is known to 6%. Where noise dominates, the errors are cautious.
    ratio = results[:, 1].square().mean().sqrt() / results[:, 0].std()
    assert 0.82 < ratio < 1.6


@pytest.mark.parametrize("shape", [(16, 128), (160, 6)])
@pytest.mark.parametrize("distance", [frechet_distance, cmmd])
def test_the_reference_from_one_set_is_what_two_draws_give(distance, shape):
    results = [distance(features(*shape), features(*shape)) for _ in range(24)]
    values, references = torch.tensor([(r.value, r.reference) for r in results]).T
    error = (values - references).std() / 24**0.5
    assert abs(values.mean() - references.mean()) < 3 * error + 0.03 * values.mean()


@pytest.mark.parametrize("distance", [frechet_distance, kernel_distance, cmmd])
def test_error_parts_give_the_spread_of_a_paired_difference(distance):
    n, differences, errors = 200, [], []
    for _ in range(30):
        samples, truth = paired(n, 3, shift=1.0)
        a, b = distance(samples, truth), distance(1.1 * samples + features(n, 3) / 5, truth)
        parts = [error_parts(each.influence, range(n), [0] * n) for each in (a, b)]
        differences.append(a.value - b.value)
        errors.append(np.linalg.norm(np.subtract(*parts)))
    # The standard deviation of 30 values is itself uncertain by 13%.
    assert len(parts[0]) == 128 and np.mean(errors) == pytest.approx(np.std(differences), rel=0.4)

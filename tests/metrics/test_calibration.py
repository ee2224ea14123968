import pytest
import torch

from svct_tools.metrics.calibration import calibrate, crps, member_statistics
from svct_tools.metrics.scores import Measured, score_sinogram, summarise
from svct_tools.metrics.verdict import CONSISTENT, MISSHAPEN, NOT_FITTING, TOO_NARROW, TOO_WIDE

SIZE, SIGMA_Y = 4, 0.05


class Problem:
    """Smooth Gaussian images seen through their column sums, and the closed-form posterior."""

    def __init__(self, n, k, seed=0):
        torch.manual_seed(seed)
        grid = torch.cartesian_prod(torch.arange(SIZE), torch.arange(SIZE)).double()
        prior = 0.04 * (-torch.cdist(grid, grid) / 4).exp()
        self.h = torch.eye(SIZE).double().repeat(1, SIZE)
        data = self.h @ prior @ self.h.T + SIGMA_Y**2 * torch.eye(SIZE)
        gain = prior @ self.h.T @ data.inverse()

        def draw(covariance, count):
            return torch.randn(n, count, SIZE**2).double() @ torch.linalg.cholesky(covariance).T

        self.truth, self.from_prior = draw(prior, 1), draw(prior, k)
        self.y = self.truth @ self.h.T + SIGMA_Y * torch.randn(n, 1, SIZE)
        self.mean = (self.y @ gain.T).expand(-1, k, -1)
        self.exact = self.mean + draw(prior - gain @ self.h @ prior, k)

    def score(self, samples):
        scores = []
        for own, truth, y in zip(samples, self.truth, self.y, strict=True):
            measured = Measured(y, SIGMA_Y, (own @ self.h.T)[:, None])
            images = own.reshape(-1, SIZE, SIZE)
            scores.append(score_sinogram(images, truth.reshape(SIZE, SIZE), measured))
        return summarise(scores)


@pytest.mark.parametrize("k", [2, 4, 19])
def test_the_exact_sampler_passes_with_every_figure_at_its_nominal_value(k):
    problem = Problem(200, k)
    record = problem.score(problem.exact)
    assert (record["verdict"], record["failed"]) == (CONSISTENT, [])
    assert abs(record["spread_skill"] - 1) < 3 * record["spread_skill_se"] < 0.15
    for key, nominal in {"nmc": 1, "coverage_50": 0.5, "coverage_90": 0.9}.items():
        assert sum(record[f"{key}_range"]) / 2 == pytest.approx(nominal, abs=0.005)
    assert sum(record["rank_histogram"]) == pytest.approx(1)


CHEATS = {
    "returning the truth": (lambda p: p.truth.expand_as(p.exact), TOO_NARROW),
    "the truth with a little noise": (lambda p: p.truth + 1e-3 * p.from_prior, TOO_WIDE),
    "repeating one sample": (lambda p: p.exact[:, :1].expand_as(p.exact), TOO_NARROW),
    "returning the posterior mean": (lambda p: p.mean, TOO_NARROW),
    "ignoring the sinogram": (lambda p: p.from_prior, NOT_FITTING),
    "doubling the spread": (lambda p: 2 * p.exact - p.mean, TOO_WIDE),
    "halving the spread": (lambda p: (p.exact + p.mean) / 2, TOO_NARROW),
}


@pytest.mark.parametrize("k", [2, 8])
@pytest.mark.parametrize("cheat", CHEATS)
def test_cheats_fail(cheat, k):
    problem = Problem(48, k)
    sampler, verdict = CHEATS[cheat]
    assert problem.score(sampler(problem))["verdict"] == verdict


def test_each_calibration_check_catches_a_narrow_sampler():
    problem = Problem(200, 8)
    failed = problem.score((problem.exact + problem.mean) / 2)["failed"]
    assert set(failed) >= {"spread_skill", "coverage_50", "coverage_90", "rank_histogram", "tarp"}


def test_a_true_posterior_passes_everything_together_95_percent_of_the_time():
    trials = 200
    problems = (Problem(8, 3, seed) for seed in range(trials))
    failures = sum(p.score(p.exact)["verdict"] != CONSISTENT for p in problems)
    # 4 to 5% should fail: 9 ± 3. Ranges that are too wide would fail none.
    assert 2 <= failures <= 17


def test_figures_equal_direct_computation():
    torch.manual_seed(0)
    truth, samples = torch.randn(5, 6, 6).double(), torch.randn(5, 3, 6, 6).double()
    result = calibrate(torch.stack(list(map(member_statistics, samples, truth))), 0.04)
    ratio = (1 + 1 / 3) * samples.var(1).mean() / (samples.mean(1) - truth).square().mean()
    ranks = (samples < truth[:, None]).sum(1).flatten()
    assert result.checks["spread_skill"].value == pytest.approx(ratio.sqrt().item())
    blocks, true_blocks = samples[..., :4, :4].mean((2, 3)), truth[:, :4, :4].mean((1, 2))
    ratio = (1 + 1 / 3) * blocks.var(1).mean() / (blocks.mean(1) - true_blocks).square().mean()
    assert "spread_skill_16" not in result.checks
    assert result.checks["spread_skill_4"].value == pytest.approx(ratio.sqrt().item())
    assert [c.value for c in result.rank_histogram] == pytest.approx(ranks.bincount() / 180)
    # The range of three samples is exactly a 50% interval.
    assert result.checks["coverage_50"].value == pytest.approx(
        ((ranks > 0) & (ranks < 3)).sum() / 180
    )


def test_pixels_where_all_agree_favour_no_rank():
    statistics = member_statistics(torch.zeros(3, 4, 4), torch.zeros(4, 4))
    assert statistics[0, 6:12].tolist() == pytest.approx([0.5, 0.9, 0.25, 0.25, 0.25, 0.25])


def test_one_sinogram_is_too_few_to_be_called_consistent():
    problem = Problem(1, 4)
    record = problem.score(problem.exact)
    assert record["verdict"] is None and "too few" in record["unavailable"]["verdict"]


@pytest.mark.parametrize("k", [2, 7])
def test_crps_is_that_of_a_normal_distribution_at_any_k_and_is_proper(k):
    truth, *samples = torch.randn(k + 1, 200, 200, generator=torch.Generator().manual_seed(0))
    narrow, right, wide = (float(crps(s * torch.stack(samples), truth)) for s in (0.7, 1, 1.4))
    assert right == pytest.approx(torch.pi**-0.5, abs=0.01)
    assert right < min(narrow, wide)


def test_a_fault_with_no_direction_is_given_none():
    generator = torch.Generator().manual_seed(0)
    truths = torch.randn(48, 8, 8, generator=generator)
    signs = torch.randn(48, 8, 8, 8, generator=generator).sign()
    record = summarise([score_sinogram(*pair, None) for pair in zip(signs, truths, strict=True)])
    assert (record["verdict"], record["verdict_scale"]) == (MISSHAPEN, None)

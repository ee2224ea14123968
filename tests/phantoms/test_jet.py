import numpy as np
import pytest
import zarr
from scipy.stats import kurtosis

from svct_tools.phantoms.drift import Drift, drifting_noise
from svct_tools.phantoms.jet import jet_section, jet_slice

SIZE = 64
RADIUS = np.hypot(*np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2) * 2 / SIZE


def sections(distance):
    return np.stack([jet_section(np.random.default_rng(i), SIZE, distance) for i in range(24)])


def test_at_the_nozzle_a_smooth_core_stands_in_still_air():
    near = sections(0)
    core = near[:, RADIUS < 0.2]
    assert core.min() > 0.8 and core.std(1).max() < 0.01
    assert near[:, RADIUS > 0.55].max() < 0.01


def test_the_shear_layer_grows_more_varied_downstream():
    near, middle = (sections(distance).var(0).sum() for distance in (0, 0.5))
    assert middle > 2 * near


def test_a_ring_spreads_at_the_wall():
    free, wall = (sections(d)[:, np.abs(RADIUS - 0.67) < 0.05].mean() for d in (0.5, 1))
    assert free < 0.05 < 0.25 < wall


def test_the_fields_are_far_from_gaussian():
    steps = np.diff(sections(0.5), axis=2)[:, RADIUS[:, 1:] < 0.5]
    assert kurtosis(steps, axis=None) > 1


def test_a_volume_runs_from_nozzle_to_wall_without_a_jump(svct):
    jet = zarr.open_array(svct("phantoms", "jet", "--volume", "-n", 48, "--size", SIZE).path)[:]
    assert jet[0, RADIUS < 0.2].min() > 0.8 and jet[0, RADIUS > 0.55].max() < 0.01
    assert jet[-1, np.abs(RADIUS - 0.67) < 0.05].mean() > 0.15
    steps, unrelated = (np.diff(x, axis=0).std((1, 2)) for x in (jet, sections(0.5)))
    assert steps.max() < unrelated.mean() / 2
    assert "are flat" in svct("phantoms", "discs", "--volume", fails=True).stderr


def test_a_slice_of_a_volume_is_like_a_lone_section():
    slices = np.stack([jet_slice(seed, SIZE, 7, 15) for seed in range(24)])
    for figure in (lambda x: x.sum((1, 2)), lambda x: np.diff(x).std((1, 2))):
        ours, lone = figure(slices), figure(sections(0.5))
        assert abs(ours.mean() - lone.mean()) < 3 * np.sqrt((ours.var() + lone.var()) / 24)


def test_drifting_numbers_have_the_stated_distributions():
    here, there = (Drift(np.random.default_rng(0), at, 0.3).normal(size=10_000) for at in (0, 0.3))
    near = np.exp(-0.5)
    np.testing.assert_allclose(np.cov(here, there), [[1, near], [near, 1]], atol=0.05)
    noise = drifting_noise(np.random.default_rng(0), 100, 3.5, 5)
    assert noise.var() == pytest.approx(1, abs=0.05)
    assert abs(np.mean(noise[1:] * noise[:-1])) < 0.035

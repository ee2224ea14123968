"""The anisotropy of random fields whose spectrum is known."""

import numpy as np
import pytest

from svct_tools.sampling.anisotropy import find_anisotropy, find_constant_fraction

VIEWS, DETECTORS = 16, 96
FREQUENCIES = 2 * np.pi * np.fft.rfftfreq(DETECTORS)[1:]


def stack(positions, anisotropy, noise=0.0, seed=0):
    """Rows with a falling spectrum, correlated at each frequency by a Cholesky factor."""
    rng = np.random.default_rng(seed)
    u = FREQUENCIES[:, None, None] * np.abs(np.subtract.outer(positions, positions)) / anisotropy
    roots = np.linalg.cholesky((1 + u) * np.exp(-u) + 1e-12 * np.eye(len(positions)))
    white = rng.normal(size=(len(FREQUENCIES), len(positions), VIEWS, 2)) @ [1, 1j]
    spectra = (roots @ white).transpose(1, 2, 0) / FREQUENCIES
    clean = np.fft.irfft(np.pad(spectra, ((0, 0), (0, 0), (1, 0))), norm="ortho")
    return clean + noise * rng.normal(size=clean.shape)


def found(sinograms, positions=None, noise=0.0):
    positions = np.arange(len(sinograms)) if positions is None else np.array(positions)
    return find_anisotropy(sinograms.__getitem__, positions, noise)


@pytest.mark.parametrize("anisotropy", [1, 3, 8])
@pytest.mark.parametrize("positions", [range(12), [0, 1], [9, 0, 1, 3, 4, 7, 12, 14]])
def test_the_anisotropy_is_recovered(anisotropy, positions):
    assert found(stack(positions, anisotropy), positions) == pytest.approx(anisotropy, rel=0.15)


@pytest.mark.parametrize("share", [0, 0.4])
def test_what_runs_through_every_slice_is_found(share):
    sinograms = (1 - share) ** 0.5 * stack(range(24), 1) + share**0.5 * stack([0], 1, seed=1)
    constant = find_constant_fraction(sinograms.__getitem__, np.arange(24), 0.0, found(sinograms))
    assert constant == pytest.approx(share, abs=0.08)


def test_noise_is_allowed_for():
    noisy = stack(range(12), 2, noise=0.7)
    assert found(noisy, noise=0.7) == pytest.approx(2, rel=0.15)
    assert found(noisy) < 1.2


@pytest.mark.parametrize("count", [2, 5, 12])
def test_unrelated_sinograms_have_none(count):
    assert found(stack(range(count), 1e-3)) is None


def test_what_all_sinograms_share_does_not_make_them_a_volume():
    common = 1.5 * stack([0], 1, seed=1)
    assert found(common + stack(range(12), 1e-3)) is None
    assert found(common + stack(range(12), 2)) is not None


def test_a_cylinder_is_a_volume_and_air_is_not():
    air = np.random.default_rng(0).normal(0, 0.1, (8, VIEWS, DETECTORS))
    assert found(stack([0], 1) + air, noise=0.1) > 30
    assert found(air, noise=0.1) is None
    assert found(0 * air) is None
    assert found(air, [3] * 8) is None


def test_a_tall_stack_is_not_read_whole():
    sinogram, rows = stack([0], 1)[0], []
    find_anisotropy(lambda row: rows.append(row) or sinogram, np.arange(10_000), 0.0)
    assert len(rows) < 200

"""The axis, the noise and the scale, against the values that were simulated."""

import numpy as np
import pytest
from scipy import ndimage


@pytest.mark.parametrize(("views", "turns"), [(3, 0.5), (7, 0.5), (60, 0.5), (2, 1), (7, 1)])
@pytest.mark.parametrize("center", [55.25, 64.5, 72.0])
def test_an_axis_off_the_middle(simulate, scan_of, turn, views, turns, center):
    angles = turn(views, turns)
    assert scan_of(simulate(angles, center=center), angles).center == pytest.approx(center, abs=0.2)


@pytest.mark.parametrize("detectors", [127, 128])
def test_a_centred_axis_stays_in_the_middle(simulate, scan_of, turn, detectors):
    assert scan_of(simulate(turn(6), detectors=detectors), turn(6)).center == (detectors - 1) / 2


@pytest.mark.parametrize(("views", "turns"), [(8, 1), (91, 1), (180, 0.5)])
def test_the_axis_of_a_truncated_object(simulate, scan_of, turn, views, turns):
    angles = turn(views, turns)
    scan = scan_of(simulate(angles, center=70.3, zoom=2.2), angles)
    assert scan.center == pytest.approx(70.3, abs=0.4)


def test_few_truncated_views_admit_their_doubt(simulate, scan_of, turn):
    scan = scan_of(simulate(turn(6), zoom=2.2), turn(6))
    assert scan.center == 63.5
    assert any("--center" in warning for warning in scan.warnings)


@pytest.mark.parametrize("noise", [0.003, 0.02, 0.1])
@pytest.mark.parametrize("views", [6, 60])
def test_white_noise(simulate, scan_of, turn, noise, views):
    sigma = scan_of(simulate(turn(views), noise=noise), turn(views)).read(0)[1]
    np.testing.assert_allclose(sigma, noise, rtol=0.2)


@pytest.mark.parametrize("zoom", [0.2, 1])
def test_sharp_edges_are_not_noise(simulate, scan_of, turn, zoom):
    y = simulate(turn(18), noise=0, zoom=zoom)
    assert 0 < scan_of(y, turn(18)).read(0)[1].max() < 0.005 * y.max()


def test_noise_in_counts_follows_poisson(simulate, scan_of, turn):
    flats = 1e4 * (1 - 0.5 * np.linspace(-1, 1, 256) ** 2)
    mean = flats * np.exp(-simulate(turn(30), detectors=256, zoom=2, noise=0))
    scan = scan_of(np.random.default_rng(0).poisson(mean), turn(30), flats)
    np.testing.assert_allclose(scan.read(0)[1], mean**-0.5, rtol=0.25)


@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize("views", [14, 60])
def test_correlated_noise_counts_in_full(simulate, scan_of, turn, width, views):
    noise = ndimage.gaussian_filter1d(np.random.default_rng(0).normal(size=(views, 128)), width)
    y = simulate(turn(views), noise=0) + 0.02 * noise / noise.std()
    assert 0.7 < scan_of(y, turn(views)).sigma_y / 0.02 < 1.5


def test_wrong_angles_are_noticed(simulate, scan_of, turn):
    scan = scan_of(simulate(turn(30, 1)), turn(30))
    assert scan.warned("over about 360° (--angles)")


@pytest.mark.parametrize("views", [3, 7, 60])
@pytest.mark.parametrize(
    "ellipses",
    [
        [(0.02, 0, 0, 200, 120)],
        [(0.02, 150, -60, 12, 9)],
        [(0.02, 100, 20, 25, 25), (0.02, -80, 90, 30, 20), (0.02, -10, -120, 22, 28)],
    ],
)
def test_the_scale_puts_a_solid_in_the_upper_half(simulate, scan_of, turn, views, ellipses):
    scan = scan_of(simulate(turn(views), ellipses, detectors=512), turn(views))
    assert 0.5 < 0.02 / scan.scale < 0.85

"""Faults are mended, and real structure that looks like a fault is not."""

import numpy as np
import pytest

ROUND = {
    "disc": [(0.02, 0, 0, 40, 40)],
    "thin tube": [(0.1, 0, 0, 40, 40), (-0.1, 0, 0, 38.5, 38.5)],
    "tube in a disc": [(0.02, 0, 0, 50, 50), (0.1, 0, 0, 20, 20), (-0.1, 0, 0, 18, 18)],
    "wire": [(1, 0, 0, 0.8, 0.8)],
}


def test_dead_hot_and_missing_readings_are_left_out(simulate, scan_of, turn):
    y = simulate(turn(19))
    counts = 1e4 * np.exp(-y)
    counts[:, [0, 30]], counts[:, 50:55], counts[:, 127] = 0, 7000, 65535
    counts[:, 80] *= 6
    counts[3, 70], counts[4, 71], counts[5, 72] = np.nan, -2, np.inf
    scan = scan_of(counts, turn(19))
    dead = np.zeros(y.shape, bool)
    dead[:, [0, 30, *range(50, 55), 80, 127]] = dead[[3, 4, 5], [70, 71, 72]] = True
    sinogram, sigma = scan.read(0)
    np.testing.assert_array_equal(np.isinf(sigma), dead)
    assert np.sqrt(np.mean((sinogram - y)[dead] ** 2)) < 0.04
    assert scan.found["dead"] == list(np.flatnonzero(dead[0]))
    assert (scan.center, scan.sigma_y) == pytest.approx((63.5, 0.01), abs=0.002)


def test_a_lost_view_misleads_no_estimate(simulate, scan_of, turn):
    y = simulate(turn(12), center=70)
    y[0] = np.nan
    scan = scan_of(y, turn(12))
    sinogram, sigma = scan.read(0)
    assert np.isfinite(sinogram).all() and np.isinf(sigma[0]).all() and np.isfinite(sigma[1:]).all()
    assert (scan.center, scan.sigma_y) == pytest.approx((70, 0.01), rel=0.002, abs=0.002)


@pytest.mark.parametrize("views", [7, 19, 180])
def test_strong_stripes_are_removed(simulate, scan_of, turn, views):
    y = simulate(turn(views))
    stripes = np.zeros(128)
    stripes[[8, 58, 75, 76]] = 0.15, -0.15, 0.2, 0.2
    assert np.abs(scan_of(y + stripes, turn(views)).read(0)[0] - y).max() < 0.03
    kept = scan_of(y + stripes, turn(views), keep_stripes=True).read(0)[0]
    np.testing.assert_allclose(kept, y + stripes, atol=1e-6)


@pytest.mark.parametrize("views", [19, 180])
def test_faint_stripes_on_every_detector_are_reduced(simulate, scan_of, turn, views):
    y = simulate(turn(views), detectors=256, zoom=2)
    stripes = 0.02 * np.random.default_rng(1).normal(size=256)
    left = (scan_of(y + stripes, turn(views)).read(0)[0] - y).mean(axis=0)
    # Rings are as strong as the stripes' slope.
    assert np.diff(left).std() < 0.5 * np.diff(stripes).std()


@pytest.mark.parametrize("name", ROUND)
@pytest.mark.parametrize(("views", "noise"), [(7, 0.01), (19, 0), (90, 0.01)])
def test_a_centred_round_object_is_untouched(simulate, scan_of, turn, name, views, noise):
    y = simulate(turn(views), ROUND[name], noise=noise)
    sinogram, sigma = scan_of(y, turn(views)).read(0)
    np.testing.assert_array_equal(sinogram, y.astype(np.float32))
    assert np.isfinite(sigma).all()


@pytest.mark.parametrize("offset", [0.3, -0.02, np.linspace(0, 0.2, 19)[:, None]])
def test_an_offset_in_air_is_removed(simulate, scan_of, turn, offset):
    y = simulate(turn(19))
    scan = scan_of(y + offset, turn(19))
    assert np.sqrt(np.mean((scan.read(0)[0] - y) ** 2)) < 0.004
    assert not scan.warnings


def test_a_wide_object_is_no_offset(simulate, scan_of, turn):
    y = simulate(turn(19), zoom=2.5)
    scan = scan_of(y, turn(19))
    np.testing.assert_array_equal(scan.read(0)[0], y.astype(np.float32))
    assert any("wider than the detector" in warning for warning in scan.warnings)


def test_a_wide_object_without_flats_is_warned_of(simulate, scan_of, turn):
    counts = 1e4 * np.exp(-simulate(turn(19), [(0.01, 0, 0, 80, 80)]))
    assert any("wider than the detector" in w for w in scan_of(counts, turn(19)).warnings)


def test_a_negative_object_is_found(simulate, scan_of, turn):
    scan = scan_of(-simulate(turn(19), center=60), turn(19))
    assert (scan.found["values"], round(scan.center)) == ("integrals", 60)
    assert scan.scale < 0 and not scan.warnings


def test_a_wire_on_an_axis_off_the_middle_is_kept(simulate, scan_of, turn):
    y = simulate(turn(30), [(0.01, 5, 5, 35, 30), (0.3, 0, 0, 1, 1)], center=70)
    np.testing.assert_array_equal(scan_of(y, turn(30)).read(0)[0], y.astype(np.float32))


@pytest.mark.parametrize("sign", [1, -1])
def test_air_is_found_where_the_object_nears_the_ends(simulate, scan_of, turn, sign):
    y = sign * simulate(turn(18), [(0.05, -14, 0, 6, 6), (0.05, 13, 0, 6, 6)], detectors=44)
    scan = scan_of(y - 0.4 * sign, turn(18), values="integrals")
    assert scan.found["background"] == pytest.approx(-0.4 * sign, abs=0.01) and not scan.warnings


def test_the_offset_and_a_crop_can_be_stated(simulate, scan_of, turn):
    y = simulate(turn(12), center=66)
    framed = np.pad(y + 0.25, ((0, 0), (9, 4)), constant_values=7)
    scan = scan_of(framed, turn(12), detector=(9, -4), air=0.2, dead=[3, 40])
    assert scan.found["center"] == pytest.approx(75, abs=0.3) and scan.found["dead"] == [40]
    np.testing.assert_allclose(np.delete(scan.read(0)[0] - y, 31, axis=1), 0.05, atol=1e-6)


@pytest.mark.parametrize("slits", [False, True])
def test_a_beam_that_is_dimmer_at_the_ends_is_no_object(simulate, scan_of, turn, slits):
    y, across = simulate(turn(40), [(0.05, 9, -6, 12, 7)], noise=0), np.linspace(-1, 1, 128)
    beam = 3e4 * (np.where(abs(across) > 0.9, 0.2, 1) if slits else 1 - 0.3 * across**2)
    scan = scan_of(np.random.default_rng(0).poisson(beam * np.exp(-y)), turn(40))
    assert np.sqrt(np.mean((scan.read(0)[0] - y) ** 2)) < 0.02 and not scan.warnings


def test_a_blank_scan_is_divided_ray_by_ray(simulate, scan_of, turn):
    rng, y = np.random.default_rng(0), simulate(turn(20), noise=0)
    for beam, error in ((rng.uniform(8e4, 12e4, y.shape), 0.0055), (np.full(y.shape, 1e5), 0.0048)):
        scan = scan_of(rng.poisson(beam * np.exp(-y)), turn(20), rng.poisson(beam))
        assert (scan.read(0)[0] - y).std() < error

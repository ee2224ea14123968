"""Measurements and whole views that say nothing of the object."""

import numpy as np
import pytest

from svct_tools import SvctError
from tests.ellipses import noisy, sinogram, turn

ANGLES = turn(30, 180)
CLEAN = sinogram(ANGLES, 64, 24)


def counted(integrals, beam, dark=0):
    return np.random.default_rng(0).poisson(beam * np.exp(-integrals)) + float(dark)


def test_saturated_runs_are_found_in_a_bright_beam(scan_of):
    counts, struck = counted(CLEAN, 5e4), np.zeros(CLEAN.shape, bool)
    struck[3, :2] = struck[11, 8:11] = struck[20, 30:34] = True
    scan = scan_of(np.where(struck, 65535, counts), ANGLES, np.full(64, 5e4))
    np.testing.assert_array_equal(np.isinf(scan.read(0)[1]), struck)
    assert not scan.warnings


def test_air_at_the_ceiling_is_kept(scan_of):
    scan = scan_of(counted(CLEAN, 7e4).clip(max=65535), ANGLES)
    assert np.isfinite(scan.read(0)[1]).all()


def test_zingers_in_flats_and_darks_leave_no_stripe(scan_of):
    flats, darks = (counted(np.zeros((5, 64)), beam, 500) for beam in (2e4, 1))
    flats[1, 20] = darks[2, 40] = 65535
    scan = scan_of(counted(CLEAN, 2e4, 500), ANGLES, flats, darks, keep_stripes=True)
    assert np.abs((scan.read(0)[0] - CLEAN).mean(0)).max() < 0.02


def test_views_without_the_object_are_left_out(scan_of):
    y = noisy(np.where(np.isin(np.arange(30), [4, 17])[:, None], 0, CLEAN))
    scan = scan_of(y, ANGLES, axes="vd")
    assert np.flatnonzero(np.isinf(scan.read(0)[1]).all(1)).tolist() == [4, 17]
    assert scan.sigma_y < 0.008 and not scan.warnings


def test_a_small_object_may_leave_the_detector(scan_of):
    angles = turn(8, 180)
    y = noisy(sinogram(angles, 64, 3, ellipses=[(1, 9, 9, 1, 1)]))
    assert np.isfinite(scan_of(y, angles, axes="vd").read(0)[1]).all()


def test_hardening_is_not_fitted_to_a_negative_object(scan_of):
    with pytest.raises(SvctError, match="negative"):
        scan_of(noisy(-CLEAN), ANGLES, hardening="auto")


def test_zero_counts_behind_metal_are_dark_and_not_dead(scan_of):
    pin = sinogram(ANGLES, 64, 24, ellipses=[(1, 0.4, 0.3, 0.12, 0.12)]) > 0.05
    counts = counted(CLEAN + 30 * pin, 3000)
    counts[:, 6] = 0
    scan = scan_of(counts, ANGLES, np.full(64, 3000))
    y, sigma = scan.read(0)
    assert (y[pin] > 6).all() and (sigma[pin] >= 1).all() and scan.found["dead"] == [6]
    assert scan.warned("counted nothing")


def test_a_masked_part_of_a_view_is_not_blamed_on_the_geometry(scan_of):
    angles = turn(7, 180)
    y = noisy(sinogram(angles, 64, 24))
    y[4, 5:25] = np.nan
    scan = scan_of(y, angles)
    assert not scan.warnings and scan.center == 31.5 and scan.sigma_y < 0.01

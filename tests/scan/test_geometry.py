"""Views that contradict each other: what the data settles is corrected, and the rest is named."""

import numpy as np
import pytest
import torch

from svct_tools import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.projector import Projector
from svct_tools.physics.rebin import slice_sinograms
from tests.ellipses import image, noisy, sinogram, turn


def level_rows(scan):
    """The sinograms of the slices, as the geometry that was found makes them."""
    rows, taken = np.stack([scan.read(i)[0] for i in range(scan.count)]), scan.scan.acquisition
    return slice_sinograms(taken.geometry, taken.cone, rows)


@pytest.mark.parametrize(("degrees", "sense"), [(360, 1), (215, -1)])
def test_a_fan_has_its_axis_sense_and_noise_found(scan_of, degrees, sense):
    angles = turn(40, degrees)
    scan = scan_of(noisy(sinogram(sense * angles, 96, 36, 50.2, 170)), angles, source_to_axis=170)
    np.testing.assert_allclose(scan.angles, sense * angles)
    assert scan.center == pytest.approx(50.2, abs=0.1)
    assert 0.004 < scan.sigma_y < 0.008 and not scan.warnings


def test_distances_are_in_mm_with_a_pixel_size(scan_of):
    angles = turn(12, 360)
    lengths = {"pixel_size": 0.4, "source_to_axis": 20, "source_to_detector": 80, "bin": 2}
    scan = scan_of(noisy(sinogram(angles, 96, 36, source=200)), angles, **lengths)
    assert (scan.geometry.source, scan.scan.spacing) == pytest.approx((100, 0.2))
    with pytest.raises(SvctError, match="measured from the source"):
        scan_of(np.eye(12), angles, axes="vd", source_to_axis=80, source_to_detector=20)


@pytest.mark.parametrize(("views", "sense"), [(36, 1), (10, -1)])
def test_a_fan_that_is_not_stated_is_found(scan_of, views, sense):
    angles = turn(views, 360)
    scan = scan_of(noisy(sinogram(sense * angles, 96, 36, source=150)), angles)
    assert scan.geometry.source == pytest.approx(150, rel=0.05) and not scan.warnings
    np.testing.assert_allclose(scan.angles, sense * angles)


@pytest.mark.parametrize(
    ("stated", "named"),
    [
        ({"source_to_axis": np.inf}, "--source-to-axis"),
        ({"source_to_axis": 600}, "--source-to-axis"),
        ({"source_to_axis": 150, "sense": "reverse"}, "--sense"),
        ({"source_to_axis": 150, "center": 44}, "at 47.5 (--center)"),
    ],
)
def test_what_is_stated_is_questioned_and_kept(scan_of, stated, named):
    angles = turn(24, 360)
    scan = scan_of(noisy(sinogram(angles, 96, 36, source=150)), angles, **stated)
    assert scan.warned("times better", named)
    assert (scan.geometry.source or np.inf) == stated["source_to_axis"]


def test_a_wrong_span_is_named_and_a_guessed_one_is_fitted(scan_of):
    y = noisy(sinogram(turn(30, 240), 96, 36))
    assert scan_of(y, turn(30, 180)).warned("about 240° (--angles)")
    guessed = scan_of(y)
    np.testing.assert_allclose(guessed.angles, turn(30, 240), atol=0.02)
    assert guessed.warned("fits best", "--angles")


def test_a_full_turn_that_is_stated_as_a_half_is_named(scan_of):
    scan = scan_of(noisy(sinogram(turn(30, 360), 80, 30)), turn(30, 180))
    assert scan.warned("about 360° (--angles)")


def test_a_short_scan_in_a_stated_fan_has_its_span_and_sense_fitted(scan_of):
    angles = -turn(24, 215)
    scan = scan_of(noisy(sinogram(angles, 80, 28, 42, 150)), source_to_axis=150)
    np.testing.assert_allclose(scan.angles, angles, atol=0.03)


def test_a_fan_that_is_parallel_is_called_so(scan_of):
    angles = turn(16, 360)
    scan = scan_of(noisy(sinogram(angles, 80, 28)), angles, source_to_axis=120)
    assert scan.warned("as a parallel beam (--source-to-axis inf).")


@pytest.mark.parametrize("source", [160, None])
def test_an_offset_fan_shows_in_the_overlap(scan_of, source):
    angles = turn(90, 360)
    scan = scan_of(noisy(sinogram(-angles, 64, 44, 53, 160)), angles, source_to_axis=source)
    np.testing.assert_allclose(scan.angles, -angles)
    assert scan.geometry.source == pytest.approx(160, rel=0.1) and not scan.warnings


@pytest.mark.parametrize("corner", [0, 0.5])
def test_an_image_that_fills_its_grid_is_not_widened(scan_of, corner):
    angles, x = turn(12, 180), torch.from_numpy(image(64, 26) + 0.02)
    x[:20, :20] += 0.02 * corner
    y = Projector(Geometry.of(64, angles))(x[None].float())[0].numpy()
    assert scan_of(noisy(y), angles).scan.field == 64


def test_one_slice_that_overhangs_is_warned_of(scan_of):
    angles = turn(10, 180)
    stack = [k * sinogram(angles, 64, radius) for k, radius in ((3, 20), (1, 35), (3, 20))]
    assert scan_of(noisy(np.array(stack)), angles, axes="svd").warned("wider than the detector")


def test_guessed_angles_are_confirmed_despite_a_slight_overhang(scan_of):
    body = [(1, 0.2, 0.05, 0.82, 0.55), (0.5, 0.4, 0.1, 0.2, 0.2)]
    scan = scan_of(noisy(sinogram(turn(8, 180), 96, 47, ellipses=body)), axes="vd")
    assert scan.warned("wider than the detector") and not scan.warned("--angles")


def test_angles_that_no_span_explains_are_asked_for(scan_of):
    with pytest.raises(SvctError, match="Give --angles"):
        scan_of(noisy(sinogram(np.arange(24) * 1.94, 96, 36)))


@pytest.mark.parametrize("source", [None, 200])
def test_shifted_views_become_geometry(scan_of, source):
    angles, shifts = turn(30, 360), np.random.default_rng(1).normal(0, 2.5, 30)
    pairs = zip(angles, 47.5 + shifts, strict=True)
    y = noisy(np.vstack([sinogram([angle], 96, 32, axis, source) for angle, axis in pairs]))
    scan = scan_of(y, angles, source_to_axis=source)
    assert scan.sigma_y < 0.012 and not scan.warnings
    np.testing.assert_array_equal(scan.read(0)[0], y.astype(np.float32))
    found = scan.scan.acquisition.geometry.coordinates(0, 0)[0] - 47.5 - shifts
    assert np.abs(np.fft.rfft(found)[2:]).max() < 0.1 * len(found) / 2
    assert scan_of(y, angles, source_to_axis=source, align=False).sigma_y > 0.05


@pytest.mark.parametrize(
    ("sense", "source", "stated", "shifts"),
    [
        (-1, 150, True, np.random.default_rng(1).normal(0, 2, 30)),
        (1, None, False, np.random.default_rng(1).normal(0, 2, 30)),
        (1, None, True, 1.5 * (np.arange(30) > 20)),
    ],
    ids=["other sense", "no angles", "one small step"],
)
def test_shifts_are_found_beside_other_unknowns(scan_of, sense, source, stated, shifts):
    angles = turn(30, 360)
    pairs = zip(sense * angles, 39.5 + shifts, strict=True)
    y = noisy(np.vstack([sinogram([angle], 80, 26, axis, source) for angle, axis in pairs]))
    scan = scan_of(y, angles if stated else None, axes="vd", source_to_axis=source)
    np.testing.assert_allclose(scan.angles, sense * angles)
    assert scan.sigma_y < 0.012 and not scan.warnings


def test_a_tilt_series_is_aligned_along_its_axis_too(scan_of):
    angles = turn(21, 140) - 1.2
    across, along = np.random.default_rng(2).normal(0, 2, (2, 21))
    heights = np.arange(32) - along[:, None]
    views = [sinogram([a], 64, 18, 31.5 + s) for a, s in zip(angles, across, strict=True)]
    stack = np.array(views) * (1.5 + np.tanh((heights - 16) / 4))[..., None]
    y = level_rows(scan_of(noisy(stack), angles, axes="vsd", slices=[16]))[0]
    assert y.sum(1).std() < 0.02 * y.sum(1).mean() < stack[:, 16].sum(1).std() / 5


def test_a_leaning_axis_becomes_geometry(scan_of):
    angles, axes = turn(24, 180), 33 - np.tan(np.deg2rad(4)) * (np.arange(48) - 24)
    stack = noisy(np.stack([sinogram(angles, 64, 24, axis) for axis in axes]))
    scan = scan_of(stack, angles, axes="svd")
    assert scan.found["lean"] == pytest.approx(-4, abs=0.2) and not scan.warnings
    np.testing.assert_array_equal(scan.read(5)[0], stack[5].astype(np.float32))
    first, *_, last = level_rows(scan)
    assert np.abs(first - last).mean() < 0.015


def test_a_slight_lean_is_found_and_a_stated_axis_does_not_hide_it(scan_of):
    angles, axes = turn(24, 180), 32.5 + np.tan(np.deg2rad(5)) * (np.arange(12) - 6)
    stack = noisy(np.stack([sinogram(angles, 64, 23, axis) for axis in axes]))
    assert scan_of(stack, angles, axes="svd").found["lean"] == pytest.approx(5, abs=0.5)
    stated = scan_of(stack, angles, axes="svd", center=32.5)
    assert stated.found["lean"] == pytest.approx(5, abs=0.5) and not stated.warnings


@pytest.mark.parametrize("views", [6, 7, 12, 45])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_clean_scans_raise_no_alarm(scan_of, views, noise):
    y = noisy(sinogram(turn(views, 180), 80, 30), noise)
    for scan in (scan_of(y, turn(views, 180)), scan_of(y, axes="vd")):
        assert not scan.warnings and not {"shifts", "source"} & set(scan.found)


def test_an_object_that_changes_is_not_blamed_on_its_angles(scan_of):
    angles, tube = turn(40, 360), [(1, 0.05, 0.05, 1, 1), (-1, 0.05, 0.05, 0.8, 0.8)]
    grain = sinogram(angles, 80, 30, ellipses=[(3, 0.2, -0.2, 0.35, 0.25)])
    y = sinogram(angles, 80, 30, ellipses=tube) + grain * np.linspace(0.7, 1, 40)[:, None]
    assert not scan_of(noisy(y), angles).warned("--angles")


@pytest.mark.parametrize("stated", [True, None])
def test_a_curved_detector_is_stated_or_found(scan_of, stated):
    angles, fan = turn(40, 360), (np.arange(96) - 47.5) / 90
    rays = [sinogram(angles, 1, 38, -90 * np.tan(gamma), 90) for gamma in fan]
    scan = scan_of(noisy(np.hstack(rays), 0.002), angles, source_to_axis=90, curved=stated)
    assert scan.geometry.curved and scan.center == 47.5 and not scan.warnings

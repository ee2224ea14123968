"""One sinogram in many forms gives one result, and what is no sinogram is refused."""

import json
from itertools import permutations

import numpy as np
import pytest

from svct_tools.errors import SvctError

FORMS = {
    "transposed": lambda y, angles: (y.T, angles),
    "transposed without angles": lambda y, angles: (y.T, None),
    "degrees": lambda y, angles: (y, np.rad2deg(angles)),
    "shuffled": lambda y, angles: (y[np.arange(18) * 7 % 18], angles[np.arange(18) * 7 % 18]),
    "flats and darks": lambda y, angles: (
        np.linspace(800, 1200, 128) * np.exp(-y) + 50,
        angles,
        np.tile(np.linspace(850, 1250, 128), (3, 1)),
        np.full(128, 50),
    ),
}


@pytest.fixture(scope="module")
def plain(simulate, turn, scan_of):
    y = simulate(turn(18), center=66.3)
    return y, turn(18), scan_of(y, turn(18))


def assert_same(scan, expected, factor=1.0, tolerance=1e-6):
    np.testing.assert_allclose(scan.angles, expected.angles, atol=1e-12)
    assert scan.center == pytest.approx(expected.center, abs=10 * tolerance)
    assert scan.scale / factor == pytest.approx(expected.scale, rel=10 * tolerance)
    for ours, theirs in zip(scan.read(0), expected.read(0), strict=True):
        np.testing.assert_allclose(ours / factor, theirs, atol=tolerance)
    assert scan.warnings == expected.warnings == []


@pytest.mark.parametrize("form", FORMS)
def test_the_form_does_not_matter(plain, scan_of, form):
    y, angles, expected = plain
    assert_same(scan_of(*FORMS[form](y, angles)), expected)


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_other_units_carry_through(plain, scan_of, factor):
    y, angles, expected = plain
    assert_same(scan_of(factor * y, angles), expected, factor)


def test_without_flats_the_edges_give_the_open_beam(plain, scan_of):
    y, angles, expected = plain
    scan = scan_of(5000 * np.exp(-y), angles)
    assert_same(scan, expected, tolerance=3e-3)
    assert "edges" in scan.scan.report.findings["values"].line


def test_transmission_is_taken_as_it_is(plain, scan_of):
    y, angles, expected = plain
    assert_same(scan_of(np.exp(-y), angles, values="transmission"), expected)


def test_a_full_turn_gives_the_same_estimates(plain, simulate, scan_of, turn):
    scan, expected = scan_of(simulate(turn(36, 1), center=66.3), turn(36, 1)), plain[2]
    assert scan.center == pytest.approx(expected.center, abs=0.1)
    assert (scan.scale, scan.sigma_y) == pytest.approx((expected.scale, expected.sigma_y), rel=0.1)


def test_repeated_angles_have_one_order(simulate, scan_of, turn):
    angles = np.repeat(turn(6), 2)
    y = simulate(angles)
    assert_same(scan_of(y[::-1], angles[::-1]), scan_of(y, angles))


def test_a_square_sinogram_is_told_apart_by_its_data(simulate, scan_of, turn):
    y = simulate(turn(128))
    y[:, 40] = 1e4
    assert scan_of(y, turn(128)).found["axes"] == "vd"
    assert scan_of(y.T, turn(128)).found["axes"] == "dv"


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("with_angles", [True, False])
def test_a_stack_in_any_order(simulate, scan_of, turn, order, with_angles):
    stack = np.stack([simulate(turn(12), zoom=1 - i / 50, seed=i) for i in range(10)])
    scan = scan_of(stack.transpose(order), turn(12) if with_angles else None, slices=[7, 2])
    assert (scan.count, scan.geometry.detectors) == (2, 128)
    np.testing.assert_array_equal(scan.read(0)[0], stack[7].astype(np.float32))


def test_a_long_stack_is_read_only_in_part(plain, scan_of):
    y, angles, _ = plain
    stack, sizes = np.broadcast_to(y, (5000, *y.shape)), []

    class Lazy:
        shape = stack.shape

        def __getitem__(self, key):
            sizes.append(stack[key].size)
            return stack[key]

    assert scan_of(Lazy(), angles).count == 5000
    assert sum(sizes) < 0.05 * stack.size


def test_views_are_chosen_before_anything_is_estimated(plain, scan_of):
    y, angles, _ = plain
    spoilt = np.where(np.arange(18)[:, None] % 3, 7.0, y)
    expected = scan_of(y[::3], angles[::3])
    for stated in (angles, angles[::3]):
        scan = scan_of(spoilt, stated, views=slice(0, None, 3))
        assert_same(scan, expected)
        assert list(scan.scan.stack.frames.views) == [0, 3, 6, 9, 12, 15]


@pytest.mark.parametrize("shape", [(1, 128), (128, 1)])
def test_a_single_view(plain, scan_of, shape):
    scan = scan_of(plain[0][0].reshape(shape))
    np.testing.assert_allclose(scan.read(0)[0], plain[0][:1], atol=1e-6)
    assert (scan.center, list(scan.angles)) == (63.5, [0])
    assert any("--center" in warning for warning in scan.warnings)


def test_options_override_every_estimate(plain, scan_of):
    y, angles, estimated = plain
    given = {"center": 60.0, "sigma_y": 0.3, "scale": 2.0, "dead": [5], "values": "integrals"}
    scan = scan_of(y, angles, axes="vd", angle_unit="radians", keep_stripes=True, **given)
    assert (scan.center, scan.sigma_y, scan.scale) == (60, 0.3, 2)
    assert set(scan.read(0)[1][:, 4:6].ravel()) == {np.float32(0.3), np.inf}
    assert all(finding.given for finding in scan.scan.report.findings.values())
    assert [
        finding.name for finding in estimated.scan.report.findings.values() if finding.given
    ] == ["angles"]
    for finding in estimated.scan.report.findings.values():
        assert json.loads(json.dumps(finding.value)) == finding.value
        assert "--" in finding.line and "\n" not in finding.line


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((18, 64), np.nan), "NaN"),
        (np.full((18, 64), 3.0), "constant"),
        (np.ones((18, 64), complex), "complex"),
        (np.eye(4), "too small"),
        (np.ones((0, 64)), "shape"),
        (np.ones((2, 2, 9, 9)), "shape"),
        (np.random.default_rng(0).normal(size=(64, 64)), "--axes"),
    ],
)
def test_what_is_no_sinogram_is_refused(scan_of, array, cause):
    with pytest.raises(SvctError, match=cause):
        scan_of(array)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"angles": np.arange(5.0)}, "--angles"),
        ({"axes": "vsd"}, "--axes"),
        ({"views": [18]}, "--views"),
        ({"slices": slice(3, 5)}, "--slices"),
        ({"center": 200}, "--center"),
        ({"detector": (3, 6)}, "--detector"),
        ({"dead": [128]}, "--dead"),
        ({"flats": np.ones(100)}, "Flats"),
        ({"flats": np.zeros(128)}, "flats"),
    ],
)
def test_options_that_do_not_fit_are_refused(plain, scan_of, options, remedy):
    with pytest.raises(SvctError, match=remedy):
        scan_of(plain[0], **options)


def test_a_lost_slice_is_named(plain, scan_of):
    y, angles, _ = plain
    scan = scan_of(np.stack([y, np.nan * y, y]), angles, axes="svd")
    with pytest.raises(SvctError, match=r"Slice 1 .* --slices"):
        scan.read(1)


def test_estimates_come_from_the_slices_that_show_the_object(plain, scan_of):
    y, angles, expected = plain
    stack = np.random.default_rng(0).normal(0, 0.01, (40, *y.shape))
    stack[[1, 2]] = y
    for slices in (None, [30]):
        scan = scan_of(stack, angles, axes="svd", slices=slices)
        assert (scan.center, scan.scale) == pytest.approx(
            (expected.center, expected.scale), rel=1e-3
        )
        assert "lean" not in scan.found and not scan.warnings


@pytest.mark.parametrize("values", ["counts", "integrals"])
def test_counts_and_a_negative_object_on_a_constant_are_told_apart(plain, scan_of, values):
    y, angles, _ = plain
    assert (
        scan_of(3 * np.exp(-y) if values == "counts" else 2 - y, angles).found["values"] == values
    )


def test_values_that_the_views_cannot_show_are_asked_for(simulate, scan_of, turn):
    y = simulate(turn(18), [(0.01, 0, 0, 40, 40)])
    with pytest.raises(SvctError, match="Give --values counts or integrals"):
        scan_of(6 - y, turn(18))
    assert scan_of(np.round(6000 * np.exp(-y)), turn(18)).found["values"] == "counts"

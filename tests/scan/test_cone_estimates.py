"""What is estimated in a cone beam, of whose rows only the level one is a fan."""

import numpy as np
import pytest

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import Lengths
from tests import ellipsoids

ANGLES, HEIGHTS, SOURCE, NOISE = np.arange(24) * np.pi / 12, np.arange(48) - 23.5, 80, 0.002
BODY, HIGH = (0.05, (0, 0, 0), (12, 10, 19)), (0.05, (4, -2, 12), (4, 3, 7))


@pytest.fixture
def cone_of(scan_of):
    def cone_of(*shapes, direction=1, heights=HEIGHTS, lengths=None, **options):
        y = ellipsoids.readings(direction * ANGLES, 32, heights, 1, SOURCE, 2, shapes)
        stated = {"lengths": Lengths(**lengths or {})}
        options = {"axes": "svd", "source_to_axis": SOURCE} | options
        return scan_of(np.random.default_rng(0).normal(y, NOISE), ANGLES, stated=stated, **options)

    return cone_of


@pytest.mark.parametrize("direction", [1, -1])
def test_outer_rows_show_the_direction_where_the_level_one_is_round(cone_of, direction):
    vial, grain = (0.05, (0, 0, 0), (12, 12, 60)), (0.2, (6, -3, 16), (3, 3, 9))
    assert np.sign(np.diff(cone_of(vial, grain, direction=direction).angles).sum()) == direction


def test_an_object_above_the_source_is_not_taken_for_a_fault(cone_of):
    scan = cone_of(HIGH, (0.05, (0, 0, 14), (11, 9, 7)))
    (warning,) = scan.warnings
    assert "not tested" in warning and scan.scan.noise.smooth == 0 and abs(scan.center - 15.5) < 0.3


def test_hardening_comes_from_the_level_row(cone_of):
    body = (0.05, (1, 0, 0), (12, 8, 19))
    low, high = (cone_of(body, hardening="auto", slices=[row]) for row in (12, 38))
    assert low.found["hardening"] == high.found["hardening"]


def test_the_source_row_and_the_row_spacing_of_a_file_are_applied(cone_of):
    scan = cone_of(BODY, heights=2 * (np.arange(24) - 8), lengths={"source_row": 8, "aspect": 2})
    cone = scan.scan.acquisition.cone
    assert (cone.middle, cone.pitch, scan.warnings) == (8, 2, [])


def test_a_fan_that_is_found_in_a_stack_makes_a_cone(cone_of):
    scan = cone_of(BODY, (0.2, (6, -3, 0), (3, 3, 9)), source_to_axis=None)
    assert scan.geometry.source == pytest.approx(SOURCE, rel=0.1) and scan.scan.acquisition.cone


def test_a_file_may_say_that_its_rows_are_fans(cone_of):
    assert cone_of(BODY, HIGH, lengths={"is_fan": True}).scan.acquisition.cone is None


def test_binned_slices_are_not_repeated(cone_of):
    slices = cone_of(BODY, HIGH, bin=2, slices=slice(41, 35, -1)).scan.acquisition.cone.slices
    assert slices == (20, 19, 18)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"center_row": 1e9}, "over 45°"),
        ({"center_row": 3, "source_to_axis": None}, "needs --source-to-axis"),
        ({"hardening": (-1.0,)}, "must rise"),
        ({"hardening": (1e30, 1e300)}, "must rise"),
    ],
)
def test_options_that_cannot_be_right_are_refused(cone_of, options, words):
    with pytest.raises(SvctError, match=words):
        cone_of(BODY, **options)


def test_the_walnut_turns_against_its_angles(data, scan_of):
    options = {"bin": 2, "views": slice(0, 240, 12), "slices": slice(200, 204)}
    scan = scan_of(data / "volumes/walnut_cone.npz", **options)
    assert scan.found["sense"] == "reverse" and "lean" not in scan.found and not scan.warnings

import numpy as np
import pytest

from svct_tools.errors import SvctError
from svct_tools.scan.angles import to_radians


@pytest.mark.parametrize("degrees", [[0, 60, 120], [-90, 0, 90], [105, 285, 465], [90]])
def test_either_unit_gives_the_same_radians(degrees):
    radians = np.deg2rad(degrees)
    for values, unit in ((degrees, "degrees"), (radians, "radians")):
        result, used, doubt = to_radians(values, None)
        np.testing.assert_allclose(result, radians)
        assert (used, doubt) == (unit, None)


@pytest.mark.parametrize(("last", "unit"), [(3.1, "degrees"), (179, "radians"), (0.2, None)])
def test_a_span_that_makes_no_sense_is_questioned(last, unit):
    assert "--angle-unit" in to_radians(np.linspace(0, last, 20), unit)[2]


@pytest.mark.parametrize("angles", [[], [0, np.nan]])
def test_unusable_angles_are_refused(angles):
    with pytest.raises(SvctError, match="--angles"):
        to_radians(angles, None)


@pytest.mark.parametrize("views", [18, 90])
@pytest.mark.parametrize("span", [np.pi, 2 * np.pi])
@pytest.mark.parametrize("endpoint", [False, True])
def test_missing_angles_are_found(simulate, scan_of, views, span, endpoint):
    angles = np.linspace(0, span, views, endpoint=endpoint)
    scan = scan_of(simulate(angles, noise=0.003, center=60))
    np.testing.assert_allclose(scan.angles, angles)
    assert not scan.warnings


def test_a_full_turn_is_found_in_noise_from_chosen_views(simulate, scan_of, turn):
    angles = turn(60, 1)
    scan = scan_of(simulate(angles), views=slice(0, None, 4))
    np.testing.assert_allclose(scan.angles, angles[::4])


def test_a_round_object_needs_no_angles(simulate, scan_of, turn):
    scan = scan_of(simulate(turn(30, 1), [(0.02, 0, 0, 40, 40)]))
    np.testing.assert_allclose(scan.angles, turn(30))
    assert not scan.warnings


def test_views_too_few_to_show_their_turn_are_refused(simulate, scan_of, turn):
    with pytest.raises(SvctError, match="too few views"):
        scan_of(simulate(turn(4)), axes="vd")


@pytest.mark.parametrize(("views", "step"), [(12, 1.941611), (50, 1.2345)])
def test_many_turns_in_radians_are_not_taken_for_degrees(simulate, scan_of, views, step):
    angles = np.arange(views) * step
    scan = scan_of(simulate(angles), angles)
    assert scan.found["angle_unit"] == "radians" and not scan.warnings
    assert scan_of(simulate(np.deg2rad(3 * angles)), 3 * angles).found["angle_unit"] == "degrees"


def test_a_list_in_the_file_gives_the_angles_if_it_fits(simulate, scan_of, turn):
    lists = {"current": np.linspace(301.3, 299.1, 20), "motor": 90 + np.rad2deg(turn(20))}
    scan = scan_of(simulate(np.pi / 2 + turn(20)), stated={"other_angles": lists})
    np.testing.assert_allclose(scan.angles, np.pi / 2 + turn(20))
    del lists["motor"]
    scan = scan_of(simulate(turn(20)), stated={"other_angles": lists})
    np.testing.assert_allclose(scan.angles, turn(20))


@pytest.mark.parametrize("right", [9, 18])
def test_a_file_that_contradicts_itself_is_settled_by_its_views(simulate, scan_of, right):
    steps, y = np.arange(20), simulate(np.deg2rad(right * np.arange(20)))
    scan = scan_of(y, 9 * steps, stated={"other_angles": {"AngularStep": 18 * steps}})
    np.testing.assert_allclose(np.rad2deg(scan.angles), right * steps)

"""What is estimated in a cone beam, of whose rows only the level one is a fan."""

from dataclasses import replace

import numpy as np
import pytest

from svct_tools.data.scans import read_scan
from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import Lengths, RawScan
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.prepare import prepare
from tests import ellipsoids

ANGLES, HEIGHTS, SOURCE, NOISE = np.arange(24) * np.pi / 12, np.arange(48) - 23.5, 80, 0.002
BODY, HIGH = (0.05, (0, 0, 0), (12, 10, 19)), (0.05, (4, -2, 12), (4, 3, 7))
STATED = ScanOptions(axes="svd", source_to_axis=SOURCE)


def scan_of(*shapes, sense=1, **lengths):
    y = ellipsoids.readings(sense * ANGLES, 32, HEIGHTS, 1, SOURCE, 2, shapes)
    noisy = np.random.default_rng(0).normal(y, NOISE)
    return RawScan("scan", noisy, angles=ANGLES, lengths=Lengths(**lengths))


def test_tilted_rows_show_the_sense_where_the_level_one_is_round():
    vial, grain = (0.05, (0, 0, 0), (12, 12, 60)), (0.2, (6, -3, 16), (3, 3, 9))
    for sense in (1, -1):
        found = prepare(scan_of(vial, grain, sense=sense), STATED)
        assert np.sign(np.diff(found.angles).sum()) == sense


def test_an_object_above_the_source_is_not_taken_for_a_fault():
    found = prepare(scan_of(HIGH, (0.05, (0, 0, 14), (11, 9, 7))), STATED)
    (warning,) = found.warnings
    assert "not tested" in warning and found.sigma_y < 3 * NOISE and abs(found.center - 15.5) < 0.3


def test_hardening_comes_from_the_level_row():
    raw = scan_of((0.05, (1, 0, 0), (12, 8, 19)))
    fitted = (prepare(raw, replace(STATED, hardening="auto", slices=[row])) for row in (12, 38))
    lines = [[f.value for f in scan.findings if f.name == "hardening"] for scan in fitted]
    assert lines[0] and lines[0] == lines[1]


@pytest.mark.parametrize(
    ("lengths", "words"),
    [({"off_middle": 0.25}, "--center-row 11.5 or 35.5"), ({"aspect": 2}, "2 times as far apart")],
)
def test_what_the_file_says_of_its_rows_is_not_lost(lengths, words):
    assert words in " ".join(prepare(scan_of(BODY, HIGH, **lengths), STATED).warnings)


@pytest.mark.parametrize("beam", ["fan", "cone"])
def test_a_file_may_say_that_its_rows_are_fans(tmp_path, beam):
    np.savez(tmp_path / "a.npz", sinogram=scan_of(BODY, HIGH).data, angles=ANGLES, geometry=beam)
    assert bool(read_scan(tmp_path / "a.npz", STATED).cone) == (beam == "cone")


def test_binned_slices_are_not_repeated():
    found = prepare(scan_of(BODY, HIGH), replace(STATED, bin=2, slices=slice(41, 35, -1)))
    assert found.count == len(set(found.cone.slices)) <= 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"center_row": 1e9}, "over 45°"),
        ({"center_row": 3, "source_to_axis": None}, "needs --source-to-axis"),
        ({"hardening": (-1.0,)}, "must rise"),
        ({"hardening": (1e30, 1e300)}, "must rise"),
    ],
)
def test_options_that_cannot_be_right_are_refused(options, words):
    with pytest.raises(SvctError, match=words):
        prepare(scan_of(BODY), replace(STATED, **options))


def test_the_walnut_turns_against_its_angles(data):
    options = ScanOptions(bin=2, views=slice(0, 240, 12), slices=slice(200, 204))
    found = read_scan(data / "volumes/walnut_cone.npz", options)
    values = {finding.name: finding.value for finding in found.findings}
    assert values["sense"] == "reverse" and "lean" not in values and not found.warnings

import math
import subprocess
import sys

import numpy as np
import pytest

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry


@pytest.mark.parametrize(
    ("degrees", "expected"),
    [
        ([40], [180]),
        ([0, 60, 120], [60, 60, 60]),
        ([90, 0, 30], [75, 60, 45]),
        ([0, 60, 120, 180], [30, 60, 60, 30]),
        ([0, 90, 180, 270, 360], [30, 45, 30, 45, 30]),
        ([0, 120, 240], [60, 60, 60]),
        ([0, 90, 90, 90], [90, 30, 30, 30]),
        ([-20, -10, 0, 10, 20], [36] * 5),
    ],
    ids=["one", "even", "unsorted", "0 and 180", "full turn", "odd turn", "repeats", "wedge"],
)
def test_coverage(degrees, expected):
    geometry = Geometry.of(8, np.radians(degrees).astype(np.float32))
    np.testing.assert_allclose(np.degrees(geometry.coverage()), expected, rtol=1e-5)


def test_equal_geometries_are_one_key():
    listed = Geometry.of(np.int64(8), np.array([0, math.pi / 2]), center=3.5)
    assert {Geometry.even(8, 2): "found"}[listed] == "found"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((8, []), "0 views"), ((8, [math.nan]), "--angles"), ((8, [0], 8, 20), "--center")],
)
def test_impossible_scans_are_refused(arguments, message):
    with pytest.raises(SvctError, match=message):
        Geometry.of(*arguments)


def test_geometry_does_not_import_torch():
    code = "import sys, svct_tools.physics.geometry; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

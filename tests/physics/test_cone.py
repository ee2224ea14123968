"""The cone beam's operator, against exact projections, the fan, and its own dense matrix."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from svct_tools import Geometry, Projector
from svct_tools.physics import cone_projector, kernel
from svct_tools.physics.cone import Cone
from svct_tools.physics.cone_projector import ConeProjector
from tests import ellipsoids

ANGLES = np.linspace(-4, 7, 7)
PLAIN = Geometry.of(9, ANGLES, 12)
CAMERAS = ellipsoids.cameras(ANGLES, 30, np.random.default_rng(0))
CASES = [
    (Geometry.of(13, ANGLES, 17, 7.3, source=30), Cone(4.2, (*range(19),), (*range(-2, 21),))),
    (Geometry.of(12, ANGLES, 30, source=10.5), Cone(-3.5, (0, 1, 5), (7, 2, 3), pitch=0.5)),
    (replace(Geometry.of(6, ANGLES, 20, source=25), origin=(3, -2)), Cone(40, (9, 10), (9,))),
    (PLAIN.shifted(ANGLES / 3, -ANGLES), Cone(4.2, (*range(11),), (*range(-2, 13),))),
    (PLAIN.tilted(0.2).shifted(0, ANGLES), Cone(1, (0, 1, 5), (*range(7),), pitch=2)),
    (Geometry.from_vectors(9, CAMERAS, 15), Cone(4.2, (*range(11),), (*range(-2, 13),))),
]
compiled = pytest.mark.skipif(not kernel.library(), reason="installed without a compiler")


def whole(count):
    return Cone((count - 1) / 2, (*range(count),), (*range(count),))


def random(A):
    geometry, generator = A.geometry, torch.Generator().manual_seed(0)
    x = torch.randn(len(A.cone.slices), geometry.size, geometry.size, generator=generator)
    return x, torch.randn(len(A.cone.rows), geometry.views, geometry.detectors, generator=generator)


@pytest.mark.parametrize(("geometry", "cone"), CASES)
def test_both_forms_agree_and_have_exact_adjoints(geometry, cone, error, monkeypatch):
    A, exact = ConeProjector(geometry, cone), ConeProjector(geometry, cone, dtype=torch.float64)
    x, y = random(A)
    assert abs((exact(x) * y).sum() - (x * exact.T(y)).sum()) < 1e-10
    for _ in range(2):
        assert error(A(x), exact(x)) < 1e-5 and error(A.T(y), exact.T(y)) < 1e-5
        assert error(A.inverse(y), exact.inverse(y)) < 1e-3
        monkeypatch.setattr(cone_projector, "is_compiled", lambda *_: False)
        A = ConeProjector(geometry, cone)


@compiled
@pytest.mark.parametrize("case", [CASES[0], CASES[-1]])
def test_threads_do_not_change_a_bit(case, monkeypatch):
    A = ConeProjector(*case)
    x, y = random(A)
    alone = A(x), A.T(y), A.inverse(y)
    monkeypatch.setattr(kernel, "STEPS_A_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 5)
    assert all(map(torch.equal, (A(x), A.T(y), A.inverse(y)), alone))


def test_projections_are_those_of_ellipsoids(error):
    geometry, heights = Geometry.of(64, [0.3, 2, 4.1], source=120), np.arange(64) - 31.5
    x = torch.from_numpy(ellipsoids.volume(64, heights, 30)).float()
    exact = torch.from_numpy(ellipsoids.readings(geometry.angles, 64, heights, 30, 120, fine=3))
    assert error(ConeProjector(geometry, whole(64))(x), exact) < 0.01
    assert error(Projector(geometry)(x), exact) > 0.04


def test_fdk_finds_a_high_ellipsoid_that_fans_blur(error):
    geometry, heights = Geometry.even(40, 48, 200), np.arange(32) - 15.5 + 30
    shapes = [(1, (9, 4, 30), (7, 6, 5))]
    y = ellipsoids.readings(geometry.angles, 40, heights, 1, 200, 2, shapes)
    x = torch.from_numpy(ellipsoids.volume(40, heights, 1, 2, shapes))
    A, y = ConeProjector(geometry, replace(whole(32), middle=-14.5)), torch.from_numpy(y).float()
    assert error(A.inverse(y), x) < 0.8 * error(A.planar.inverse(y), x)
    assert float(A.inverse(y)[14:18, 22:26, 27:31].mean()) == pytest.approx(1, abs=0.03)


def test_fdk_is_exact_for_what_does_not_change_along_the_axis(error):
    geometry = Geometry.even(16, 12, 20)
    A, image = ConeProjector(geometry, whole(21)), torch.rand(16, 16)
    expected = A.planar.inverse(A.planar(image)).expand(21, -1, -1)
    assert error(A.inverse(A(image.expand(21, -1, -1))), expected) < 1e-4


def test_the_central_slice_is_the_fans(error):
    A = ConeProjector(CASES[0][0], whole(9))
    x, y = random(A)
    assert error(A(x)[4], A.planar(x[4])) < 1e-5
    assert error(A.inverse(y)[4], A.planar.inverse(y[4])) < 1e-5


def test_a_slab_holds_all_that_touches_its_slices():
    geometry, cone = Geometry.even(16, 9, 40), whole(41)
    A = ConeProjector(geometry, cone)
    offsets = torch.arange(16) - 7.5
    disc = (offsets.hypot(offsets[:, None]) < 7).float()
    touched = torch.stack(
        [A(unit[:, None, None] * disc).amax((1, 2)) > 1e-4 for unit in torch.eye(41)]
    )
    for index in (8, 20, 31):
        rows = set(touched[index].nonzero()[:, 0].tolist())
        assert rows <= set(replace(cone, slices=(index,)).needed(geometry).rows)
        assert len(replace(cone, slices=(index,)).needed(geometry).rows) <= len(rows) + 3
        slices = set(touched[:, index].nonzero()[:, 0].tolist())
        assert slices <= set(replace(cone, rows=(index,)).with_crossed_slices(geometry).slices)

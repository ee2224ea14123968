"""Geometries that are no plain circle, against ASTRA and against exact projections."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from svct_tools import Geometry, Projector, SvctError
from svct_tools.physics import backprojection
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.cone import Cone
from svct_tools.physics.cone_projector import ConeProjector
from svct_tools.physics.fbp import fbp
from tests import ellipsoids

SIZE, DETECTORS, RADIUS = 48, 60, 21
HEIGHTS = np.arange(48) - 23.5
WHOLE = Cone(23.5, (*range(48),), (*range(48),))
IMAGE = torch.from_numpy(ellipsoids.volume(SIZE, [0], RADIUS, fine=4)).float()[0]
BEAMS = pytest.mark.parametrize("source", [None, 100])


def rig(views, source, **tilts):
    angles = np.arange(views) * 2 * np.pi / views + 0.2
    vectors = ellipsoids.cameras(angles, source, np.random.default_rng(0), **tilts)
    return vectors, Geometry.from_vectors(SIZE, vectors, DETECTORS, parallel=source is None)


def exact(vectors, source, heights, fine=1):
    y = ellipsoids.of_vectors(vectors, DETECTORS, heights, RADIUS, source is None, fine)
    return torch.from_numpy(y).float()


def level_rig(views, source):
    angles = np.arange(views) * 2 * np.pi / views + 0.2
    vectors = ellipsoids.level_cameras(angles, source, np.random.default_rng(0))
    return vectors, Geometry.from_vectors(SIZE, vectors, DETECTORS, parallel=source is None)


@pytest.mark.parametrize(
    ("source", "kind", "model", "tolerance"),
    [(None, "parallel_vec", "linear", 1e-4), (100, "fanflat_vec", "line_fanflat", 0.015)],
)
def test_planar_vectors_are_astras(source, kind, model, tolerance, error):
    astra = pytest.importorskip("astra")
    vectors, geometry = level_rig(7, source)
    beam = astra.create_proj_geom(kind, DETECTORS, ellipsoids.for_astra(vectors))
    projector = astra.create_projector(model, beam, astra.create_vol_geom(SIZE))
    theirs = astra.create_sino(IMAGE.numpy(), projector)[1]
    assert error(Projector(geometry)(IMAGE), theirs) < tolerance


@BEAMS
def test_tilted_cameras_give_the_exact_projections_of_ellipsoids(source, error):
    vectors, geometry = rig(4, source)
    x = torch.from_numpy(ellipsoids.volume(SIZE, HEIGHTS, RADIUS)).float()
    y, circle = exact(vectors, source, HEIGHTS, 3), replace(geometry, cameras=None)
    assert error(ConeProjector(geometry, WHOLE)(x), y) < 0.015
    assert error(ConeProjector(circle, WHOLE)(x), y) > 0.08


@pytest.mark.parametrize("limit", [backprojection.MATRIX_LIMIT, 0])
@BEAMS
def test_fbp_of_cameras_that_differ(source, limit, error, monkeypatch):
    monkeypatch.setattr(backprojection, "MATRIX_LIMIT", limit)
    vectors, geometry = level_rig(90, source)
    found = fbp(geometry, exact(vectors, source, [0])[0])
    assert error(found, IMAGE) < 0.1
    assert float(found[20:28, 20:28].mean()) == pytest.approx(0.6, abs=0.004)


@BEAMS
def test_fdk_of_tilted_cameras(source, error):
    vectors, geometry = rig(60, source, elevation=0.03)
    slab, y = replace(WHOLE, slices=(14, 33)), exact(vectors, source, HEIGHTS)
    x = torch.from_numpy(ellipsoids.volume(SIZE, HEIGHTS[[14, 33]], RADIUS)).float()
    assert error(ConeProjector(geometry, slab).inverse(y), x) < 0.12
    assert error(ConeProjector(replace(geometry, cameras=None), slab).inverse(y), x) > 0.18


def test_a_curved_detector_gives_exact_projections_and_inverts_them(error):
    drift = np.random.default_rng(0).uniform(-1, 1, 90)
    flat = Geometry.of(SIZE, np.arange(90) * np.pi / 45, DETECTORS, 28, 45)
    curved = replace(flat, curved=True).shifted(drift)
    y = ellipsoids.on_an_arc(flat.angles, 45, flat.columns - drift[:, None], HEIGHTS, RADIUS, 2)
    y = torch.from_numpy(y).float()
    x = torch.from_numpy(ellipsoids.volume(SIZE, HEIGHTS, RADIUS)).float()
    few = ConeProjector(curved.select([0, 31]), WHOLE)
    assert error(few(x), y[:, [0, 31]]) < 0.02
    assert error(Projector(flat.shifted(drift))(x[24]), y[24]) > 0.08
    found = ConeProjector(curved, replace(WHOLE, slices=(24,))).inverse(y)[0]
    assert error(found, x[24]) < 0.1
    assert float(found[20:28, 20:28].mean()) == pytest.approx(0.6, abs=0.004)


@pytest.mark.parametrize("source", [34, 40])
def test_fbp_of_an_offset_arc_whose_source_is_close(source, error):
    geometry = Geometry.of(SIZE, np.arange(180) * np.pi / 90, 40, 6, source, curved=True)
    y = ellipsoids.on_an_arc(geometry.angles, source, geometry.columns, np.zeros(1), RADIUS, 2)
    inside = IMAGE > 0
    assert error(fbp(geometry, torch.from_numpy(y[0]))[inside], IMAGE[inside]) < 0.08


@BEAMS
def test_drift_and_tilt_move_the_picture_as_they_say(source):
    circle = Geometry.of(SIZE, [0.3, 2], DETECTORS, 27, source)
    x = torch.zeros(48, SIZE, SIZE)
    x[31:35, 22:26, 22:26] = 1  # on the axis, 9 slices above the middle
    y = ConeProjector(circle.tilted(0.1).shifted([2, -1], [0.5, -3]), WHOLE)(x).numpy()
    mass = y.sum((0, 2))
    columns, rows = y.sum(0) @ circle.columns / mass, HEIGHTS @ y.sum(2) / mass
    assert columns == pytest.approx(9 * np.sin(0.1) + np.array([2, -1]), abs=0.03)
    assert rows == pytest.approx(9 * np.cos(0.1) + np.array([0.5, -3]), abs=0.03)


@pytest.mark.parametrize("curved", [False, True])
def test_cropping_binning_and_selecting_keep_the_rays(curved, error):
    geometry = Geometry.of(SIZE, [0.3, 2, 4], DETECTORS, 27, 60, curved=curved).shifted([1, 0, -2])
    y = Projector(geometry)(IMAGE)
    assert error(Projector(geometry.cropped(5, 40).select([2, 0]))(IMAGE), y[[2, 0], 5:40]) < 1e-6
    small = IMAGE.view(24, 2, 24, 2).mean((1, 3))
    assert error(2 * Projector(geometry.resampled(24, 30))(small), y.view(3, -1, 2).mean(2)) < 0.03
    assert error(2 * Projector(geometry.resampled(24, 20))(small), y.view(3, -1, 3).mean(2)) < 0.04


@BEAMS
def test_the_vectors_of_a_circle_are_that_circle(source):
    circle = Geometry.even(16, 4, source)
    found = Geometry.from_vectors(16, circle.vectors.table, 16, parallel=source is None)
    assert found.is_circle and (found.center, found.source) == (7.5, source)
    assert found.angles == pytest.approx(circle.angles)
    assert circle.shifted(0).tilted(0) == circle and not circle.shifted(1).couples_rows


def test_vectors_are_stored_whole():
    acquisition = Acquisition(rig(5, 100)[1], cone=replace(WHOLE, pitch=2))
    stored = json.loads(json.dumps(acquisition.as_attributes()))
    assert Acquisition.from_attributes(stored, 5, DETECTORS) == acquisition


def test_cameras_that_look_down_have_a_planar_operator(error):
    acquisition = Acquisition(rig(5, 100, elevation=0.1)[1], cone=WHOLE)
    A = acquisition.planar.operator()
    assert acquisition.operator().planar == A
    assert error(A(IMAGE), Projector(acquisition.geometry.upright())(IMAGE)) < 1e-6


def restated(**changes):
    stored = Acquisition(Geometry.even(8, 3, 100).shifted([0, 1, 0])).as_attributes()
    return Acquisition.from_attributes(stored | changes, 3, 8)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Geometry.of(8, [0], curved=True), "--source-to-axis"),
        (lambda: Geometry.of(8, [0], 40, source=10, curved=True), "behind the source"),
        (lambda: Geometry.of(8, [0], source=20, curved=True).tilted(0.1), "cannot be tilted"),
        (lambda: Geometry.from_vectors(8, np.zeros(12), 8), "rays cross"),
        (lambda: Acquisition(Geometry.even(8, 2).tilted(0.1)).operator(), "names no rows"),
        (lambda: Acquisition.from_attributes({"vectors": [[1, 2]]}, 1, 8), "damaged"),
        (lambda: restated(angles=[0, 1, 2]), "do not match"),
        (lambda: restated(source=120), "do not match"),
    ],
)
def test_impossible_vectors_are_refused(make, message):
    with pytest.raises(SvctError, match=message):
        make()

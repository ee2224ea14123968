"""Rigs of uneven cameras, against exact projections of Gaussian blobs and of ellipsoids."""

import re

import numpy as np
import pytest
import torch
import zarr

from examples import flickering_jet as jet
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.cameras.fit import UNKNOWNS, fit_cameras
from svct_tools.store.store import Store
from tests import ellipsoids

SIZE = 48
UNEVEN, IDEAL = jet.cameras(SIZE), jet.cameras(SIZE, uneven=False)


def values(ran):
    store = Store(ran.path)
    return store.read(0, len(store))


def distance(found, truth):
    return np.linalg.norm(np.squeeze(found) - np.squeeze(truth)) / np.linalg.norm(truth)


def saved(path, array):
    np.save(path, array)
    return path


@pytest.fixture
def table(tmp_path):
    jet.write_table(tmp_path / "cameras.csv", UNEVEN)
    return tmp_path / "cameras.csv"


@pytest.fixture(scope="module")
def filmed():
    """The truth and the uneven cameras' views, with frames as slices."""
    return tuple(part[:, 0] for part in jet.series(40, 1, SIZE, UNEVEN, noise=0.003))


def test_project_follows_the_table_and_its_export_reads_back(svct, tmp_path, table):
    truth, exact = (part[0] for part in jet.series(1, 2, SIZE, UNEVEN, noise=0))
    made = svct("project", saved(tmp_path / "x.npy", truth), "--cameras", table, "--sigma-y", 0.01)
    assert distance(values(made), exact) < 0.01
    plain = values(svct("reconstruct", made.path, "--method", "fbp"))
    ideal = svct("project", tmp_path / "x.npy", "--views", 6, "--sigma-y", 0.01).path
    assert distance(plain, values(svct("reconstruct", ideal, "--method", "fbp"))) < 0.04
    export = svct("export", made.path, "-o", tmp_path / "y.npy").path
    for given in ([export], [export, "--cameras", table], [made.path, "--cameras", table]):
        assert distance(values(svct("reconstruct", *given, "--method", "fbp")), plain) < 1e-3


def test_views_in_another_order_keep_their_own_cameras(svct, tmp_path, table, filmed):
    scan = saved(tmp_path / "y.npy", filmed[1][0])
    ran = svct("prepare", scan, "--cameras", table, "--views", "4,1,0,3,2,5")
    for made in (ran, svct("prepare", scan, "--like", ran.path)):
        stored = Store(made.path).attributes
        found = np.c_[np.rad2deg(stored["angles"]), stored["gains"]]
        np.testing.assert_allclose(found, UNEVEN[stored["views"]][:, [0, 3]], atol=1e-4)


def test_counts_are_recognised_at_unequal_exposures(svct, tmp_path, table, filmed):
    integrals = filmed[1][:4] / filmed[1].max()
    counts = np.round(np.c_[[5e3, 1e4, 2500, 5e3, 5e3, 15e3]] * np.exp(-integrals))
    ran = svct("prepare", saved(tmp_path / "y.npy", counts), "--axes", "tvd", "--cameras", table)
    assert distance(zarr.open_array(ran.path)[:], integrals) < 0.02


def test_gains_keep_the_adjoint_exact():
    geometry = Geometry.even(8, 3).with_cameras([3, 4, 3.5], [1, 1.1, 0.9])
    A = Acquisition(geometry, gains=(0.5, 1, 2)).operator()
    x, y = torch.rand(8, 8), torch.rand(3, 8)
    assert float((A(x) * y).sum()) == pytest.approx(float((x * A.T(y)).sum()), rel=1e-5)


@pytest.mark.parametrize("zoom", [1, 0.7])
def test_stated_cameras_do_not_raise_the_noise(svct, tmp_path, zoom):
    cameras = UNEVEN * (1, 1, zoom, 1) * np.where(np.eye(6, 4, 3), 2, 1)
    jet.write_table(table := tmp_path / "cameras.csv", cameras)
    clean = jet.series(1, 3, SIZE, cameras, noise=0)[1][0]
    scan = saved(tmp_path / "y.npy", np.random.default_rng(0).normal(clean, 0.05))
    ran = svct("prepare", scan, "--cameras", table)
    assert Store(ran.path).attributes["sigma_y"] == pytest.approx(0.05, rel=0.15)
    assert "contradict" not in ran.stderr
    jet.write_table(table, cameras[[1, 0, 2, 3, 4, 5]])
    assert "Check " + str(table) in " ".join(
        svct("prepare", scan, "--cameras", table).stderr.split()
    )


def test_auto_finds_the_cameras_of_a_series_and_like_reuses_them(svct, tmp_path, table, filmed):
    scan = saved(tmp_path / "y.npy", filmed[1])
    options = "--axes", "tvd", "--frames", "0", "--angles", table, "--cameras", "auto"
    ran = svct("prepare", scan, *options)
    fitted = Store(ran.path).attributes["findings"]["cameras"]["value"]
    assert "No data can show a shift" in ran.stderr
    np.testing.assert_allclose(fitted["magnification"], UNEVEN[:, 2], atol=0.01)
    np.testing.assert_allclose(fitted["gain"], UNEVEN[:, 3], atol=0.01)
    angles = np.deg2rad(UNEVEN[:, 0])
    shifts = np.column_stack([np.cos(angles), np.sin(angles)]) * UNEVEN[:, 2:3]
    assert np.linalg.lstsq(shifts, fitted["center"] - UNEVEN[:, 1], rcond=None)[1] < 0.1**2
    again = svct("prepare", saved(tmp_path / "z.npy", filmed[1][:2]), "--like", ran.path)
    first, second = (Store(each.path).attributes for each in (ran, again))
    np.testing.assert_allclose(second["vectors"], first["vectors"], atol=1e-5)
    np.testing.assert_allclose(second["gains"], first["gains"], atol=1e-5)


def test_auto_does_not_take_a_steady_oval_for_the_cameras():
    oval = np.array([[(0.5, x, x / 2, 3.0) for x in (-6, -2, 2, 6)]])
    y = np.random.default_rng(0).normal(jet.film(oval, IDEAL, SIZE), 0.05, (30, 6, SIZE))
    fitted = fit_cameras(y, Geometry.even(SIZE, 6), UNKNOWNS)
    assert not fitted.shifts.any()
    assert {*fitted.magnifications, *fitted.gains} == {1}
    assert fitted.errors["magnification"] > 0.015


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gain\n1\n1\n1\n1\n1", "has 5 rows"),
        ("angle_deg,zoom\n" + "0,1\n" * 6, "unknown column 'zoom'"),
        ("center,gain\n" + "20,1\n" * 5 + "20,0", "Row 6 .* above zero"),
        ("center,gain\n20,\n" + "20,1\n" * 5, "Row 1 .* finite gain"),
        ("center\n" + "99\n" * 6, "off the detector"),
        ("angle_deg,center,gain\n" + "0,20,5%\n" * 6, "gain .* only numbers"),
        ("0,1\n" * 6, "needs a header"),
    ],
)
def test_a_wrong_table_is_named(svct, tmp_path, filmed, text, message):
    (table := tmp_path / "wrong.csv").write_text(text)
    scan = saved(tmp_path / "y.npy", filmed[1][0])
    error = svct("prepare", scan, "--axes", "vd", "--cameras", table, fails=True).stderr
    assert "wrong.csv" in error
    assert re.search(message, error)


def test_phase_loses_each_frames_constants_and_tilts(svct, tmp_path, table, filmed):
    flow, rng = -filmed[1][:6], np.random.default_rng(0)
    drift = rng.normal(0, 20, (6, 6, 1)) + rng.normal(0, 0.2, (6, 6, 1)) * np.arange(SIZE)
    options = "--axes", "tvd", "--cameras", table, "--values", "phase"
    store = Store(svct("prepare", saved(tmp_path / "y.npy", flow + drift), *options).path)
    assert distance(store.read(0, 6), flow) < 0.015
    assert store.attributes["sign"] == -1


@pytest.mark.parametrize("stated", [[], ["--values", "phase"]])
def test_wrapped_phase_is_named(svct, tmp_path, table, filmed, stated):
    scan = saved(tmp_path / "y.npy", np.angle(np.exp(0.6j * filmed[1][0])))
    assert "wrapped phase" in svct("prepare", scan, "--cameras", table, *stated, fails=True).stderr


def laboratory(views, voxel, order):
    """Tilted cone beams in voxels with Z as the axis, and in mm with their axes in this order."""
    angles = np.arange(views) * 2 * np.pi / views + 0.2
    vectors = ellipsoids.cameras(angles, 90, np.random.default_rng(0), roll=0.05, elevation=0.08)
    return vectors, (voxel * vectors.reshape(-1, 4, 3)[..., order]).reshape(-1, 12)


def test_vectors_in_mm_give_the_volume_about_any_axis(svct, tmp_path):
    (vectors, in_mm), heights = laboratory(36, (0.2, -0.2, 0.2), [0, 2, 1]), np.arange(32) - 15.5
    np.savetxt(file := tmp_path / "vectors.txt", in_mm)
    y = 0.2 * ellipsoids.of_vectors(vectors, 32, heights, 11, fine=2)
    ran = svct("reconstruct", saved(tmp_path / "y.npy", y), "--vectors", file, "--method", "fbp")
    radius = 11 * 0.2 / Store(ran.path).attributes["pixel_size"]
    assert distance(values(ran), ellipsoids.volume(32, heights, radius)) < 0.2

    volume = saved(tmp_path / "x.npy", ellipsoids.volume(32, heights, radius))
    made = svct("project", volume, "--vectors", file, "--sigma-y", 0)
    assert distance(values(made) * Store(made.path).attributes["pixel_size"], y) < 0.04


def test_vectors_mean_what_they_do_in_astra(svct, tmp_path):
    """ASTRA projects only planes without a GPU, and the Y of those points up."""
    astra = pytest.importorskip("astra")
    x, angles = jet.series(1, 1, SIZE, IDEAL)[0][0, 0], np.array([0.1, 1.3, 2.9, 4.4])
    cone = astra.create_proj_geom("cone", 1.5, 1.5, 1, SIZE, angles, 100, 50)
    np.savetxt(file := tmp_path / "vectors.txt", astra.geom_2vec(cone)["Vectors"])
    fan = astra.create_proj_geom("fanflat", 1.5, SIZE, angles, 100, 50)
    projector = astra.create_projector("line_fanflat", fan, astra.create_vol_geom(SIZE))
    theirs = astra.create_sino(x[::-1].copy(), projector)[1]
    made = svct("project", saved(tmp_path / "x.npy", x), "--vectors", file, "--sigma-y", 0)
    assert distance(values(made), theirs) < 0.01


def test_gains_are_fitted_with_vectors_and_a_cut_off_view_is_no_zero(svct, tmp_path):
    (vectors, in_mm), gains = laboratory(3, 1, [0, 2, 1]), np.array([0.8, 1, 1.25])
    np.savetxt(file := tmp_path / "vectors.txt", in_mm)
    column = [
        (value, (x, y, 0), (a, b, 99)) for value, (x, y, _), (a, b, _) in ellipsoids.ELLIPSOIDS
    ]
    y = ellipsoids.of_vectors(vectors, 40, np.arange(24) - 11.5, 11, shapes=column, fine=2)
    y = np.random.default_rng(0).normal(y * gains[:, None], 0.05)
    y[18:, 1] = 0
    ran = svct("prepare", saved(tmp_path / "y.npy", y), "--vectors", file, "--cameras", "auto")
    np.testing.assert_allclose(Store(ran.path).attributes["gains"], gains, rtol=0.01)
    dead = np.isinf(Store(ran.path / "noise.zarr").read(0, 24))
    assert (dead == (y == 0)).all()
    assert "contradict" not in ran.stderr

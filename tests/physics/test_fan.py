from dataclasses import replace

import pytest
import torch

from svct_tools import Geometry, Projector, SvctError
from svct_tools.physics import backprojection
from svct_tools.physics.fbp import fbp
from svct_tools.physics.region import Region
from svct_tools.physics.truncation import extended
from tests import ellipses


def exact(geometry, radius):
    g = geometry
    return torch.from_numpy(ellipses.sinogram(g.angles, g.detectors, radius, g.center, g.source))


def test_rays_are_astras_fanflat(error):
    astra = pytest.importorskip("astra")
    angles, x = ellipses.turn(9, 360), ellipses.image(96, 40)
    beam = astra.create_proj_geom("fanflat", 1.5, 110, angles, 150, 75)
    projector = astra.create_projector("strip_fanflat", beam, astra.create_vol_geom(96))
    geometry = Geometry.of(96, angles, 110, source=150)
    ours, theirs = Projector(geometry)(torch.from_numpy(x)), astra.create_sino(x, projector)[1]
    assert error(ours, exact(geometry, 40)) < 1.5 * error(theirs, exact(geometry, 40)) < 0.02


@pytest.mark.parametrize("limit", [backprojection.MATRIX_LIMIT, 0])
@pytest.mark.parametrize(
    ("degrees", "first", "center"), [(360, 0, None), (216, 1, 37), (-270, 4, None), (360, 0, 12)]
)
def test_fbp_of_a_full_turn_a_short_scan_and_an_offset_detector(
    limit, degrees, first, center, monkeypatch
):
    monkeypatch.setattr(backprojection, "MATRIX_LIMIT", limit)
    geometry = Geometry.of(64, first + ellipses.turn(150, degrees), 72, center, source=120)
    found, truth = fbp(geometry, exact(geometry, 28)), ellipses.image(64, 28)
    assert ellipses.distance(found, truth) < 0.07
    assert found[truth > 0].mean() == pytest.approx(truth[truth > 0].mean(), rel=0.03)


@pytest.mark.parametrize("limit", [backprojection.MATRIX_LIMIT, 0])
@pytest.mark.parametrize("source", [None, 90])
def test_a_region_is_that_part_of_the_grid(source, limit, error, monkeypatch):
    monkeypatch.setattr(backprojection, "MATRIX_LIMIT", limit)
    whole, region = Geometry.even(40, 11, source), Region(3, 17, 20)
    x = torch.rand(2, 20, 20)
    y = Projector(region.of(whole))(x)
    assert error(y, Projector(whole)(region.on_grid(x, 40))) < 1e-5
    assert error(fbp(region.of(whole), y), fbp(whole, y)[:, 3:23, 17:37]) < 0.03


def test_a_source_inside_the_image_is_refused():
    with pytest.raises(SvctError, match="--source-to-axis"):
        replace(Geometry.even(64, 3), source=40)


def test_cut_views_are_extended_for_any_back_end():
    class Other(Projector):
        pass

    A, y = extended(Other(Geometry.of(16, [0, 1], 8)), torch.ones(1, 2, 8))
    assert A.geometry.detectors == y.shape[-1] == 16
    assert y[0, 0, 0] == 0 < y[0, 0, 3] < 1

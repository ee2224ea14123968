from dataclasses import replace

import numpy as np
import pytest
import torch

from svct_tools import Geometry
from svct_tools.physics import blocks as module
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.blocks import blocks, predicting
from svct_tools.physics.cone import Cone
from tests import ellipsoids

WHOLE = Cone(15.5, (*range(32),), (*range(32),))
DRIFT = np.random.default_rng(0).uniform(-1, 1, (2, 9))
CONE = Acquisition(Geometry.even(32, 9, 80), cone=WHOLE)
TILTED_CONE = replace(CONE, geometry=CONE.geometry.tilted(0.05).shifted(*DRIFT))
TILTED = Acquisition(Geometry.even(32, 9).tilted(0.1).shifted(*DRIFT), sigma_y=0.1, cone=WHOLE)
VOLUME = torch.from_numpy(ellipsoids.volume(32, np.arange(32) - 15.5, 14)).float()


@pytest.mark.parametrize("acquisition", [CONE, TILTED_CONE])
def test_slabs_make_each_item_once_and_explain_their_own_rows(acquisition, error, monkeypatch):
    monkeypatch.setattr(module, "SLAB_VOXELS", 8 * 32**2)
    y, found = acquisition.operator()(VOLUME), blocks(acquisition, range(32))
    assert len(found) > 1 and [item for block in found for item in block.items] == [*range(32)]
    assert blocks(acquisition, [found[1].items[2]]) == found[1:2]
    for block in found:
        x = VOLUME[np.clip(block.slices, 0, 31)]
        assert torch.equal(x[block.kept], VOLUME[block.items])
        assert error(block.acquisition.operator()(x), y[block.rows]) < 1e-5


@pytest.mark.parametrize("acquisition", [CONE, TILTED_CONE])
def test_a_part_of_a_volume_predicts_only_the_rows_that_it_explains(acquisition, error):
    y, (part, rows) = acquisition.operator()(VOLUME), acquisition.with_slices(range(14, 27))
    (block,) = predicting(part, 13, 4)
    assert 3 < len(block.rows) < 13
    assert (
        error(block.acquisition.operator()(VOLUME[14:27][block.items]), y[rows][block.rows]) < 1e-5
    )
    assert [block.slices[i] for i in block.kept] == [rows[row] for row in block.rows]
    assert not list(predicting(acquisition.with_slices([28])[0], 1, 4))


def test_a_tilted_parallel_beam_is_interpolated_to_its_slices(error):
    y = TILTED.operator()(VOLUME).numpy()
    (block,) = blocks(TILTED, [22, 9])
    sinograms, _ = block.arrange(y[block.rows])
    expected = block.acquisition.operator()(VOLUME[[22, 9]])
    assert error(sinograms, expected) < 0.02 and error(y[[22, 9]], expected) > 0.06
    (alone,) = blocks(TILTED, [9])
    np.testing.assert_allclose(alone.arrange(y[alone.rows])[0][0], sinograms[1], atol=1e-5)
    (top,) = blocks(TILTED, [31])
    assert 0.1 < np.isinf(top.arrange(y[top.rows])[1]).mean() < 0.5


def test_a_slice_alone_gets_the_rows_at_both_ends_of_a_tilted_detector():
    wide = replace(TILTED, geometry=Geometry.of(256, [0, 1], 512, 250).tilted(0.04))
    y = np.random.default_rng(0).random((32, 2, 512))
    (alone,), (together,) = blocks(wide, [16]), blocks(wide, range(32))
    sinogram, levels = alone.arrange(y[alone.rows])
    np.testing.assert_allclose(sinogram[0], together.arrange(y)[0][16], atol=1e-6)
    assert levels is None


def test_deflections_on_a_tilted_detector_are_inverted_as_such(error):
    tilted = replace(TILTED, geometry=Geometry.even(32, 40).tilted(0.1), values="deflections")
    A = tilted.operator()
    assert error(A.inverse(A(VOLUME))[8:24], VOLUME[8:24]) < 0.15
    assert A.coupled and A.planar == tilted.planar.operator()


def test_plain_slices_are_their_own_blocks():
    plain = replace(CONE, cone=None)
    assert [list(block.rows) for block in predicting(plain, 5, 2)] == [[0, 1], [2, 3], [4]]

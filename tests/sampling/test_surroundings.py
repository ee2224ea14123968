"""The haze around a frame."""

import pytest
import torch

from svct_tools import Geometry
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.frame import Frame
from svct_tools.sampling.surroundings import surroundings

SIZE = 96


@pytest.mark.parametrize("values", ["integrals", "deflections"])
@pytest.mark.parametrize("source", [None, 200])
@pytest.mark.parametrize("views", [1, 2, 3, 6])
def test_few_views_do_not_amplify_noise(views, source, values):
    taken = Acquisition(Geometry.even(SIZE, views, source=source), values)
    y = torch.randn(4, views, SIZE, generator=torch.Generator().manual_seed(0))
    for margin in (6, 12, 24):
        haze = surroundings(y, taken, Frame(margin + 1, margin - 2, SIZE - 2 * margin))
        assert taken.operator()(haze).std() < y.std()


def test_an_even_haze_is_explained_on_the_rays_that_miss_the_frame():
    taken, frame = Acquisition(Geometry.even(SIZE, 12)), Frame(30, 26, 40)
    A, missing = taken.operator(), torch.from_numpy(frame.missed_by(taken.geometry))
    y = A(torch.ones(1, SIZE, SIZE))
    haze = surroundings(y, taken, frame)
    assert not haze[0, 30:70, 26:66].any()
    assert (A(haze) - y)[0, missing].norm() < 0.1 * y[0, missing].norm()

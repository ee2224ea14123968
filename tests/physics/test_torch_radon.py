import sys

import pytest
import torch

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.projector import Projector
from svct_tools.physics.torch_radon import TorchRadonProjector


@pytest.mark.parametrize("has_cuda", [False, True])
def test_says_how_to_install_it(has_cuda, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setitem(sys.modules, "torch_radon", None)
    with pytest.raises(SvctError, match=r"inside a conda environment.*carterbox-torch-radon>=2"):
        TorchRadonProjector(Geometry.even(8, 3), "cuda")


def test_an_off_centre_axis_is_refused():
    with pytest.raises(SvctError, match="centred"):
        TorchRadonProjector(Geometry.of(8, [0], center=3), "cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("views", [3, 18])
def test_agrees_with_the_built_in_projector(views, ellipse, error):
    pytest.importorskip("torch_radon")
    geometry = Geometry.even(128, views)
    theirs, ours = TorchRadonProjector(geometry, "cuda"), Projector(geometry, "cuda")
    x = ellipse(128).image().cuda() * torch.arange(1, 4, device="cuda")[:, None, None]
    y = ours(x)
    assert error(theirs(x), y) < 0.01
    assert error(theirs.T(y), ours.T(y)) < 0.1

"""The forms that a GPU takes, on a stand-in that is as strict as CUDA about devices."""

import pytest
import torch

from svct_tools import Geometry, Projector
from svct_tools.physics import backprojection
from svct_tools.physics.cone import Cone
from svct_tools.physics.cone_projector import ConeProjector
from tests.stand_in_gpu import stand_in_gpu

FAN = Geometry.of(8, [0.3, 2, 4], 10, source=20, curved=True).shifted([1, 0, -1])
TILTED = Geometry.even(8, 3, 20).tilted(0.1)


@pytest.mark.parametrize(
    "make",
    [
        lambda device: Projector(FAN, device, sparse=False),
        lambda device: ConeProjector(TILTED, Cone(1.5, (0, 1, 2, 3), (0, 1, 2, 3)), device),
    ],
    ids=["fan", "cone"],
)
def test_the_device_gives_what_the_cpu_does(make, error, monkeypatch):
    monkeypatch.setattr(backprojection, "MATRIX_LIMIT", 0)

    def results(A, x):
        return [result.cpu() for result in (A(x), A.T(A(x)), A.inverse(A(x)))]

    x = torch.rand(4, 8, 8)
    with stand_in_gpu() as device:
        found = results(make(device), x.to(device))
    assert max(map(error, found, results(make("cpu"), x))) < 1e-5

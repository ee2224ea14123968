import shutil

import numpy as np
import pytest
import torch

from svct_tools import Geometry, Projector
from svct_tools.physics import kernel, projector

GEOMETRIES = [
    Geometry.of(37, np.linspace(-4, 7, 13), 45, 20.3, source=40),
    Geometry.of(16, np.arange(8) * np.pi / 4, 50),
    Geometry.of(1, [0, 1], 2),
]
compiled = pytest.mark.skipif(not kernel.library(), reason="installed without a compiler")


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no compiler")
def test_it_is_built_where_there_is_a_compiler():
    assert kernel.library()


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_all_forms_agree_and_have_exact_adjoints(geometry, error, monkeypatch):
    x = torch.randn(3, geometry.size, geometry.size)
    y = torch.randn(3, geometry.views, geometry.detectors)
    stored, free = Projector(geometry, sparse=True), Projector(geometry, sparse=False)
    monkeypatch.setattr(projector, "is_compiled", lambda *_: False)
    for A in (free, Projector(geometry, sparse=False)):
        assert error(A(x), stored(x)) < 1e-5 and error(A.T(y), stored.T(y)) < 1e-5
        assert abs((A(x) * y).sum() - (x * A.T(y)).sum()) < 1e-6 * A(x).norm() * y.norm()


@compiled
def test_neither_batch_nor_threads_change_a_bit(monkeypatch):
    A, x = Projector(GEOMETRIES[0], sparse=False), torch.randn(11, 37, 37)
    alone = torch.stack([A.T(A(image)) for image in x])
    monkeypatch.setattr(kernel, "STEPS_A_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 5)
    assert torch.equal(A.T(A(x)), alone)

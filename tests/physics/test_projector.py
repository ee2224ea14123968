import numpy as np
import pytest
import torch

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.projector import Projector

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
both_forms = pytest.mark.parametrize("sparse", [True, False])
# Odd-sized, off-centre, narrower than the image, and more than one block each way.
AWKWARD = Geometry.of(71, np.linspace(-4, 7, 21), detectors=60, center=33.3)


@both_forms
@pytest.mark.parametrize("geometry", [Geometry.even(128, 36), AWKWARD])
def test_equals_astra(geometry, sparse, error):
    astra = pytest.importorskip("astra")
    beam = astra.create_proj_geom("parallel", 1, geometry.detectors, np.array(geometry.angles))
    beam = astra.geom_postalignment(beam, (geometry.detectors - 1) / 2 - geometry.center)
    projector = astra.create_projector("linear", beam, astra.create_vol_geom(geometry.size))
    x = torch.rand(geometry.size, geometry.size)
    _, expected = astra.create_sino(x.numpy(), projector)
    assert error(Projector(geometry, sparse=sparse)(x), expected) < 1e-4


def test_ellipse_has_its_closed_form(ellipse, error):
    geometry = Geometry.of(128, np.linspace(0, 6, 11), detectors=140, center=64.8)
    phantom = ellipse(128)
    assert error(Projector(geometry)(phantom.image()), phantom.sinogram(geometry)) < 0.01


@both_forms
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.float64, 1e-14)])
def test_adjoint_identity(sparse, dtype, tolerance):
    A = Projector(AWKWARD, dtype=dtype, sparse=sparse)
    x, y = torch.randn(71, 71, dtype=dtype), torch.randn(21, 60, dtype=dtype)
    assert abs((A(x) * y).sum() - (x * A.T(y)).sum()) < tolerance * A(x).norm() * y.norm()


@pytest.mark.parametrize("batch", [(), (1,), (2, 3), (12,)])
def test_sparse_equals_matrix_free_at_any_batch(batch, error):
    sparse, free = Projector(AWKWARD, sparse=True), Projector(AWKWARD, sparse=False)
    x, y = torch.randn(*batch, 71, 71).mT, torch.randn(*batch, 21, 60)
    assert sparse(x).shape == y.shape
    assert error(sparse(x), free(x)) < 1e-5
    assert error(sparse.T(y), free.T(y)) < 1e-5


@both_forms
def test_autograd_matches_finite_differences(sparse):
    A = Projector(Geometry.even(5, 3), dtype=torch.float64, sparse=sparse)
    for operator, shape in ((A, (2, 5, 5)), (A.T, (2, 3, 5))):
        point = torch.randn(shape, dtype=torch.float64, requires_grad=True)
        assert torch.autograd.gradcheck(operator, point, fast_mode=True)
        assert torch.autograd.gradgradcheck(operator, point, fast_mode=True)


def test_autocast_and_inference_mode_change_nothing(error):
    A, x = Projector(AWKWARD), torch.randn(4, 71, 71)
    with torch.inference_mode(), torch.autocast("cpu"):
        first = A(x).numpy()
    y = A(x.requires_grad_())
    y.square().sum().backward()
    assert error(first, y.detach()) < 1e-6
    assert error(x.grad, 2 * A.T(y.detach())) < 1e-6


def test_large_scans_are_matrix_free():
    assert not Projector(Geometry.even(2048, 1500)).sparse
    assert Projector(Geometry.even(128, 6)).sparse


def test_a_transposed_sinogram_is_refused():
    with pytest.raises(SvctError, match="21 x 60"):
        Projector(AWKWARD).T(torch.zeros(60, 21))

"""The compiled layers against torch's own, in float64."""

import copy

import pytest
import torch

from svct_tools.priors.compiled import layers
from svct_tools.priors.unet import EMBEDDING, Convolution, UNet, UNetBlock

pytestmark = pytest.mark.skipif(not layers.lanes(), reason="the layers are not compiled here")


def randomised(module):
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data.normal_(std=0.1)
    return module


def result_and_gradients(module, *inputs):
    inputs = [x.to(next(module.parameters())).requires_grad_() for x in inputs]
    y = module(*inputs)
    dy = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(y)
    return y, *torch.autograd.grad(y, [*inputs, *module.parameters()], dy)


def assert_close(found, expected):
    for a, b in zip(found, expected, strict=True):
        assert (a - b).norm() < 2e-5 * b.norm()


@pytest.fixture(params=[8, 16])
def each_vector_width(request, monkeypatch):
    if request.param > layers.lanes():
        pytest.skip("this CPU has no such vectors")
    monkeypatch.setattr(layers, "lanes", lambda: request.param)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("shape", [(1, 16, 1, 1), (3, 48, 10, 7), (5, 80, 13, 12)])
@pytest.mark.parametrize("outputs", [16, 112])
def test_a_convolution_and_its_gradients(shape, outputs, each_vector_width, two_threads):
    layer, x = randomised(Convolution(shape[1], outputs)), torch.randn(shape)
    found = result_and_gradients(layer, x)
    assert "Convolve" in type(found[0].grad_fn).__name__
    assert_close(found, result_and_gradients(layer.double(), x))


@pytest.mark.parametrize("noise_levels", [1, 4])
@pytest.mark.parametrize("magnitude", [1, 300])
def test_a_block_and_its_gradients(noise_levels, magnitude, each_vector_width, two_threads):
    block = randomised(UNetBlock(48))
    inputs = 1 + torch.randn(4, 48, 11, 14), magnitude * torch.randn(noise_levels, EMBEDDING)
    found = result_and_gradients(block, *inputs)
    assert "ResidualBlock" in type(found[0].grad_fn).__name__
    assert_close(found, result_and_gradients(block.double(), *inputs))


def test_an_image_has_the_same_bits_in_any_batch(two_threads):
    block, x = randomised(UNetBlock(32)), torch.randn(7, 32, 12, 12)
    embedding = torch.randn(1, EMBEDDING)
    together = block(x, embedding)
    torch.set_num_threads(1)
    assert torch.equal(together, torch.cat([block(one, embedding) for one in x.split(1)]))


def test_nan_comes_through():
    x = torch.randn(2, 16, 8, 8)
    x[0, 3, 4, 4] = torch.nan
    y = randomised(UNetBlock(16))(x, torch.randn(1, EMBEDDING))
    assert y[0].isnan().any() and y[1].isfinite().all()


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_plug_ins_can_differentiate_in_every_way():
    network = randomised(UNet(3, 2, 32)).requires_grad_(False)
    x, v = torch.randn(2, 1, 3, 16, 16)

    def derivatives(network, x, v):
        def f(x):
            return network(x, x.new_zeros(1)).square().sum()

        with torch.autograd.forward_ad.dual_level():
            dual = f(torch.autograd.forward_ad.make_dual(x, v))
            forward = torch.autograd.forward_ad.unpack_dual(dual).tangent
        return forward, torch.func.grad(f)(x), torch.autograd.functional.vhp(f, x, v)[1]

    reference = copy.deepcopy(network).double()
    assert_close(derivatives(network, x, v), derivatives(reference, x.double(), v.double()))

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from svct_tools.physics import backprojection as module
from svct_tools.physics.fbp import fbp
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.joseph import Span

EVEN = np.arange(0, 180, 2.0)
SCANS = {
    "even": EVEN,
    "0 and 180": np.arange(0, 181, 2.0),
    "full turn": np.arange(0, 360, 2.0),
    "three quarters": np.arange(0, 270, 2.0),
    "uneven": np.r_[0:60:0.5, 60:180:2],
    "shuffled with repeats": np.random.default_rng(0).permutation(np.r_[EVEN, EVEN[:30]]),
}


@pytest.fixture(params=["matrix", "tables"], autouse=True)
def form(request, monkeypatch):
    if request.param == "tables":
        monkeypatch.setattr(module, "MATRIX_LIMIT", 0)


@pytest.mark.parametrize("scan", SCANS)
def test_any_list_of_angles_gives_the_truth_at_its_own_scale(scan, ellipse, error):
    geometry, phantom = Geometry.of(64, np.radians(SCANS[scan])), ellipse(64)
    image, truth = fbp(geometry, phantom.sinogram(geometry)), phantom.image()
    assert error(image, truth) < 0.07
    assert image[truth == 1].median() == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(
    ("size", "detectors", "center"),
    [(64, 64, None), (63, 63, None), (64, 63, None), (64, 80, 33.3)],
)
def test_the_object_stays_in_place(size, detectors, center, ellipse):
    geometry, phantom = Geometry.of(size, np.radians(EVEN), detectors, center), ellipse(size)
    image = fbp(geometry, phantom.sinogram(geometry))
    image *= image > 0.1
    offsets = torch.arange(size) - (size - 1) / 2
    centroid = [float(image.sum(axis) @ offsets / image.sum()) for axis in (0, 1)]
    assert centroid == pytest.approx([phantom.x, phantom.y], abs=0.03)


def test_corners_are_empty(ellipse):
    geometry = Geometry.even(64, 90)
    image = fbp(geometry, ellipse(64).sinogram(geometry))
    assert abs(image[:6, :6].mean()) < 0.003


def test_a_missing_wedge_adds_no_streaks_from_its_edges(ellipse, error):
    skimage = pytest.importorskip("skimage.transform")
    degrees = np.arange(0, 120, 2.0)
    geometry = Geometry.of(63, np.radians(degrees), detectors=101)
    y = ellipse(63).sinogram(geometry)
    equal_weights = skimage.iradon(y.numpy().T, degrees, output_size=63, circle=False)
    assert error(fbp(geometry, y), equal_weights) < 0.003


def test_equals_scikit_image_at_its_centre(error):
    """With an even number of detectors, its axis is detector D // 2."""
    skimage = pytest.importorskip("skimage.transform")
    geometry = Geometry.of(63, np.radians(EVEN), detectors=100, center=50)
    y = torch.randn(90, 100)
    expected = skimage.iradon(y.numpy().T, EVEN, output_size=63, circle=False)
    assert error(fbp(geometry, y), expected) < 0.02


@pytest.mark.parametrize("source", [None, 40])
def test_the_form_for_a_gpu_has_the_same_values_and_gradients(source, error, monkeypatch):
    monkeypatch.setattr(module, "MATRIX_LIMIT", 2**23)
    geometry, y = Geometry.even(16, 5, source), torch.randn(3, 5, 16, requires_grad=True)
    sampled = module.back_project_rows(geometry, Span(), Span(), y[:, None])
    both = sampled.flatten(1), module.back_project(geometry, y).flatten(1)
    assert error(*(images.detach() for images in both)) < 1e-5
    assert error(*(torch.autograd.grad(images.square().sum(), y)[0] for images in both)) < 1e-5


def test_a_gpu_gets_a_few_operations_for_a_whole_batch():
    operations = []

    class Counting(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            operations.append(function)
            return function(*args, **kwargs or {})

    y = torch.empty(16, 180, 256, device="meta")
    with Counting():
        module.back_project(Geometry.even(256, 180), y)
    assert 0 < len(operations) < 200


def test_batches_types_and_units(error):
    geometry, y = Geometry.even(16, 5), torch.randn(2, 3, 5, 16, dtype=torch.float64)
    images = fbp(geometry, 1000 * y)
    assert (images.shape, images.dtype) == ((2, 3, 16, 16), torch.float64)
    assert error(images[1, 2], 1000 * fbp(geometry, y[1, 2].float())) < 1e-5

import numpy as np
import pytest
import zarr
from skimage.data import shepp_logan_phantom

from svct_tools.errors import SvctError
from svct_tools.phantoms.assorted import random_assorted
from svct_tools.phantoms.ellipses import SHEPP_LOGAN, draw_ellipses
from svct_tools.phantoms.flows import random_flow
from svct_tools.phantoms.kinds import KINDS
from svct_tools.phantoms.structures import STRUCTURES


def draw(kind, seed, size):
    return KINDS[kind](np.random.default_rng(seed), size)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("size", "count"), [(8, 40), (33, 40), (256, 2)])
def test_images_are_float32_in_the_unit_range(kind, size, count):
    for seed in range(count):
        image = draw(kind, seed, size)
        assert (image.shape, image.dtype) == ((size, size), np.float32)
        assert 0 <= image.min() <= image.max() <= 1


@pytest.mark.parametrize("kind", KINDS)
def test_the_generator_alone_decides_the_image(kind):
    assert np.array_equal(draw(kind, 1, 32), draw(kind, 1, 32))
    assert np.array_equal(draw(kind, 1, 32), draw(kind, 2, 32)) == (kind == "shepp-logan")


@pytest.mark.parametrize("kind", KINDS)
def test_tiny_sizes_are_refused(kind):
    with pytest.raises(SvctError, match="--size"):
        draw(kind, 0, 1)


def test_shepp_logan_equals_scikit_image_averaged_over_pixels():
    reference = shepp_logan_phantom().reshape(100, 4, 100, 4).mean((1, 3))
    error = draw("shepp-logan", 0, 100) - reference
    assert np.abs(error).mean() < 0.006
    assert np.abs(error[20:83, 32:68]).max() < 0.04  # Inside the skull; contrasts are 0.1.


@pytest.mark.parametrize("size", [64, 65])
def test_shepp_logan_has_the_mass_of_its_ellipses(size):
    mass = sum(value * np.pi * a * b for value, a, b, *_ in SHEPP_LOGAN)
    assert 4 * draw("shepp-logan", 0, size).mean() == pytest.approx(mass, rel=0.003)


def test_a_pixel_holds_the_area_that_the_ellipse_covers():
    axis = (np.arange(32 * 16) + 0.5) / (16 * 16) - 1
    z = (axis - 1j * axis[:, None] - (0.1 + 0.2j)) * np.exp(-1j * np.radians(30))
    inside = (z.real / 0.7) ** 2 + (z.imag / 0.4) ** 2 < 1
    area = inside.reshape(32, 16, 32, 16).mean((1, 3))
    np.testing.assert_allclose(draw_ellipses([(1, 0.7, 0.4, 0.1, 0.2, 30)], 32), area, atol=0.06)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_structures_are_antialiased_shares(structure):
    shares = np.stack([structure(np.random.default_rng(seed), 48, 24.0) for seed in range(8)])
    assert -1e-6 <= shares.min() <= shares.max() <= 1 + 1e-6
    assert shares.std() > 0.05
    assert ((shares > 0.1) & (shares < 0.9)).mean() > 0.01


def test_objects_are_whole_cropped_and_absent_dim_and_bright():
    images = np.stack([draw("objects", seed, 64) for seed in range(200)])
    peak = images.max((1, 2))
    rim = np.maximum(images[:, [0, -1]].max((1, 2)), images[:, :, [0, -1]].max((1, 2)))
    assert ((peak > 0.2) & (rim == 0)).mean() > 0.15
    assert (rim > 0.2).mean() > 0.25
    assert 0 < (peak < 0.05).mean() < 0.1
    assert ((peak > 0.2) & (peak < 0.5)).mean() > 0.05
    assert (peak > 0.9).mean() > 0.1


def test_flows_include_smooth_clouds_and_bright_cores_in_faint_mist():
    flows = np.stack([random_flow(np.random.default_rng(seed), 64, 26, 0j) for seed in range(100)])
    flows /= flows.max((1, 2), keepdims=True)
    steepest = np.abs(np.diff(flows)).max((1, 2))
    core, mist = (flows > 0.5).sum((1, 2)), ((flows > 0.01) & (flows < 0.2)).sum((1, 2))
    assert (steepest < 0.15).mean() > 0.1
    assert (mist > 10 * core).mean() > 0.15


def test_assorted_phantoms_cut_objects_out_of_real_images_and_credit_them(svct, tmp_path):
    np.savez(tmp_path / "real.npz", images=np.ones((2, 16, 16), "f4"), credit="A. Author")
    real = svct("import", tmp_path / "real.npz", "--size", 16, "--window", "0:1").path
    command = "phantoms", "assorted", "-n", 24, "--size", 16
    mixed = zarr.open_array(svct(*command, "--images", real).path)
    assert mixed.attrs["credits"] == ["Synthetic images: svct phantoms assorted", "A. Author"]
    assert "for assorted" in svct("phantoms", "jet", "--images", real, fails=True).stderr
    asked = []
    for seed in range(100):
        random_assorted(np.random.default_rng(seed), 16, lambda _: asked.append(1) or np.eye(8))
    assert len(asked) == pytest.approx(30, abs=14)

import h5py
import numpy as np
import pytest
import torch
from skimage.transform import radon

from svct_tools.physics.projector import Projector
from svct_tools.physics.rebin import slice_sinograms
from svct_tools.physics.tv import tv


@pytest.fixture(scope="module")
def tooth(data):
    with h5py.File(data / "measured/tooth.h5") as file:
        return [file["exchange"][name][:] for name in ("data", "theta", "data_white", "data_dark")]


@pytest.fixture(scope="module")
def hl60(data):
    with np.load(data / "measured/hl60_phase_sinogram.npz") as file:
        return file["sinogram"], file["angles_rad"]


@pytest.mark.parametrize(("step", "tolerance"), [(1, 0.25), (10, 0.75)])
def test_tooth(tooth, scan_of, step, tolerance):
    scan = scan_of(*tooth, views=slice(0, None, step))
    assert scan.center == pytest.approx(295.75, abs=tolerance)
    assert (scan.count, scan.warnings) == (2, [])
    sinogram, sigma = scan.read(0)
    air = np.r_[0:110, 440:640]
    assert sigma[:, air].mean() == pytest.approx(sinogram[:, air].std(), rel=0.2)
    assert sigma[:, 300].mean() > 1.2 * sigma[:, air].mean()


@pytest.mark.parametrize("step", [1, 10, 20])
def test_hl60(hl60, scan_of, step):
    scan = scan_of(*hl60, views=slice(0, None, step))
    assert (scan.center, scan.count, scan.warnings) == (69.5, 5, [])
    # An image gives opposite views alike, so it misses each by half of their difference.
    y, angles = hl60[0][:, 2], hl60[1]
    opposite = np.array([np.interp(angles + np.pi, angles, at, period=2 * np.pi) for at in y.T])
    unexplained = np.sqrt(np.mean((y - opposite[::-1].T) ** 2)) / 2
    # The noise is √2 times that if the views err independently.
    assert 0.8 < scan.sigma_y / unexplained < np.sqrt(2)


@pytest.mark.filterwarnings("ignore:Radon transform")
@pytest.mark.parametrize("views", [6, 18])
def test_simulated_chest_scans_come_through_unchanged(data, scan_of, turn, views):
    ratios = []
    for seed, path in enumerate(sorted((data / "ct128/train").glob("*.npz"))[::3]):
        hu = np.load(path)["hu"]
        # An odd size puts scikit-image's axis in the middle; the crop loses the corners.
        image = np.clip((hu[len(hu) // 2, 1:, 1:] + 1024) / 2048, 0, 1)
        y = radon(np.pad(image, 30), np.rad2deg(turn(views)))[30:-30].T
        y = (y + 0.58 * np.random.default_rng(seed).normal(size=y.shape)).astype(np.float32)
        scan = scan_of(y, turn(views))
        np.testing.assert_array_equal(scan.read(0)[0], y)
        assert scan.center == 63
        assert 0.6 < scan.scale < 1.1
        ratios.append(scan.sigma_y / 0.58)
    np.testing.assert_allclose(ratios, 1, atol=0.2)


@pytest.mark.parametrize("name", ["ta", "solid_disc"])
@pytest.mark.parametrize("views", [slice(0, None, 4), slice(0, 61), slice(400, 581)])
def test_a_helsinki_scan_is_a_centred_fan_with_no_warning(data, scan_of, name, views):
    scan = scan_of(data / f"helsinki/htc2022_{name}_full.mat", views=views)
    assert (scan.geometry.source, scan.scan.spacing) == pytest.approx((2768.7, 0.14832), rel=1e-4)
    assert (scan.center, scan.warnings) == (279.5, []) and scan.angles[1] > scan.angles[0]


def test_a_raw_tilt_series_is_aligned(data, scan_of):
    scan = scan_of(data / "volumes/HAADF.mrc", slices=[128])
    rows, taken = np.stack([scan.read(i)[0] for i in range(scan.count)]), scan.scan.acquisition
    y = torch.from_numpy(slice_sinograms(taken.geometry, taken.cone, rows)[0])
    A = Projector(taken.geometry.upright())
    assert (A(tv(A, y, scan.sigma_y)) - y).norm() < 0.03 * y.norm() and not scan.warnings


@pytest.mark.parametrize(("name", "axis"), [("jets", 18.5), ("impingement", 25.6), ("near", 24.2)])
def test_a_spray_has_its_air_and_its_axis_found(data, scan_of, name, axis):
    """The axis lies midway between the centroids of the first view and the nearly opposite last."""
    file = data / "spray/spray_monochromatic_Re-6700_averaged.hdf5"
    scan = scan_of(file, array=f"{name}/ext_length")
    assert scan.found["background"] == pytest.approx(-0.606, abs=0.003)
    assert scan.center == pytest.approx(axis, abs=0.3) and not scan.warned("wider")

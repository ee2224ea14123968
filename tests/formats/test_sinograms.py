import pickle
import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices
from PIL import Image

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import Frames
from svct_tools.formats.containers.limits import check_size
from svct_tools.formats.scans.sinograms import open_scan
from tests.formats.savers import (
    WITHOUT_ANGLES,
    save_data_exchange,
    save_in_every_format,
    save_mat73,
    save_nxtomo,
)

RNG = np.random.default_rng(0)
SINOGRAM = RNG.random((12, 17), np.float32)
STACK = RNG.random((12, 5, 17), np.float32)
ANGLES = np.arange(12) * np.pi / 12


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_in_every_format(tmp_path_factory.mktemp("é a"), SINOGRAM, ANGLES)


def test_every_format_gives_the_same_sinogram_and_angles(saved):
    for path in saved:
        scan = open_scan(path)
        values = scan.data[...].reshape(SINOGRAM.shape)
        if path.suffix == ".png":
            np.testing.assert_allclose(values / 65535 * SINOGRAM.max(), SINOGRAM, atol=1e-5)
        else:
            np.testing.assert_array_equal(values, SINOGRAM, err_msg=path.name)
        if path.name in WITHOUT_ANGLES:
            assert scan.angles is None
        else:
            factor = {"degrees": np.pi / 180, "radians": 1}[scan.angle_unit]
            np.testing.assert_allclose(scan.angles * factor, ANGLES, err_msg=path.name)


@pytest.mark.parametrize("damage", ["empty", "cut off", "wrong kind"])
def test_a_damaged_file_of_any_format_is_refused(saved, tmp_path, damage):
    for path in filter(lambda path: path.is_file(), saved):
        whole = path.read_bytes()
        content = {
            "empty": b"",
            "cut off": whole[: len(whole) * 3 // 5],
            "wrong kind": b"Hi\n" * 99,
        }
        (tmp_path / path.name).write_bytes(content[damage])
        cause = {"empty": "empty", "cut off": "cut off", "wrong kind": "not in .* format|no table"}
        with pytest.raises(SvctError, match=f"{path.name}.*({cause[damage]})"):
            open_scan(tmp_path / path.name).data[...]


def test_complex_values_are_refused(tmp_path):
    values = SINOGRAM + 1j
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "a.npz", values)
    np.savetxt(tmp_path / "a.txt", values)
    tifffile.imwrite(tmp_path / "a.tif", values)
    scipy.io.savemat(tmp_path / "a.mat", {"a": values})
    save_mat73(tmp_path / "b.mat", {"a": values.view([("real", "f4"), ("imag", "f4")])})
    for path in tmp_path.iterdir():
        with pytest.raises(SvctError, match="holds complex"):
            open_scan(path).data[...]


def test_pickles_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", {"sinogram": SINOGRAM})
    np.savez(tmp_path / "a.npz", scan={"sinogram": SINOGRAM})
    (tmp_path / "b.npy").write_bytes(pickle.dumps(SINOGRAM))
    for path in tmp_path.iterdir():
        with pytest.raises(SvctError, match=r"pickle.*never loaded"):
            open_scan(path)


@pytest.mark.parametrize("shape", [(5000, 5000), (10_001, 8), (5000, 2, 5000)])
def test_the_size_limit_needs_only_the_header(tmp_path, shape):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", shape, "f4", external=[("absent.raw", 0, h5py.h5f.UNLIMITED)])
    with pytest.raises(SvctError, match="limit of 4,096 detector pixels, 10,000 views"):
        check_size("a", open_scan(tmp_path / "a.h5").data.shape)


def test_binning_brings_a_wide_detector_within_the_limit():
    check_size("a", (12, 8193), "vd", bin=2)
    with pytest.raises(SvctError, match="--bin"):
        check_size("a", (12, 8194), "vd", bin=2)


def test_several_candidates_are_listed_and_chosen_with_their_own_angles(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"a/sino": SINOGRAM, "a/theta": ANGLES, "a/flat": SINOGRAM[0]})
        file.update({"b/sino": 2 * SINOGRAM, "b/theta": 2 * ANGLES})
    with pytest.raises(SvctError, match=r"a/sino \(12 x 17\), b/sino .*\n.*--array"):
        open_scan(tmp_path / "a.h5")
    with pytest.raises(SvctError, match=r"no array 'c'.*a/sino"):
        open_scan(tmp_path / "a.h5", "c")
    scan = open_scan(tmp_path / "a.h5", "/b/sino")
    np.testing.assert_array_equal(scan.data[...], 2 * SINOGRAM)
    np.testing.assert_array_equal(scan.angles, 2 * ANGLES)
    assert scan.flats is None


@pytest.mark.parametrize("save", [scipy.io.savemat, save_mat73])
def test_matlab_versions_agree(tmp_path, save):
    save(tmp_path / "stack.mat", {"proj": STACK, "flats": STACK[:2], "pixel": np.ones(1)})
    scan = open_scan(tmp_path / "stack.mat")
    for key in (np.s_[:, 3], np.s_[..., 2:9], np.s_[4], np.s_[1:5, :, 0]):
        np.testing.assert_array_equal(scan.data[key], STACK[key])
    np.testing.assert_array_equal(scan.flats[...], STACK[:2])
    save(tmp_path / "one.mat", {"sino": SINOGRAM.T, "dark": SINOGRAM[0]})
    np.testing.assert_array_equal(open_scan(tmp_path / "one.mat").darks[...], SINOGRAM[0])


def test_a_matlab_struct_is_searched(tmp_path):
    parameters = {"angles": ANGLES, "geometryType": "Parallel", "distanceSourceOrigin": 400.0}
    scipy.io.savemat(tmp_path / "a.mat", {"Ct": {"sinogram": SINOGRAM, "parameters": parameters}})
    scan = open_scan(tmp_path / "a.mat", "Ct.sinogram")
    np.testing.assert_array_equal(scan.data[...], SINOGRAM)
    np.testing.assert_array_equal(scan.angles, ANGLES)
    assert not scan.notes


def test_data_exchange_gives_flats_darks_and_axes(tmp_path):
    save_data_exchange(tmp_path / "a.h5", STACK, ANGLES, STACK[:3], STACK[3:5])
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["measurement/sample/photo"] = SINOGRAM
    scan = open_scan(tmp_path / "a.h5")
    assert (scan.axes, scan.flats.shape[0], scan.darks.shape[0]) == ("vsd", 3, 2)
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["exchange/data"] = STACK.swapaxes(0, 1)
        file["exchange/data"].attrs["axes"] = "y:theta:x"
    assert open_scan(tmp_path / "b.h5").axes == "svd"


def test_nxtomo_frames_are_sorted_by_their_key(tmp_path):
    key = np.array([2, 1, 1, 0, 0, 0, 3, 0, 0, 1, 0, 2])
    save_nxtomo(tmp_path / "a.nxs", STACK, np.arange(12.0), key)
    scan = open_scan(tmp_path / "a.nxs")
    for frames, kind in ((scan.data, 0), (scan.flats, 1), (scan.darks, 2)):
        np.testing.assert_array_equal(frames[:, 2], STACK[key == kind, 2])
    np.testing.assert_array_equal(scan.angles, np.flatnonzero(key == 0))


def test_a_virtual_data_set_without_its_source_is_refused(tmp_path):
    layout = h5py.VirtualLayout(SINOGRAM.shape, "f4")
    layout[:] = h5py.VirtualSource("frames.h5", "data", SINOGRAM.shape)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    with pytest.raises(SvctError, match=r"frames\.h5, which is missing"):
        open_scan(tmp_path / "a.h5").data[...]


def append_pages(path, stack):
    for page in stack:
        tifffile.imwrite(path, page, append=True)


@pytest.mark.parametrize(
    "save",
    [
        tifffile.imwrite,
        lambda path, stack: tifffile.imwrite(path, stack, imagej=True, byteorder=">"),
        lambda path, stack: tifffile.imwrite(path, stack, compression="zlib", bigtiff=True),
        append_pages,
    ],
)
def test_a_tiff_stack_is_read_whole_or_not_at_all(tmp_path, save):
    path = tmp_path / "a.tif"
    save(path, STACK)
    row = open_scan(path).data[:, 3]
    np.testing.assert_array_equal(row, STACK[:, 3])
    assert row.dtype.isnative
    whole = path.read_bytes()
    for length in range(100, len(whole) - 100, 397):
        path.write_bytes(whole[:length])
        with pytest.raises(SvctError, match="cut off"):
            open_scan(path)


def test_a_folder_of_projections_with_flats_and_darks(tmp_path):
    for stem, frames in (("proj_", STACK), ("flat_before", STACK[:2] + 1), ("Dark", STACK[:1])):
        for index, frame in enumerate(frames):
            tifffile.imwrite(tmp_path / f"{stem}{index}.tif", frame)
    scan = open_scan(tmp_path)
    assert scan.axes == "vsd"
    np.testing.assert_array_equal(scan.data[:, 1], STACK[:, 1])
    np.testing.assert_array_equal(scan.flats[...], STACK[:2] + 1)
    np.testing.assert_array_equal(scan.darks[...], STACK[0])
    tifffile.imwrite(tmp_path / "proj_12.tif", SINOGRAM)
    with pytest.raises(SvctError, match=r"proj_12\.tif is 12 x 17"):
        open_scan(tmp_path)


def test_a_png_must_be_grey(tmp_path):
    grey = (SINOGRAM * 255).astype(np.uint8)
    Image.fromarray(grey).convert("RGBA").save(tmp_path / "a.png")
    np.testing.assert_array_equal(open_scan(tmp_path / "a.png").data[...], grey)
    Image.fromarray(np.dstack([grey, grey, 255 - grey])).save(tmp_path / "a.png")
    with pytest.raises(SvctError, match="in colour"):
        open_scan(tmp_path / "a.png").data[...]


def test_absent_zarr_chunks_are_reported(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=SINOGRAM, chunks=(6, 17))
    (tmp_path / "a.zarr/c/1/0").unlink()
    assert "1 of 2 Zarr chunks are absent" in open_scan(tmp_path / "a.zarr").notes[0]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(basic_indices(STACK.shape))
def test_frames_slice_like_an_array(key):
    frames = Frames(STACK.shape, lambda i, rest: STACK[i][rest])
    np.testing.assert_array_equal(frames[key], STACK[key], strict=True)


def test_no_library_is_imported_before_its_format_is_read():
    code = (
        "import sys, svct_tools.formats.export.files; assert 'numpy' not in sys.modules;"
        "import svct_tools.formats.scans.sinograms, svct_tools.formats.images.slices;"
        "heavy = {'torch', 'zarr', 'h5py', 'scipy', 'pydicom', 'nibabel', 'tifffile', 'PIL'};"
        "heavy.add('mrcfile');"
        "assert not heavy & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_measured_scans(data):
    tooth = open_scan(data / "measured/tooth.h5")
    assert (tooth.data.shape, tooth.axes, tooth.angle_unit) == ((181, 2, 640), "vsd", "degrees")
    assert tooth.darks[...].mean() < tooth.data[...].mean() < tooth.flats[...].mean()
    cell = open_scan(data / "measured/hl60_phase_sinogram.npz")
    assert (cell.data.shape, len(cell.angles), cell.angle_unit) == ((140, 5, 140), 140, "radians")

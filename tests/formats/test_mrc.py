import mrcfile
import numpy as np
import pytest
import tifffile

from svct_tools.errors import SvctError
from svct_tools.formats.scans.angles import parse_angles
from svct_tools.formats.scans.sinograms import open_scan

STACK = np.random.default_rng(0).integers(-999, 999, (7, 10, 13)).astype(np.int16)
TILTS = np.linspace(-3, 3, 7)
STAMPS = slice(208, 216)


def save(path, stack=STACK, voxel=1.0):
    with mrcfile.new(path, stack) as file:
        file.voxel_size = voxel
    return path


@pytest.mark.parametrize("name", ["a.mrc", "a.ST", "a.ali", "a.mrcs"])
@pytest.mark.parametrize("dtype", ["<i2", ">f4"])
def test_a_stack_is_read_with_or_without_its_stamps(tmp_path, name, dtype):
    path = save(tmp_path / name, STACK.astype(dtype), voxel=25)
    old = bytearray(path.read_bytes())
    old[STAMPS] = bytes(8)
    for content in (path.read_bytes(), old):
        path.write_bytes(content)
        scan = open_scan(path)
        np.testing.assert_array_equal(scan.data[:, :, 4], STACK[:, :, 4])
        assert (scan.axes, scan.view_axis, scan.notes) == (None, 0, ())
        assert scan.lengths.detector == pytest.approx(25e-7)


def test_unsigned_bytes_are_told_by_their_stated_range(tmp_path):
    values = (STACK % 256).astype(np.uint8)
    with mrcfile.new(tmp_path / "a.mrc", values.view(np.int8)) as file:
        file.header.dmin, file.header.dmax = values.min(), values.max()
    np.testing.assert_array_equal(open_scan(tmp_path / "a.mrc").data[...], values)


@pytest.mark.parametrize(("level", "label"), [(20_000, ""), (36_000, "Fei Company (c) 2003")])
def test_counts_that_are_stored_less_32768_are_restored(tmp_path, level, label):
    counts = level + 9 * STACK.astype(int)
    with mrcfile.new(tmp_path / "a.mrc", (counts - 2**15).astype(np.int16)) as file:
        file.header.label[0] = label
    np.testing.assert_array_equal(open_scan(tmp_path / "a.mrc").data[...], counts)


def test_a_damaged_stack_is_refused(tmp_path):
    whole = save(tmp_path / "a.mrc").read_bytes()
    for content in (whole[:-9], whole[:500], bytes(2000), b"\0\0\0\0Hi\0\0" * 300):
        (tmp_path / "a.mrc").write_bytes(content)
        with pytest.raises(SvctError, match="cut off"):
            open_scan(tmp_path / "a.mrc")


def test_tilts_beside_a_stack_or_in_a_folder(tmp_path):
    tifffile.imwrite(tmp_path / "ts.tif", STACK)
    (tmp_path / "views").mkdir()
    for index, view in enumerate(STACK):
        tifffile.imwrite(tmp_path / f"views/v{index}.tif", view)
    paths = [save(tmp_path / "ts.st"), save(tmp_path / "ts_ali.mrc"), tmp_path / "ts.tif"]
    for suffix, tilts in ((".RAWTLT", TILTS), (".tlt", TILTS + 0.25)):
        for folder in (tmp_path, tmp_path / "views"):
            np.savetxt(folder / f"ts{suffix}", tilts, "%7.2f")
        for path in [*paths, tmp_path / "views"]:
            scan = open_scan(path)
            np.testing.assert_array_equal(scan.angles, tilts)
            assert (scan.angle_unit, scan.axes, scan.view_axis) == ("degrees", None, 0)
            assert (scan.files[-1].suffix, scan.lengths.detector) == (suffix, None)
    assert open_scan(save(tmp_path / "other.mrc")).angles is None
    assert parse_angles(str(tmp_path / "ts.RAWTLT"))[1] == "degrees"


def test_tilts_that_do_not_fit_give_way_or_are_named(tmp_path):
    np.savetxt(tmp_path / "a.tlt", TILTS[:5])
    assert "a.tlt" in open_scan(save(tmp_path / "a.mrc")).name
    np.savetxt(tmp_path / "a.rawtlt", TILTS)
    assert len(open_scan(tmp_path / "a.mrc").angles) == 7


@pytest.mark.parametrize("name", ["a.raw", "a.BIN", "a.dat"])
def test_the_line_that_converts_headerless_binary_works(tmp_path, name):
    STACK.astype("f4").tofile(tmp_path / name)
    with pytest.raises(SvctError, match="no header") as refusal:
        open_scan(tmp_path / name)
    exec(str(refusal.value).splitlines()[-1], {"numpy": np, "VIEWS": 7, "DETECTORS": 13})
    np.testing.assert_array_equal(open_scan(tmp_path / "a.npy").data[...], STACK)


def test_a_microscopes_own_file(data):
    scan = open_scan(data / "volumes/HAADF.mrc")
    assert (scan.data.shape, scan.angles[0], scan.angles[-1]) == ((77, 256, 256), -76, 76)
    assert abs(np.median(scan.data[0]) - (32_768 - 31_886)) < 50

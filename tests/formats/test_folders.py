import numpy as np
import pytest
import tifffile

from svct_tools.errors import SvctError
from svct_tools.formats.scans.sinograms import open_scan

VIEWS = np.random.default_rng(0).integers(20_000, 50_000, (12, 3, 9)).astype(np.uint16)
GOLDEN = (np.arange(12) * 111.2461 % 180).round(3)
TILTS = np.linspace(-55, 55, 12)


def scan_named(folder, pattern, angles):
    for index, (view, angle) in enumerate(zip(VIEWS, angles, strict=True)):
        tifffile.imwrite(folder / f"{pattern.format(angle, index)}.tif", view)
    scan = open_scan(folder)
    np.testing.assert_array_equal(scan.data[...], VIEWS)
    return scan


@pytest.mark.parametrize(
    ("pattern", "angles"),
    [("s7_{1:03d}_{0:g}deg", GOLDEN), ("tilt{0:+.1f}", TILTS), ("ts_{0:g}_deg", TILTS)],
)
def test_a_number_that_the_names_call_an_angle(tmp_path, pattern, angles):
    np.testing.assert_allclose(scan_named(tmp_path, pattern, angles).angles, angles)


@pytest.mark.parametrize(
    ("pattern", "angles"),
    [
        ("s7_{0:g}_{1:03d}", GOLDEN),
        ("ts_{1}_{0:.2f}", TILTS),
        ("p-{0:05.1f}", TILTS + 55.5),
        ("tilt_{1:02d}_{0:g}", TILTS),
    ],
)
def test_other_numbers_may_be_angles_and_the_counter_gives_the_order(tmp_path, pattern, angles):
    scan = scan_named(tmp_path, pattern, angles)
    assert scan.angles is None
    np.testing.assert_allclose(list(scan.other_angles.values()), [angles])


def test_an_angle_whose_decimals_follow_an_underscore(tmp_path):
    for index, angle in enumerate(GOLDEN):
        name = f"run_0070_{angle:07.3f}_{index:04d}".replace(".", "_")
        tifffile.imwrite(tmp_path / f"{name}.tif", VIEWS[index])
    np.testing.assert_allclose(list(open_scan(tmp_path).other_angles.values()), [GOLDEN])


def test_renumbering_changes_a_scans_identity(tmp_path):
    before = scan_named(tmp_path, "{0:g}deg", TILTS).identity()
    (tmp_path / "55deg.tif").rename(tmp_path / "56deg.tif")
    assert open_scan(tmp_path).identity() != before


def test_a_stray_file_is_left_out_and_a_second_run_needs_a_choice(tmp_path):
    tifffile.imwrite(tmp_path / "s_180deg.tif", VIEWS[0])
    scan = scan_named(tmp_path, "s_{1:03d}", TILTS)
    assert "s_180deg.tif" in scan.notes[0] and not scan.other_angles
    tifffile.imwrite(tmp_path / "s_360deg.tif", VIEWS[0])
    with pytest.raises(SvctError, match=r"s_N\.tif \(12 files\).*\n.*--array"):
        open_scan(tmp_path)
    assert open_scan(tmp_path, "s_N.tif").data.shape == VIEWS.shape


def save_fits(path, stored, **more):
    bits = stored.itemsize * (-8 if stored.dtype.kind == "f" else 8)
    sides = {f"NAXIS{axis}": side for axis, side in enumerate(stored.shape[::-1], 1)}
    cards = {"SIMPLE": "T", "BITPIX": bits, "NAXIS": stored.ndim} | sides | more
    header = "".join(f"{key:8}= {value:>20} / a remark".ljust(80) for key, value in cards.items())
    values = stored.astype(stored.dtype.newbyteorder(">")).tobytes()
    path.write_bytes((header + "END").ljust(2880).encode() + values)


def test_a_folder_of_fits_frames(tmp_path):
    for index, view in enumerate(VIEWS):
        save_fits(tmp_path / f"ct_{index}.fits", (view - 32768.0).astype("i2"), BZERO=32768)
    save_fits(tmp_path / "ob_1.fits", VIEWS[:2].astype("f4"))
    scan = open_scan(tmp_path)
    np.testing.assert_array_equal(scan.data[:, 1], VIEWS[:, 1])
    np.testing.assert_array_equal(scan.flats[...], VIEWS[:2])
    for length in (200, 2900):
        save_fits(tmp_path / "ct_3.fits", VIEWS[3].astype("f4"))
        (tmp_path / "ct_3.fits").write_bytes((tmp_path / "ct_3.fits").read_bytes()[:length])
        with pytest.raises(SvctError, match=r"ct_3\.fits is cut off"):
            open_scan(tmp_path)

import shutil
from dataclasses import astuple

import numpy as np
import pytest
import tifffile

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import Lengths
from svct_tools.formats.scans.sinograms import open_scan

VIEWS = np.random.default_rng(0).integers(9000, 50_000, (10, 5, 12)).astype(np.uint16)
NIKON = """[XTekCT]
Name=gear 7
InputSeparator=_
SrcToObject=80.5
SrcToDetector=805
DetectorPixelsX=12
DetectorPixelsY=5
DetectorPixelSizeX=0.2
WhiteLevel=60000.0
Projections=10
InitialAngle=2.5
AngularStep=36
[Xrays]
Note=100% µ
"""
BRUKER = """[System]
Camera Pixel Size (um)=  9.0
[Acquisition]
Filename Prefix=rat_2
Number Of Files=   10
Camera binning=2x2
Object to Source (mm)=50.0
Camera to Source (mm)=200.0
Image Pixel Size (um)=4.75
Reference Intensity=57000
Rotation Step (deg)=22.000
Flat Field Correction=ON
Scanning Trajectory=ROUND
"""
STEPS = 2.5 + 36 * np.arange(10)


def write(folder, pattern, frames, start=0):
    for index, frame in enumerate(frames, start):
        tifffile.imwrite(folder / (pattern % index), frame)


@pytest.fixture
def nikon(tmp_path):
    write(tmp_path, "gear 7_%04d.tif", VIEWS, 1)
    (tmp_path / "gear 7.xtekct").write_text(NIKON, "utf-8")
    return tmp_path


@pytest.fixture
def bruker(tmp_path):
    write(tmp_path, "rat_2%08d.tif", VIEWS)
    (tmp_path / "rat_2.log").write_text(BRUKER)
    return tmp_path


def check(path, angles=STEPS, lengths=(0.2, 80.5, 805, True), white=60_000):
    scan = open_scan(path)
    np.testing.assert_array_equal(scan.data[...], VIEWS)
    np.testing.assert_allclose(scan.angles, angles)
    np.testing.assert_array_equal(scan.flats[...], np.full((5, 12), white))
    assert astuple(scan.lengths)[:4] == pytest.approx(lengths)
    assert (scan.axes, scan.angle_unit, scan.notes) == ("vsd", "degrees", ())
    return scan


def test_a_nikon_folder_with_its_clutter(nikon):
    files = check(nikon).files
    assert nikon / "gear 7.xtekct" in files
    write(nikon, "gear 7_%04d.tif", VIEWS[:1], 11)
    write(nikon, "gear 7_preview%d.tif", VIEWS[:2, :3])
    (nikon / "gear 7_01.xtekct").write_text(NIKON + "FilterType=2\n", "utf-8")
    (nikon / "copy.log").write_text("Copied 12 files\n")
    assert check(nikon).files == check(nikon / "gear 7.xtekct").files == files


@pytest.mark.parametrize(
    "content",
    [
        NIKON.replace("\n", "\r\n").encode("utf-8-sig"),
        NIKON.encode("cp1252"),
        NIKON.replace(".", ",").encode(),
        NIKON.upper().replace("=", " = ").replace("\nSRC", "\n  SRC").encode(),
        NIKON.replace("gear 7", "renamed").replace("[XTekCT]", "A title").encode(),
    ],
)
def test_settings_as_windows_saves_them(nikon, content):
    (nikon / "gear 7.xtekct").unlink()
    (nikon / "A.XTEKCT").write_bytes(content)
    check(nikon)


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("_ctdata.txt", "Projections\tFrames\n10\t1\nProjection\tAngle\tTime\n", "{}\t{}\t0.5\n"),
        ("gear 7.ANG", "Proj\tAngle(deg)\n", "{}:\t{:07.3f}\r\n"),
    ],
)
def test_measured_angles_replace_the_even_steps(nikon, name, head, row):
    angles = STEPS + np.arange(10) % 3 / 8
    rows = [row.format(i, angle) for i, angle in enumerate([*angles, 362.5], 1)]
    for text in ("".join(rows), "".join(rows).replace(".", ",")):
        (nikon / name).write_text(head + text)
        assert nikon / name in check(nikon, angles).files
    faults = {"projection 7": rows[:6], "projection 4": rows[:3] + rows[4:]}
    faults[r"projection 1\."] = ["1\t\t0.5\n", *rows[1:]]
    for cause, kept in faults.items():
        (nikon / name).write_text(head + "".join(kept))
        with pytest.raises(SvctError, match=cause):
            open_scan(nikon)


def test_a_list_that_contradicts_the_step_is_stated_beside_it(nikon):
    def listing(angles):
        (nikon / "gear 7.ang").write_text("".join(f"{i}: {x}\n" for i, x in enumerate(angles, 1)))
        return open_scan(nikon)

    assert not listing((STEPS + 200) % 360).other_angles
    assert "against AngularStep" in listing(-STEPS).notes[0]
    scan = listing(STEPS / 2)
    assert "gear 7.ang contradicts AngularStep" in scan.notes[0]
    np.testing.assert_allclose(scan.angles, STEPS / 2)
    np.testing.assert_allclose(scan.other_angles["AngularStep in gear 7.xtekct"], STEPS)


def test_the_sources_row(nikon, bruker):
    (nikon / "gear 7.xtekct").write_text(NIKON + "DetectorOffsetY=0.3\n", "utf-8")
    assert open_scan(nikon / "gear 7.xtekct").lengths.source_row == pytest.approx(3.5)
    (bruker / "rat_2.log").write_text(BRUKER + "Number Of Rows=5\nOptical Axis (line)=4\n")
    assert open_scan(bruker / "rat_2.log").lengths.source_row == 0.5


def test_lost_files_move_no_angle(nikon):
    for number in (1, 4):
        (nikon / f"gear 7_000{number}.tif").unlink()
    scan = open_scan(nikon)
    np.testing.assert_allclose(scan.angles, np.delete(STEPS, [0, 3]))
    assert "only 8 of the 10" in scan.notes[0]


def test_frames_that_were_binned_and_converted_since(nikon):
    write(nikon, "gear 7_%04d.tif", VIEWS[:, :4:2, ::2].astype("f4"), 1)
    scan = open_scan(nikon)
    assert (scan.lengths.detector, scan.flats) == (0.4, None)
    assert "binned by 2" in scan.notes[0]


def test_settings_that_cannot_be_used_are_named(nikon):
    (nikon / "b.xtekct").write_text(NIKON.replace("805", "900"), "utf-8")
    with pytest.raises(SvctError, match=r"settings that differ: b\.xtekct, gear"):
        open_scan(nikon)
    (nikon / "b.xtekct").write_text(NIKON.replace("805", "far"), "utf-8")
    with pytest.raises(SvctError, match="SrcToDetector=far"):
        open_scan(nikon / "b.xtekct")
    (nikon / "b.xtekct").write_text(NIKON + "ObjectTilt=30", "utf-8")
    with pytest.raises(SvctError, match=r"ObjectTilt=30.*laminography"):
        open_scan(nikon / "b.xtekct")
    (nikon / "b.xtekct").write_text(NIKON, "utf-16")
    with pytest.raises(SvctError, match="Save it as UTF-8"):
        open_scan(nikon / "b.xtekct")
    (nikon / "b.xtekct").write_text("")
    with pytest.raises(SvctError, match="is empty"):
        open_scan(nikon / "b.xtekct")


def test_a_bruker_folder_with_its_clutter(bruker):
    expected = (22.0 * np.arange(10), (0.019, 50, 200, True), 57_000)
    files = check(bruker, *expected).files
    write(bruker, "rat_2_rec%08d.tif", np.zeros((14, 12, 12), np.uint8))
    for ending in ("_arc", "_spr", "_rec_spr"):
        tifffile.imwrite(bruker / f"rat_2{ending}.tif", VIEWS[0, :2])
    (bruker / "rat_2_rec.log").write_text(BRUKER + "[Reconstruction]\nPixel Size (um)=9.5\n")
    assert check(bruker, *expected).files == check(bruker / "rat_2.log", *expected).files == files
    for path in files:
        path.unlink()
    with pytest.raises(SvctError, match="only reconstructed slices"):
        open_scan(bruker)


def test_flats_are_applied_once(bruker):
    write(bruker, "rat_2_flat%d.tif", VIEWS[:2])
    scan = open_scan(bruker)
    assert scan.flats.shape == (5, 12)
    assert "scanner has corrected" in scan.notes[0]
    (bruker / "rat_2.log").write_text(BRUKER.replace("=ON", "=OFF"))
    np.testing.assert_array_equal(open_scan(bruker).flats[...], VIEWS[:2])


def test_a_far_source_is_a_parallel_beam(bruker):
    (bruker / "rat_2.log").write_text(BRUKER.replace("=50.0", "=1e7").replace("=200.0", "=1e7"))
    assert open_scan(bruker).lengths == Lengths(0.00475, is_parallel=True)


def test_a_log_that_lost_its_settings_is_not_passed_over(bruker):
    (bruker / "rat_2.log").write_text("[System]\nScanner=SkyScan1272\n")
    assert open_scan(bruker).lengths == Lengths(diverges=True)
    (bruker / "rat_2.log").write_text("")
    with pytest.raises(SvctError, match=r"rat_2\.log is empty"):
        open_scan(bruker)


def test_a_spiral_scan_is_refused(bruker):
    (bruker / "rat_2.log").write_text(BRUKER.replace("ROUND", "SPIRAL"))
    with pytest.raises(SvctError, match="helical"):
        open_scan(bruker)


def test_a_real_nikon_file(data, tmp_path):
    shutil.copy(data / "scanner_files/settings.xtekct", tmp_path)
    with pytest.raises(SvctError, match="no numbered TIFF projections"):
        open_scan(tmp_path)
    write(tmp_path, "SNO20160707_R02_01_Cu025_%04d.tif", np.ones((3, 2, 2000), np.uint16), 1)
    scan = open_scan(tmp_path)
    assert astuple(scan.lengths)[:4] == pytest.approx((0.2, 76.71925, 1127.464, True))
    np.testing.assert_allclose(scan.angles, 5.8475 + np.arange(3) * 360 / 3142, rtol=1e-5)

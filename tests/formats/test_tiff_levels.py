import numpy as np
import pytest
import tifffile
from PIL import Image

from svct_tools.errors import SvctError
from svct_tools.formats.images.slices import find_images
from svct_tools.formats.scans.sinograms import open_scan

RNG = np.random.default_rng(0)
HU = RNG.integers(-1000, 900, (5, 8, 8))
GREY = RNG.integers(0, 256, (8, 8), np.uint8)
SIGNED = {"cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "Gray Value"}


def imported(path, window=None):
    source = find_images([path], 8, window)
    return source.read(0, source.count)


@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"compression": "zlib"}])
def test_imagej_signed_values_are_restored_in_images_and_scans(tmp_path, options):
    stored = (HU + 32768).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata=SIGNED, **options)
    folder = tmp_path / "pages"
    folder.mkdir()
    for index, page in enumerate(stored):
        tifffile.imwrite(folder / f"{index}.tif", page, imagej=True, metadata=SIGNED, **options)
    for path in (tmp_path / "a.tif", folder):
        np.testing.assert_allclose(imported(path), (HU + 1024) / 2048, atol=1e-6)
        scan = open_scan(path)
        np.testing.assert_array_equal(scan.data[:, 3], HU[:, 3])


@pytest.mark.parametrize(
    ("stored", "calibration", "values"),
    [
        (GREY, {"cf": 1, "c0": 1, "c1": 2, "c2": 0.5}, 1 + 2.0 * GREY + 0.5 * GREY * GREY),
        (GREY, {"cf": 0, "c0": -99, "c1": 1, "zeroclip": "true"}, (GREY - 99.0).clip(0)),
        (GREY, {"cf": 20, "vunit": "Gray Value"}, GREY),
        (HU.astype(np.int16), SIGNED, HU),
        (HU.astype(np.float32), SIGNED, HU),
    ],
)
def test_a_calibration_means_what_it_does_in_imagej(tmp_path, stored, calibration, values):
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata=calibration)
    scan = open_scan(tmp_path / "a.tif")
    np.testing.assert_array_equal(scan.data[...], values)


def test_other_calibrations_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, metadata={"cf": 4, "c0": 1, "c1": 2})
    with pytest.raises(SvctError, match=r"cf=4.*\n.*32-bit"):
        open_scan(tmp_path / "a.tif")


def test_min_is_white_is_inverted_in_a_picture_and_refused_in_a_scan(tmp_path):
    path = tmp_path / "a.tif"
    for stored in (255 - GREY, 65535 - 257 * GREY.astype(np.uint16)):
        tifffile.imwrite(path, stored, photometric="miniswhite", byteorder=">")
        images = imported(path)
        np.testing.assert_allclose(images[0], GREY / 255, atol=1e-6)
        with pytest.raises(SvctError, match="MinIsWhite"):
            open_scan(path)
    tifffile.imwrite(path, GREY / 255, photometric="miniswhite")
    with pytest.raises(SvctError, match="MinIsWhite"):
        imported(path)


def test_one_bit_pictures(tmp_path):
    path, mask = tmp_path / "a.tif", GREY > 127
    tifffile.imwrite(path, mask)
    np.testing.assert_array_equal(imported(path)[0], mask)
    tifffile.imwrite(path, mask, photometric="miniswhite", metadata=None)
    with Image.open(path) as picture:
        np.testing.assert_array_equal(imported(path)[0], np.asarray(picture))


def test_a_tiff_that_does_not_say_which_end_is_white_is_read_as_stored(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, GREY, byteorder="<")
    with tifffile.TiffFile(path) as tiff:
        offset = tiff.pages[0].tags["PhotometricInterpretation"].offset
    with path.open("r+b") as file:
        file.seek(offset)
        file.write((263).to_bytes(2, "little"))  # Another tag in its place.
    np.testing.assert_array_equal(open_scan(path).data[...], GREY)


@pytest.mark.parametrize("factor", [1, 256, 257])
def test_a_grey_palette_gives_its_levels(tmp_path, factor):
    for levels in (np.random.default_rng(1).permutation(256), np.arange(256)):
        palette = np.tile(levels * factor, (3, 1)).astype(np.uint16)
        tifffile.imwrite(tmp_path / "a.tif", GREY, photometric="palette", colormap=palette)
        scan = open_scan(tmp_path / "a.tif")
        np.testing.assert_array_equal(scan.data[...], levels[GREY])


def test_a_colour_palette_is_grey_in_a_picture_and_refused_in_a_scan(tmp_path):
    picture = Image.fromarray(np.dstack([GREY, GREY.T, 255 - GREY])).quantize()
    picture.save(tmp_path / "a.tif")
    np.testing.assert_allclose(
        imported(tmp_path / "a.tif")[0] * 255, np.asarray(picture.convert("L")), atol=1.01
    )
    with pytest.raises(SvctError, match="in colour"):
        open_scan(tmp_path / "a.tif").data[...]


def test_imagejs_colour_table_is_only_for_display(tmp_path):
    palette = RNG.integers(0, 2**16, (3, 256), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, colormap=palette)
    scan = open_scan(tmp_path / "a.tif")
    np.testing.assert_array_equal(scan.data[...], GREY)


def test_mixed_pages_and_other_colour_spaces_are_refused(tmp_path):
    for photometric in ("minisblack", "miniswhite"):
        tifffile.imwrite(tmp_path / "a.tif", GREY, photometric=photometric, append=True)
    with pytest.raises(SvctError, match="different palettes or colour models"):
        imported(tmp_path / "a.tif")
    Image.fromarray(GREY).convert("CMYK").save(tmp_path / "b.tif")
    with pytest.raises(SvctError, match="colour space"):
        imported(tmp_path / "b.tif")

import json

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from svct_tools.errors import SvctError
from svct_tools.formats.export import writers
from svct_tools.formats.export.axis import Axis
from svct_tools.formats.export.files import NETCDF_SUFFIXES, SUFFIXES, check_export, read_metadata
from svct_tools.formats.images.slices import find_images
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

IMAGES = np.random.default_rng(0).random((3, 2, 6, 8), np.float32)
AXES = {"z": Axis(range(3)), "y": Axis(range(6)), "x": Axis(range(8))}
METADATA = {"method": "fbp", "history": ["svct reconstruct é.h5\n", {"σ": 0.5}]}


def write(path, images, **options):
    frames = iter(images.reshape(-1, *images.shape[-2:]))
    options.setdefault("axes", AXES)
    writers.Export(frames, images.shape, METADATA, **options).write(path)
    return path


@pytest.mark.parametrize("images", [IMAGES[0, 0], IMAGES[:, 0], IMAGES[:1], IMAGES])
def test_other_libraries_read_the_values_back(tmp_path, images):
    np.testing.assert_array_equal(np.load(write(tmp_path / "a.npy", images)), images, strict=True)
    tiff = tifffile.imread(write(tmp_path / "a.tif", images))
    np.testing.assert_array_equal(tiff, images.squeeze(), strict=True)
    for name in ("a.nii", "a.nii.gz"):
        volume = nibabel.load(write(tmp_path / name, images)).get_fdata()
        volume = np.moveaxis(volume, (0, 1), (-1, -2))
        np.testing.assert_array_equal(volume.reshape(images.shape), images)


@pytest.mark.parametrize("suffix", [s for s in SUFFIXES if s not in NETCDF_SUFFIXES])
def test_import_and_metadata_round_trip(tmp_path, suffix):
    images = IMAGES[: 1 if suffix == ".png" else 3, 0, :, :6] / 2
    path = write(tmp_path / f"a{suffix}", images, pixel_size=0.25)
    assert read_metadata(path) == METADATA
    np.testing.assert_allclose(find_images([path], 6, None).read(0, 3), images, atol=1e-5)


def test_spacing_and_channel_names(tmp_path):
    options = {"pixel_size": 0.25, "channels": ("mean", "std")}
    with tifffile.TiffFile(write(tmp_path / "a.tif", IMAGES, **options)) as tiff:
        assert (tiff.series[0].axes, tiff.pages.first.resolution) == ("ZCYX", (4, 4))
        assert tiff.imagej_metadata["unit"] == "mm"
        assert tiff.imagej_metadata["Labels"] == ["mean", "std"] * 3
    header = nibabel.load(write(tmp_path / "a.nii", IMAGES, **options)).header
    assert (header.get_zooms()[:3], header.get_xyzt_units()[0]) == ((0.25,) * 3, "mm")


def test_a_large_tiff_is_a_bigtiff(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "CLASSIC_TIFF_BYTES", 100)
    path = write(
        tmp_path / "a.tif", IMAGES, pixel_size=0.25, slice_step=3, channels=("mean", "std")
    )
    with tifffile.TiffFile(path) as tiff:
        assert tiff.is_bigtiff
        assert 'PhysicalSizeX="0.25" PhysicalSizeXUnit="mm"' in tiff.ome_metadata
        assert 'PhysicalSizeZ="0.75" PhysicalSizeZUnit="mm"' in tiff.ome_metadata
        np.testing.assert_array_equal(tiff.asarray(), IMAGES)
    assert read_metadata(path) == METADATA


def test_nifti_holds_more_than_32767_slices(tmp_path):
    images = np.arange(2**15 * 4, dtype=np.float32).reshape(-1, 2, 2)
    path = write(tmp_path / "a.nii", images)
    np.testing.assert_array_equal(nibabel.load(path).get_fdata().T, images)


def test_png_tiles_carry_a_range_for_each_channel(tmp_path):
    images = IMAGES * np.float32([100, 0.01])[:, None, None]
    with Image.open(write(tmp_path / "a.png", images)) as picture:
        levels, ranges = np.asarray(picture), json.loads(picture.info["svct"])["ranges"]
    assert levels.shape == (2 * 6, 4 * 8)
    for channel, (low, high) in enumerate(ranges):
        tile = levels[6:, 8 * channel : 8 * channel + 8] / 65535 * (high - low) + low
        np.testing.assert_allclose(tile, images[2, channel], atol=(high - low) / 65535)


def test_a_png_that_is_too_large_is_refused_before_any_frame(tmp_path):
    with pytest.raises(SvctError, match="limit"):
        check_export(tmp_path / "a.png", (50_000, 128, 128))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_folder_as_it_was(tmp_path, suffix):
    def interrupted():
        yield IMAGES[0, 0]
        raise KeyboardInterrupt

    def publisher(number):
        return Output(force=True).claim(path, Recipe("test", {"n": number}), "export").published()

    path = tmp_path / f"a{suffix}"
    with publisher(1) as new:
        write(new, IMAGES)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(KeyboardInterrupt), publisher(2) as new:
        writers.Export(interrupted(), (3, 6, 8), {}, axes=AXES).write(new)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_other_peoples_files_have_no_metadata(tmp_path):
    np.save(write(tmp_path / "a.npy", IMAGES), IMAGES + 1)
    tifffile.imwrite(tmp_path / "a.tif", IMAGES[0, 0])
    nibabel.save(nibabel.Nifti1Image(IMAGES, np.eye(4)), tmp_path / "a.nii")
    Image.new("L", (4, 4)).save(tmp_path / "a.png")
    (tmp_path / "b.tif").write_text("notes")
    assert {read_metadata(path) for path in [*tmp_path.iterdir(), tmp_path / "absent.tif"]} == {
        None
    }

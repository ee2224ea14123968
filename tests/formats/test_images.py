import itertools

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid

from svct_tools.errors import SvctError
from svct_tools.formats.images.resize import fit_square
from svct_tools.formats.images.slices import find_images

HU = np.random.default_rng(0).integers(-1024, 1500, (5, 16, 16)).astype(np.int16)


def expected(hu):
    blocks = np.maximum(hu, -1024).reshape(-1, 8, 2, 8, 2).mean((2, 4))
    return ((blocks + 1024) / 2048).clip(0, 1)


def read(*paths, size=8, window=None):
    source = find_images(paths, size, window)
    return source.read(0, source.count)


def dataset(**fields):
    result = pydicom.Dataset()
    result.update(fields)
    return result


def save_dicom(path, hu, z=0, syntax=None, **fields):
    image = dataset(
        SOPClassUID=uid.CTImageStorage,
        Modality="CT",
        PatientID="Jane Roe",
        SeriesInstanceUID="1.2.3",
        ImagePositionPatient=[0, 0, z],
        RescaleSlope=0.5,
        RescaleIntercept=-1024,
    )
    image.set_pixel_data((hu + 1024) * 2, "MONOCHROME2", 16)
    image.update(fields)
    if syntax:
        image.compress(syntax)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save_as(path, enforce_file_format=True)


def test_one_scan_gives_the_same_images_in_every_format(tmp_path):
    np.save(tmp_path / "a.npy", HU)
    np.savez(tmp_path / "a.npz", hu=HU)
    zarr.create_array(tmp_path / "a.zarr", data=HU)
    tifffile.imwrite(tmp_path / "a.tif", HU, compression="zlib")
    nibabel.save(nibabel.Nifti1Image(HU.T, np.diag([-1, -1, 3, 1])), tmp_path / "a.nii.gz")
    for z, image in enumerate(HU):
        save_dicom(tmp_path / f"plain/{z % 2}/IM{9 - z}", image, z, InstanceNumber=9 - z)
        save_dicom(tmp_path / f"rle/{z}.dcm", image, z, uid.RLELossless)
        turned = {"ImageOrientationPatient": [0, -1, 0, 1, 0, 0]}
        save_dicom(tmp_path / f"turned/{z}.dcm", image[::-1].T, z, **turned)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read(path), expected(HU), atol=1e-6, err_msg=path.name)


def test_nifti_in_all_48_orientations(tmp_path):
    hu = HU[:, :12]
    image = nibabel.Nifti1Image(hu.T, np.diag([-1, -1, 3, 1]))
    padded = np.pad(hu, ((0, 0), (2, 2), (0, 0)), constant_values=-1024)
    for axes in itertools.permutations(range(3)):
        for flips in itertools.product((1, -1), repeat=3):
            nibabel.save(image.as_reoriented(np.c_[axes, flips]), tmp_path / "a.nii")
            np.testing.assert_allclose(read(tmp_path / "a.nii"), expected(padded), atol=1e-6)


def test_oblong_pixels_are_not_distorted(tmp_path):
    save_dicom(tmp_path / "a.dcm", HU[0, :8], PixelSpacing=[2, 1])
    nibabel.save(nibabel.Nifti1Image(HU[0, :8].T, np.diag([-1, -2, 1, 1])), tmp_path / "a.nii")
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read(path), expected(HU[0, :8].repeat(2, 0)), atol=1e-6)


def test_one_series_keeps_its_spacing(tmp_path):
    for z, image in enumerate(HU):
        save_dicom(tmp_path / f"dicom/{z}.dcm", image, 9 + 3 * z, PixelSpacing=[0.5, 0.5])
    nibabel.save(nibabel.Nifti1Image(HU.T, np.diag([-0.5, -0.5, 3, 1])), tmp_path / "a.nii")
    np.savez(tmp_path / "a.npz", hu=HU, pixel_mm=[0.5] * 5, z_mm=-3 * np.arange(5))
    stated = {"unit": "mm", "spacing": 3, "axes": "ZYX"}
    tifffile.imwrite(tmp_path / "a.tif", HU, imagej=True, resolution=(2, 2), metadata=stated)
    for path in tmp_path.iterdir():
        attributes = find_images([path], 4).as_attributes()
        assert (attributes["spacing"], attributes["positions"]) == (2, [0, 1.5, 3, 4.5, 6])
    assert "spacing" not in find_images([tmp_path], 4).as_attributes()


def test_a_window_does_not_make_values_hounsfield_units(tmp_path):
    for values, is_ct in ((HU, True), (HU + 1024, False)):
        np.save(tmp_path / "a.npy", values)
        assert find_images([tmp_path], 8, (-1024, 1024)).as_attributes()["hounsfield"] == is_ct


def test_a_dicom_archive_is_sorted_counted_and_anonymous(tmp_path):
    save_dicom(tmp_path / "1", HU[0])
    save_dicom(tmp_path / "2", HU[1], PatientID="John Doe", SeriesInstanceUID="1.2.4")
    save_dicom(tmp_path / "10", HU[2], SeriesInstanceUID="1.2.5")
    save_dicom(tmp_path / "scout", HU[3], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    save_dicom(tmp_path / "pet", HU[3], Modality="PT")
    save_dicom(tmp_path / "dose", HU[3], SOPClassUID=uid.SecondaryCaptureImageStorage)
    save_dicom(tmp_path / "coronal", HU[3], ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    Image.new("RGB", (9, 9)).save(tmp_path / "preview.jpg")
    (tmp_path / "README").write_text("Jane Roe")
    source = find_images([tmp_path], 8, None)
    np.testing.assert_allclose(source.read(0, 9), expected(HU[:3]), atol=1e-6)
    assert source.groups == [0, 1, 0]
    assert [path.name for path in source.files] == ["1", "2", "10"]
    notes = "\n".join(source.notes + source.credits)
    for part in ("scouts: 1", "not CT: 2", "not axial: 1", "no images: 1", "beside DICOM: 1"):
        assert part in notes
    assert not any(secret in notes for secret in ("Roe", "Doe", "1.2.", tmp_path.name))


def test_padding_becomes_air(tmp_path):
    padded, air = HU[0].copy(), HU[0].copy()
    padded[:3], air[:3] = 4000, -1024
    save_dicom(tmp_path / "a.dcm", padded, PixelPaddingValue=(4000 + 1024) * 2)
    np.testing.assert_allclose(read(tmp_path / "a.dcm"), expected(air), atol=1e-6)


def test_multi_frame_dicom_uses_its_functional_groups(tmp_path):
    frames = [
        dataset(PlanePositionSequence=[dataset(ImagePositionPatient=[0, 0, -z])]) for z in range(5)
    ]
    rescale = [dataset(RescaleSlope=0.5, RescaleIntercept=-1024)]
    save_dicom(
        tmp_path / "a.dcm",
        HU,
        RescaleSlope=7,
        PerFrameFunctionalGroupsSequence=frames,
        SharedFunctionalGroupsSequence=[dataset(PixelValueTransformationSequence=rescale)],
    )
    np.testing.assert_allclose(read(tmp_path / "a.dcm"), expected(HU[::-1]), atol=1e-6)


def save_stored(path, stored, bits=16, photometric="MONOCHROME2", **fields):
    image = dataset(**{"SOPClassUID": uid.CTImageStorage, "Modality": "CT"} | fields)
    image.set_pixel_data(stored, photometric, bits)
    image.save_as(path, enforce_file_format=True)


@pytest.mark.parametrize(("dtype", "bits"), [("u1", 8), ("u2", 12), ("i2", 12)])
def test_monochrome1_is_inverted_within_its_range(tmp_path, dtype, bits):
    shown = np.linspace(0, 1, 64).reshape(1, 8, 8)
    low = -(2 ** (bits - 1)) if dtype == "i2" else 0
    high = low + 2**bits - 1
    stored = (high - shown[0] * (high - low)).round().astype(dtype)
    save_stored(tmp_path / "a.dcm", stored, bits, "MONOCHROME1", Modality="CR")
    np.testing.assert_allclose(read(tmp_path, window=(low, high)), shown, atol=2.0**-bits)


def test_monochrome1_ct_keeps_its_hounsfield_units(tmp_path):
    save_dicom(tmp_path / "a.dcm", HU[0], PhotometricInterpretation="MONOCHROME1")
    np.testing.assert_allclose(read(tmp_path), expected(HU[0]), atol=1e-6)


@pytest.mark.parametrize(("first", "entries", "bits"), [(-20, 30, 12), (-32768, 2**16, 16)])
def test_a_modality_lookup_table_is_applied(tmp_path, first, entries, bits):
    stored = np.arange(-32, 32, dtype=np.int16).reshape(8, 8)
    levels = np.random.default_rng(0).integers(0, 4096, entries).astype("<u2")
    table = dataset(ModalityLUTType="US")
    table.add_new("LUTDescriptor", "SS", [entries % 2**16, first, bits])
    table.add_new("LUTData", "OW", levels.tobytes())
    save_stored(tmp_path / "a.dcm", stored, ModalityLUTSequence=[table])
    values = levels[(stored.astype(int) - first).clip(0, entries - 1)]
    np.testing.assert_allclose(read(tmp_path, window=(0, 4096))[0], values / 4096, atol=1e-6)
    with pytest.raises(SvctError, match="--window"):
        read(tmp_path)


def test_ct_in_other_units_needs_a_window_and_gives_way_to_hounsfield_units(tmp_path):
    save_dicom(tmp_path / "a.dcm", HU[0], RescaleType="MGML")
    with pytest.raises(SvctError, match=r"a\.dcm is CT in 'MGML'.*\n.*--window"):
        read(tmp_path)
    np.testing.assert_allclose(read(tmp_path, window=(-1024, 1024)), expected(HU[0]), atol=1e-6)
    save_dicom(tmp_path / "b.dcm", HU[1], RescaleType="Hounsfield Unit")
    np.testing.assert_allclose(read(tmp_path), expected(HU[1]), atol=1e-6)
    assert "not in Hounsfield units: 1" in find_images([tmp_path], 8).notes[0]


def test_ct_in_unspecified_units_is_judged_by_its_values(tmp_path):
    save_dicom(tmp_path / "a.dcm", HU[0], RescaleType="US")
    np.testing.assert_allclose(read(tmp_path), expected(HU[0]), atol=1e-6)
    padding = (int(HU[0, 0, 0]) + 1024) * 2
    save_dicom(
        tmp_path / "a.dcm", HU[0], RescaleType="US", RescaleIntercept=0, PixelPaddingValue=padding
    )
    with pytest.raises(SvctError, match="neither Hounsfield units"):
        read(tmp_path)


@pytest.mark.parametrize("ending", ["element", "sequence", "empty pixels", "no size"])
@pytest.mark.parametrize(
    "syntax",
    [
        uid.ExplicitVRLittleEndian,
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
    ],
)
def test_a_dicom_file_without_pixels_is_skipped_and_counted(tmp_path, syntax, ending):
    save_dicom(tmp_path / "a.dcm", HU[0])
    header = pydicom.dcmread(tmp_path / "a.dcm", stop_before_pixels=True)
    header.file_meta.TransferSyntaxUID = syntax
    if ending == "sequence":
        header.RequestAttributesSequence = [dataset(RequestedProcedureID="1")]
        header["RequestAttributesSequence"].is_undefined_length = True
    elif ending == "empty pixels" and not syntax.is_compressed:
        header.add_new("PixelData", "OW", b"")
    elif ending == "no size":
        del header.Rows
    header.save_as(tmp_path / "b.dcm")
    source = find_images([tmp_path], 8)
    np.testing.assert_allclose(source.read(0, 2), expected(HU[0]), atol=1e-6)
    assert source.notes[0] == "skipped DICOM files with a header but no pixels: 1"
    (tmp_path / "b.dcm").write_bytes((tmp_path / "b.dcm").read_bytes()[:-3])
    with pytest.raises(SvctError, match=r"b\.dcm is cut off"):
        read(tmp_path)


def test_cut_off_files_are_refused(tmp_path):
    save_dicom(tmp_path / "a.dcm", HU[0])
    save_dicom(tmp_path / "rle.dcm", HU[0], syntax=uid.RLELossless)
    for name in ("a.nii", "a.nii.gz"):
        nibabel.save(nibabel.Nifti1Image(HU.T, np.eye(4)), tmp_path / name)
    Image.fromarray(HU[0].astype(np.uint8)).save(tmp_path / "a.jpg")
    for path in tmp_path.iterdir():
        whole = path.read_bytes()
        for fraction in (0.1, 0.3, 0.9):
            path.write_bytes(whole[: int(len(whole) * fraction)])
            with pytest.raises(SvctError, match=f"{path.name} is cut off"):
                read(path)


def test_pictures_are_stacked_in_natural_order(tmp_path):
    for level in (2, 10, 100):
        Image.new("RGB", (8, 8), (level,) * 3).save(tmp_path / f"s{level}.png")
    Image.new("RGB", (8, 8), (255, 0, 0)).save(tmp_path / "s101.jpg")
    np.testing.assert_allclose(read(tmp_path)[:, 0, 0] * 255, [2, 10, 100, 76], atol=0.01)


def test_an_unknown_scale_needs_a_window(tmp_path):
    np.save(tmp_path / "a.npy", (HU + 1024).astype(np.uint16))
    with pytest.raises(SvctError, match="--window LOW:HIGH"):
        read(tmp_path)
    np.testing.assert_allclose(read(tmp_path, window=(0, 2048)), expected(HU), atol=1e-6)
    with pytest.raises(SvctError, match="LOW below HIGH"):
        read(tmp_path, window=(5, 5))


def test_files_on_different_scales_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", HU)
    np.save(tmp_path / "b.npy", expected(HU))
    with pytest.raises(SvctError, match="different scales"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.full((8, 8), np.nan), "NaN"),
        (np.zeros((8, 8), complex), "complex"),
        (np.zeros(8), "not images"),
        (np.zeros((0, 8, 8)), "empty"),
        (np.zeros((8, 8, 3)), "last axis"),
        (np.zeros((2, 8193)), "limit"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, values, cause):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(SvctError, match=rf"a\.npy.*{cause}"):
        read(tmp_path / "a.npy")


def test_each_slice_of_an_archive_may_have_its_own_patient(tmp_path):
    np.savez(tmp_path / "a", hu=HU, patient=list("xyxzz"))
    np.savez(tmp_path / "b", hu=HU[:2], patient="y")
    assert find_images([tmp_path], 8).groups == [0, 1, 0, 2, 2, 1, 1]


def test_any_range_of_slices_can_be_read_across_files(tmp_path):
    for name, hu, patient in (("a", HU[:2], "x"), ("b", HU[2:3], "y"), ("c", HU[3:], "x")):
        np.savez(tmp_path / name, hu=hu, patient=patient, credit="Roe 2020", licence="CC0")
    source = find_images([tmp_path, tmp_path / "a.npz"], 8, None)
    assert (source.groups, source.credits) == ([0, 0, 1, 0, 0], ["Roe 2020 (CC0)"])
    for start, stop in ((3, 5), (1, 4), (0, 1), (2, 2)):
        np.testing.assert_allclose(source.read(start, stop), expected(HU)[start:stop], atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.integers(1, 20), st.integers(0, 20))
def test_shrinking_takes_the_mean_over_each_pixels_area(size, extra):
    old = size + extra
    image = np.random.default_rng(old).random((old, old))
    fine = image.repeat(size, 0).repeat(size, 1).reshape(size, old, size, old)
    np.testing.assert_allclose(fit_square(image, size), fine.mean((1, 3)), atol=1e-6)


def test_enlarging_interpolates_linearly():
    ramp = np.tile(np.arange(4.0), (4, 1))
    line = np.interp((np.arange(12) - 1) / 3, np.arange(4), np.arange(4))
    np.testing.assert_allclose(fit_square(ramp, 12), np.tile(line, (12, 1)), atol=1e-6)


def test_the_real_nifti_equals_its_npz(data):
    scan = read(data / "ct128/train/LIDC-IDRI-0001.npz", size=128)
    np.testing.assert_array_equal(read(data / "derived_LIDC-IDRI-0001.nii.gz", size=128), scan[::2])


@pytest.mark.parametrize(
    ("name", "patient"),
    [
        ("ge_pad63536", "LIDC-IDRI-0001"),
        ("ge_implicit_pad3024", "LIDC-IDRI-0350"),
        ("derived_rle", "LIDC-IDRI-0350"),
        ("no_imagetype", "Lung-Fused-CT-Pathology-LungFCP-01-0001"),
        ("philips", "Lung-PET-CT-Dx-Lung_Dx-A0001"),
        ("siemens", "Lung-PET-CT-Dx-Lung_Dx-A0002"),
    ],
)
def test_real_dicom_equals_its_ct128_slice_to_rounding(data, name, patient):
    hu = read(data / f"dicom/{name}.dcm", size=128) * 2048 - 1024
    slices = np.load(data / f"ct128/train/{patient}.npz")["hu"].clip(-1024, 1024)
    assert np.abs(slices - hu).max((1, 2)).min() <= 0.501

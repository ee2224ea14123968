"""A series in the hands of `export`, `measure` and `show`, and of the programs that read them."""

import csv
import json

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image, ImageSequence
from scipy import stats

from svct_tools.data.arrays import open_array
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe

FRAMES, TIMES = [10, 12, 14], [0.05, 0.06, 0.07]
# (t, slice, sample, y, x). The slices run backwards, at 3.5 and 2.5 mm.
STORED = np.random.default_rng(0).random((3, 2, 4, 5, 6), np.float32)
ATTRIBUTES = {"frame_rate": 200, "pixel_size": 0.5, "positions": [7, 5], "unrelated": True}
DENSITY = 1.2 - 3 * STORED.astype(float)
MEAN, STD = DENSITY.mean(2), DENSITY.std(2, ddof=1)


def store(path, values, kind="reconstructions", frames=FRAMES, noise=None, **attributes):
    shape = values.shape[bool(frames) :]
    plan = Plan(
        "test", kind, shape, Recipe("test", {}), with_noise=noise is not None, frames=frames
    )

    def compute(rows, advance):
        parts = [part.reshape(-1, *shape[1:])[rows] for part in (values, noise) if part is not None]
        return parts if plan.with_noise else parts[0]

    return fill(plan, lambda: Work(compute, 64, attributes), Output(path))


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    path = tmp_path_factory.mktemp("series") / "jet.zarr"
    return store(path, STORED, units=[-3, 1.2, "kg/m³"], **ATTRIBUTES)


def test_npy_tiff_and_nifti_have_a_time_axis(svct, series, tmp_path):
    file = svct("export", series, "-o", tmp_path / "a.npy").path
    np.testing.assert_array_equal(np.load(file), DENSITY.astype("f4"), strict=True)
    with tifffile.TiffFile(svct("export", series, "--summary").path) as tiff:
        assert tiff.series[0].axes == "TZCYX"
        assert tiff.imagej_metadata["finterval"] == pytest.approx(0.01)
        assert tiff.imagej_metadata["vunit"] == r"kg/m\u00b3"
        np.testing.assert_allclose(tiff.asarray(), np.stack([MEAN, STD], 2), rtol=1e-6)
    image = nibabel.load(svct("export", series, "-o", tmp_path / "a.nii.gz").path)
    np.testing.assert_allclose(image.get_fdata(), DENSITY.transpose(4, 3, 1, 0, 2), rtol=1e-6)
    assert image.header.get_zooms()[:4] == pytest.approx((0.5, 0.5, 1, 0.01))
    assert image.header.get_xyzt_units() == ("mm", "sec")
    assert image.header["toffset"] == pytest.approx(0.05)


def test_the_layout_of_vtkhdf(svct, series, tmp_path):
    with h5py.File(svct("export", series, "-o", tmp_path / "a.vtkhdf").path) as file:
        vtk = file["VTKHDF"]
        assert list(vtk.attrs["WholeExtent"]) == [0, 5, 0, 4, 0, 1]
        assert list(vtk.attrs["Spacing"]) == [0.5, 0.5, 1]
        assert list(vtk.attrs["Origin"]) == [-1.25, -1, 2.5]
        assert list(vtk["Steps/Values"]) == TIMES
        np.testing.assert_allclose(vtk["PointData/std"], STD[:, ::-1], rtol=1e-6)
        assert [axis[0].name for axis in file["mean"].dims] == ["/t", "/z", "/y", "/x"]
    flat = store(tmp_path / "flat.zarr", STORED[:, :1, :1])
    with h5py.File(svct("export", flat, "-o", tmp_path / "b.vtkhdf").path) as file:
        np.testing.assert_array_equal(file["VTKHDF/PointData/value"], STORED[:, 0, 0], strict=True)


@pytest.mark.parametrize(
    ("frames", "slices"), [(FRAMES, 2), (FRAMES, 1), ([], 2), ([], 1), ([10], 2)]
)
def test_vtk_reads_spacing_times_and_values(svct, tmp_path, frames, slices):
    reader = pytest.importorskip("vtkmodules.vtkIOHDF").vtkHDFReader()
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

    values = STORED[slice(len(frames)) if frames else 0, -slices:]
    attributes = ATTRIBUTES | {"positions": [7, 5][-slices:]}
    path = store(tmp_path / "a.zarr", values, frames=frames, **attributes)
    file = svct("export", path, "--units", "-3,1.2,kg/m³", "-o", tmp_path / "a.vtkhdf").path
    reader.SetFileName(str(file))
    reader.UpdateInformation()
    times = reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS())
    assert times == (tuple(TIMES) if frames[1:] else None)
    for index, time in enumerate(times or [0]):
        reader.UpdateTimeStep(time)
        image = reader.GetOutput()
        assert (image.GetSpacing(), image.GetOrigin()) == ((0.5, 0.5, slices / 2), (-1.25, -1, 2.5))
        assert image.GetDimensions() == (6, 5, slices)
        assert image.GetFieldData().GetAbstractArray("unit").GetValue(0) == "kg/m³"
        for name, expected in (("mean", MEAN), ("std", STD)):
            values = vtk_to_numpy(image.GetPointData().GetArray(name))
            np.testing.assert_allclose(values, expected[index, ::-1][:slices].ravel(), rtol=1e-6)


@pytest.mark.parametrize("name", ["a.vtkhdf", "a.nc"])
def test_xarray_reads_coordinates_and_values(svct, series, tmp_path, name):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("h5netcdf")
    with xarray.open_dataset(svct("export", series, "-o", tmp_path / name).path) as data:
        assert (list(data.t), list(data.y)) == (TIMES, [-1, -0.5, 0, 0.5, 1])
        assert (data.t.units, data.x.units, data["std"].units) == ("s", "mm", "kg/m³")
        np.testing.assert_allclose(data["mean"].sel(t=0.06, z=3.5), MEAN[1, 0], rtol=1e-6)


def test_what_a_format_cannot_hold_is_refused(svct, series, sinograms, tmp_path):
    uneven = store(tmp_path / "a.zarr", STORED[:, 0], frames=[], positions=[0, 1, 5])
    for source, name, reason in [
        (series, "a.png", "cannot hold a series"),
        (uneven, "a.vtkhdf", "evenly spaced"),
        (sinograms, "a.nc", "no volume"),
    ]:
        assert reason in svct("export", source, "-o", tmp_path / name, fails=True).stderr
    with h5py.File(svct("export", uneven, "-o", tmp_path / "a.nc").path) as file:
        assert list(file["z"]) == [0, 1, 5]
    shares = svct("export", series, "--above", 0, "-o", tmp_path / "a.npy").path
    assert "exported series" in svct("measure", shares, fails=True).stderr


def test_reconstruct_writes_error_bars_for_paraview(svct, sinograms, tmp_path):
    command = ("reconstruct", sinograms, "--method", "exact", "-o", tmp_path / "a.vtkhdf")
    with h5py.File(file := svct(*command).path) as written:
        assert list(written["VTKHDF/PointData"]) == ["mean", "std"]
    (tmp_path / ".a.vtkhdf.svct").unlink()  # Its proof is then that it can be made again.
    assert "--force" in svct(*command, "--seed", 1, fails=True).stderr
    with h5py.File(file, "r+") as written:
        written["note"] = 1
    assert "edited" in svct(*command, "--force", fails=True).stderr


@pytest.mark.parametrize(("suffix", "slices"), [(".npy", 2), (".tif", 2), (".tif", 1)])
def test_a_series_of_sinograms_is_read_back(svct, tmp_path, suffix, slices):
    y, levels = STORED[:, :slices, 0], STORED[:, :slices, 1]
    stated = {"angles": [0, 0.5, 1, 2, 3], "sigma_y": 0.5, "frame_rate": 200}
    path = store(tmp_path / "y.zarr", y, "sinograms", noise=levels, **stated)
    file = svct("export", path, "-o", tmp_path / f"y{suffix}").path
    read = open_array(file, "sinograms", series=True)
    assert read.frames == FRAMES
    assert {name: read.attributes[name] for name in stated} == stated
    np.testing.assert_array_equal(zarr.open_array(read.path)[:], y)
    np.testing.assert_allclose(zarr.open_array(read.noise.path)[:], levels, rtol=1e-6)


def test_measure_gives_the_course_over_time(svct, series, tmp_path):
    np.save(tmp_path / "mask.npy", mask := np.arange(30).reshape(5, 6) % 3 > 0)
    command = ("measure", series, "--mask", tmp_path / "mask.npy", "--below", 0)
    # A voxel is 0.5 x 0.5 x 1 mm.
    sums = 0.25 * np.where(mask & (DENSITY < 0), DENSITY, 0).sum((1, 3, 4))
    reach = stats.t.ppf(0.95, 3) * sums.std(1, ddof=1) * np.sqrt(1 + 1 / 4)
    records = [json.loads(line) for line in svct(*command, "--json").stdout.splitlines()]
    course = [r for r in records if (r["quantity"], r["slice"]) == ("sum", None)]
    assert [(r["frame"], r["time"]) for r in course] == list(zip(FRAMES, TIMES, strict=True))
    np.testing.assert_allclose([r["high"] for r in course], sums.mean(1) + reach)

    rows = list(
        csv.DictReader(svct(*command, "--csv", "--units", "-3,1.2,=1,2").stdout.splitlines())
    )
    assert [float(row["value"]) for row in rows] == [record["value"] for record in records]
    assert rows[0]["unit"] == "'=1,2"

    table = [line.split() for line in svct(*command).stdout.splitlines()[2:]]
    printed = [[float(line[at]) for at in (1, 5, 7)] for line in table]
    np.testing.assert_allclose(printed, np.transpose([TIMES, sums.mean(1), reach]), atol=0.05)


def test_an_animation_has_one_colour_scale(svct, tmp_path):
    values = np.float32([0, 0.25, 1]).reshape(3, 1, 1, 1, 1) + np.zeros((8, 2, 6, 6), np.float32)
    path = store(tmp_path / "a.zarr", values)
    with Image.open(svct("show", path, "-o", tmp_path / "a.gif").path) as gif:
        # This point lies in the first panel, which is a slice of the mean.
        greys = [frame.convert("L").getpixel((150, 200)) for frame in ImageSequence.Iterator(gif)]
    assert greys == pytest.approx([0, 64, 255], abs=4)


def test_a_still_names_its_frames_and_times(svct, series, tmp_path):
    drawn = svct("show", series, "-o", tmp_path / "a.svg").path.read_text()
    assert all(text in drawn for text in ("frame 14", "0.07 s", "slice 1", "spread (kg/m³)"))
    assert "is a series" in svct("show", series, "--pixel", "auto", fails=True).stderr
    drawn = svct("show", series, "--frames", "1:", "-o", tmp_path / "b.svg").path.read_text()
    assert "frame 12" in drawn and "frame 10" not in drawn

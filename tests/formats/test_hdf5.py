import h5py
import numpy as np
import pytest

from svct_tools.errors import SvctError
from svct_tools.formats.scans.sinograms import open_scan
from tests.formats.savers import save_mat73, save_nxtomo

SINOGRAM = np.random.default_rng(0).random((12, 17), np.float32)
DEGREES = np.arange(12) * 15.0


def save(path, **members):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(members)


def save_virtual(path, source, name="data", **members):
    save(path, **members)
    layout = h5py.VirtualLayout(SINOGRAM.shape, "f4")
    layout[:] = h5py.VirtualSource(str(source), name, SINOGRAM.shape)
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset("data", layout)


LINK = h5py.ExternalLink("frames.h5", "/group")
WAYS_TO_FRAMES = {
    "direct": lambda folder: save_virtual(folder / "a.h5", "frames.h5", "group/data"),
    "own link": lambda folder: save_virtual(folder / "a.h5", ".", "link/data", link=LINK),
    "links in the source": lambda folder: (
        save(folder / "middle.h5", link=LINK, data=h5py.SoftLink("/link/data")),
        save_virtual(folder / "a.h5", "middle.h5"),
    ),
    "virtual source": lambda folder: (
        save_virtual(folder / "middle.h5", "frames.h5", "group/data"),
        save_virtual(folder / "a.h5", "middle.h5"),
    ),
    "plain link": lambda folder: save(
        folder / "a.h5", data=h5py.ExternalLink("frames.h5", "/group/data"), photo=SINOGRAM
    ),
}


@pytest.mark.parametrize("way", WAYS_TO_FRAMES)
def test_data_in_another_file_is_read_or_that_file_is_named(tmp_path, way):
    WAYS_TO_FRAMES[way](tmp_path)
    frames = tmp_path / "frames.h5"

    def refusal():
        with pytest.raises(SvctError) as raised:
            open_scan(tmp_path / "a.h5").data[...]
        return str(raised.value)

    assert "frames.h5, which is missing" in refusal()
    frames.write_bytes(b"Hi\n" * 99)
    assert "frames.h5, which is damaged" in refusal()
    frames.unlink()
    save(frames, other=1)
    assert "frames.h5, which has no data set" in refusal()
    frames.unlink()
    save(frames, **{"group/data": SINOGRAM})
    scan = open_scan(tmp_path / "a.h5", "data")
    np.testing.assert_array_equal(scan.data[...], SINOGRAM)
    assert frames in scan.files


@pytest.mark.parametrize("key", [np.s_[...], np.s_[:6]])
def test_a_source_that_is_too_short_is_refused(tmp_path, key):
    layout = h5py.VirtualLayout(SINOGRAM.shape, "f4")
    for half in (0, 1):
        save(tmp_path / f"half{half}.h5", data=SINOGRAM[6 * half : 6 * half + 6])
        layout[6 * half : 6 * half + 6] = h5py.VirtualSource(f"half{half}.h5", "data", (6, 17))[key]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    np.testing.assert_array_equal(open_scan(tmp_path / "a.h5").data[...], SINOGRAM)
    save(tmp_path / "half1.h5", data=SINOGRAM[:5])
    with pytest.raises(SvctError, match=r"half1\.h5, which holds only a part"):
        open_scan(tmp_path / "a.h5").data[...]


def test_a_moved_scan_finds_its_sources_beside_it(tmp_path):
    save(tmp_path / "old/100%.h5", data=SINOGRAM)
    save_virtual(tmp_path / "old/a.h5", tmp_path / "old/100%%.h5")
    moved = (tmp_path / "old").rename(tmp_path / "new")
    scan = open_scan(moved / "a.h5")
    np.testing.assert_array_equal(scan.data[...], SINOGRAM)
    assert scan.files == (moved / "a.h5", moved / "100%.h5")


def test_sources_are_found_where_hdf5_finds_them(tmp_path, monkeypatch):
    save(tmp_path / "frames/b.h5", data=SINOGRAM)
    save_virtual(tmp_path / "scan/a.h5", "b.h5")
    with monkeypatch.context() as patch:
        patch.setenv("HDF5_VDS_PREFIX", str(tmp_path / "frames"))
        np.testing.assert_array_equal(open_scan(tmp_path / "scan/a.h5").data[...], SINOGRAM)
    save_virtual(tmp_path / "frames/c.h5", "b.h5")
    (tmp_path / "link.h5").symlink_to(tmp_path / "frames/c.h5")
    np.testing.assert_array_equal(open_scan(tmp_path / "link.h5").data[...], SINOGRAM)


def test_numbered_sources_are_read(tmp_path):
    for index, view in enumerate(SINOGRAM):
        save(tmp_path / f"view{index}.h5", data=view)
    space = h5py.h5s.create_simple((0, 17), (h5py.h5s.UNLIMITED, 17))
    space.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), block=(1, 17))
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(space, b"view%b.h5", b"data", h5py.h5s.create_simple((17,)))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        h5py.h5d.create(file.id, b"data", h5py.h5t.NATIVE_FLOAT, space, creation)
    scan = open_scan(tmp_path / "a.h5")
    np.testing.assert_array_equal(scan.data[...], SINOGRAM)
    assert len(scan.files) == 13


def test_links_to_one_array_leave_nothing_to_choose(tmp_path):
    save(tmp_path / "a.nxs", **{"camera/frames": SINOGRAM, "plot": h5py.SoftLink("/camera")})
    np.testing.assert_array_equal(open_scan(tmp_path / "a.nxs").data[...], SINOGRAM)


def test_a_virtual_data_set_of_itself_is_refused(tmp_path):
    save_virtual(tmp_path / "a.h5", "b.h5")
    save_virtual(tmp_path / "b.h5", "a.h5")
    with pytest.raises(SvctError, match="leads back to itself"):
        open_scan(tmp_path / "a.h5").data[...]


def test_a_broken_link_to_flats_is_reported_and_others_do_not_matter(tmp_path):
    save(tmp_path / "a.h5", data=SINOGRAM, flats=LINK, log=LINK)
    (note,) = open_scan(tmp_path / "a.h5").notes
    assert "flats" in note and "frames.h5, which is missing" in note


def test_nxtomo_with_a_broken_link_to_its_key_is_refused(tmp_path):
    save(tmp_path / "a.nxs", data=SINOGRAM, image_key=LINK)
    with pytest.raises(SvctError, match=r"frames\.h5, which is missing"):
        open_scan(tmp_path / "a.nxs")


def test_nxtomo_angles_are_the_samples(tmp_path):
    path = tmp_path / "a.nxs"
    save_nxtomo(path, SINOGRAM[:, None], DEGREES, np.zeros(12, int))
    with h5py.File(path, "a") as file:
        file["entry0000/instrument/beam/angle"] = np.full(12, 0.3)
    scan = open_scan(path)
    np.testing.assert_array_equal(scan.angles, DEGREES)
    assert scan.angle_unit == "degrees"

    del scan
    with h5py.File(path, "a") as file:
        file.move("entry0000/sample/rotation_angle", "entry0000/sample/theta")
    np.testing.assert_array_equal(open_scan(path).angles, DEGREES)

    with h5py.File(path, "a") as file:
        del file["entry0000/sample/theta"]
    assert open_scan(path).angles is None


@pytest.mark.parametrize(
    ("theta", "units", "unit"),
    [
        (np.linspace(-10, 10, 12), None, "degrees"),
        (np.radians(DEGREES), "rad", "radians"),
    ],
)
def test_data_exchange_theta_is_in_degrees_unless_it_says(tmp_path, theta, units, unit):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["exchange/data"], file["exchange/theta"] = SINOGRAM[:, None], theta
        if units:
            file["exchange/theta"].attrs["units"] = units
    scan = open_scan(tmp_path / "a.h5")
    assert scan.angle_unit == unit


def save_with_motors(path, motors):
    """The first frame is a flat. Each motor has its values and their unit."""
    camera = {"data": np.vstack([SINOGRAM[:1], SINOGRAM]), "image_key": [1] + [0] * 12}
    save(path, **{f"entry/instrument/camera/{name}": x for name, x in camera.items()})
    with h5py.File(path, "a") as file:
        file["entry/instrument/source/current"] = 300 - np.arange(13) / 7
        for name, (values, unit) in motors.items():
            file[f"entry/{name}"] = np.r_[values[0], values]
            file[f"entry/{name}"].attrs.update({"units": unit} if unit else {})
        file.require_group("entry/plot").attrs["axes"] = ["m7", ".", "."]


@pytest.mark.parametrize(
    ("motor", "unit"),
    [("instrument/ss1_theta/value", ""), ("instrument/zebra/pos", "deg"), ("plot/m7", "")],
)
def test_angles_under_a_motors_name(tmp_path, motor, unit):
    others = {"sample/rotation_angle": (0 * DEGREES, "deg"), "sample/x": (DEGREES / 99, "mm")}
    save_with_motors(tmp_path / "a.nxs", others | {motor: (DEGREES + 90, unit)})
    scan = open_scan(tmp_path / "a.nxs")
    np.testing.assert_array_equal(scan.angles, DEGREES + 90)
    assert motor in scan.notes[0]


@pytest.mark.parametrize("unit", ["", "deg"])
def test_motors_that_cannot_be_told_apart_are_all_stated(tmp_path, unit):
    save_with_motors(tmp_path / "a.nxs", {"m1": (DEGREES, unit), "m2": (DEGREES / 2, unit)})
    scan = open_scan(tmp_path / "a.nxs")
    assert (scan.angles, list(scan.other_angles)) == (None, ["entry/m1", "entry/m2"])


def test_empty_matlab_arrays_are_absent(tmp_path):
    save_mat73(tmp_path / "a.mat", {"sino": SINOGRAM})
    with h5py.File(tmp_path / "a.mat", "a") as file:
        for name, shape in {"dark": (0, 0), "flat": (0, 17, 3), "theta": (1, 0)}.items():
            file[name] = np.array(shape, np.uint64)
            file[name].attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_empty=np.uint8(1))
    scan = open_scan(tmp_path / "a.mat")
    np.testing.assert_array_equal(scan.data[...], SINOGRAM)
    assert (scan.darks, scan.flats, scan.angles) == (None, None, None)
    with pytest.raises(SvctError, match="empty array"):
        open_scan(tmp_path / "a.mat", "dark")

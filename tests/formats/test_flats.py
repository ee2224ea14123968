import numpy as np
import pytest
import tifffile

from svct_tools.errors import SvctError
from svct_tools.formats.scans.sinograms import open_scan
from tests.formats.savers import save_data_exchange, save_nxtomo

RNG = np.random.default_rng(0)
VIEWS, FLATS, DARKS = (
    RNG.integers(low, high, (count, 5, 11)).astype(np.uint16)
    for count, low, high in ((8, 2000, 9000), (6, 9000, 9900), (2, 90, 110))
)


def write(pattern, frames):
    pattern.parent.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        tifffile.imwrite(str(pattern) % index, frame)


def check(scan, flats=FLATS, darks=DARKS, views=VIEWS):
    for found, expected in ((scan.data, views), (scan.flats, flats), (scan.darks, darks)):
        assert (found is None) == (expected is None)
        if found is not None:
            np.testing.assert_array_equal(found[...], expected)
    return scan


@pytest.mark.parametrize("names", [("ob", "dc"), ("Ref", "DC"), ("open_beam", "dark")])
def test_short_names_of_files_folders_and_arrays(tmp_path, names):
    flat, dark = (name.replace("_", "") for name in names)
    for name, frames in (("p", VIEWS), (flat, FLATS), (dark, DARKS)):
        write(tmp_path / f"files/{name}_%d.tif", frames)
    for name, frames in zip(("p", *names), (VIEWS, FLATS, DARKS), strict=True):
        write(tmp_path / f"folders/{name}/%d.tif", frames)
    np.savez(tmp_path / "a.npz", p=VIEWS, **dict(zip(names, (FLATS, DARKS), strict=True)))
    for name in ("files", "folders", "folders/p", "a.npz"):
        assert not check(open_scan(tmp_path / name)).notes


def test_short_names_may_mean_something_else(tmp_path):
    sinogram, image = RNG.random((8, 11)) * 9, RNG.random((11, 11)).round()
    for ref in (image, sinogram):
        np.savez(tmp_path / "a.npz", sino=sinogram, ref=ref, dc=0.5)
        check(open_scan(tmp_path / "a.npz"), None, None, sinogram)
    write(tmp_path / "motor/dc_motor_%d.tif", VIEWS)
    write(tmp_path / "motor/flat_%d.tif", FLATS)
    check(open_scan(tmp_path / "motor"), darks=None)


def test_darks_alone_make_each_file_a_view(tmp_path):
    write(tmp_path / "p%d.tif", VIEWS)
    assert open_scan(tmp_path).axes is None
    write(tmp_path / "dark%d.tif", DARKS)
    assert check(open_scan(tmp_path), flats=None).axes == "vsd"


def test_sisters_are_pooled(tmp_path):
    sets = {"Tomo": VIEWS, "Flat_After": FLATS[:2], "Flat_Before": FLATS[2:], "Darks": DARKS}
    for name, frames in (sets | {"recon": VIEWS[:3, :2]}).items():
        write(tmp_path / f"{name}/s_{name}_%03d.tif", frames)
    tifffile.imwrite(tmp_path / "photo.tif", VIEWS[0, :3])
    np.savetxt(tmp_path / "angles.txt", np.arange(8))
    for path in (tmp_path / "Tomo", tmp_path):
        scan = check(open_scan(path))
        assert (scan.axes, scan.notes) == ("vsd", ())
        assert sum(file.suffix == ".tif" for file in scan.files) == 16
    assert len(scan.angles) == 8


def test_sisters_of_other_scans_and_of_corrected_views_are_left(tmp_path):
    for name in ("bone", "wood", "corrected"):
        write(tmp_path / f"{name}/%d.tif", VIEWS)
    write(tmp_path / "bone_flats/%d.tif", FLATS)
    assert not check(open_scan(tmp_path / "bone"), darks=None).notes
    assert not check(open_scan(tmp_path / "wood"), None, None).notes
    with pytest.raises(SvctError, match="several folders of projections: bone, wood"):
        open_scan(tmp_path)
    write(tmp_path / "flats/%d.tif", FLATS)
    assert "another scan's" in check(open_scan(tmp_path / "wood"), darks=None).notes[0]
    assert not check(open_scan(tmp_path / "corrected"), None, None).notes
    write(tmp_path / "wood/%d.tif", VIEWS / 1e4)
    assert "not used" in check(open_scan(tmp_path / "wood"), None, None, VIEWS / 1e4).notes[0]


def test_given_frames_of_any_format_replace_those_found(tmp_path):
    np.savez(tmp_path / "scan.npz", data=VIEWS, flat=VIEWS[0], dark=DARKS)
    np.save(tmp_path / "a.npy", FLATS)
    np.savez(tmp_path / "a.npz", FLATS)
    tifffile.imwrite(tmp_path / "a.tif", FLATS)
    save_data_exchange(tmp_path / "a.h5", VIEWS, np.arange(8), FLATS, DARKS)
    save_nxtomo(tmp_path / "a.nx", np.vstack([DARKS, FLATS]), np.zeros(8), [2] * 2 + [1] * 6)
    write(tmp_path / "a.one/%d.tif", FLATS)
    write(tmp_path / "a.stacks/%d.tif", [FLATS[0], FLATS[1:]])
    write(tmp_path / "a.both/flat%d.tif", FLATS)
    write(tmp_path / "a.both/dark%d.tif", DARKS)
    for path in tmp_path.glob("a.*"):
        scan = check(open_scan(tmp_path / "scan.npz", flats=path))
        assert path in (scan.files[-1], scan.files[-1].parent)
    as_darks = open_scan(tmp_path / "scan.npz", darks=tmp_path / "a.npy")
    assert as_darks.identity() != open_scan(as_darks.files[0], flats=as_darks.files[1]).identity()


def test_given_frames_take_the_shape_of_the_scan(tmp_path):
    def flats_of(views, flats, name="f.npy"):
        np.save(tmp_path / "v.npy", views)
        (np.save if name == "f.npy" else np.savetxt)(tmp_path / name, flats)
        return open_scan(tmp_path / "v.npy", flats=tmp_path / name).flats[...]

    rising = np.arange(11.0) + 1
    np.testing.assert_array_equal(flats_of(VIEWS[:, 0], rising, "f.txt"), rising)
    np.testing.assert_array_equal(flats_of(VIEWS[:, 0], FLATS[:, :1]), FLATS[:, 0])
    np.testing.assert_array_equal(flats_of(VIEWS[:, :1], FLATS[0, 0]), FLATS[0, :1])
    np.testing.assert_allclose(flats_of(VIEWS.swapaxes(0, 1), FLATS), FLATS.mean(axis=0))
    with pytest.raises(SvctError, match=r"--flats .* is 6 x 5 x 9, which does not fit"):
        flats_of(VIEWS, FLATS[..., :9])


def test_a_given_file_in_the_scans_folder_is_no_view(tmp_path):
    write(tmp_path / "p%d.tif", VIEWS)
    tifffile.imwrite(tmp_path / "air.tif", FLATS[0])
    assert check(open_scan(tmp_path, flats=tmp_path / "air.tif"), FLATS[0], None).axes == "vsd"


@pytest.mark.parametrize("names", [("flat_%05d", "dark_%05d"), ("rat_ob%d", "rat_dc%d")])
def test_flats_in_files_above_the_views(tmp_path, names):
    for name, frames in zip(("raw/rat_%03d", *names), (VIEWS, FLATS, DARKS), strict=True):
        write(tmp_path / f"{name}.tif", frames)
    for path in (tmp_path, tmp_path / "raw"):
        assert not check(open_scan(path)).notes


def test_flats_beside_one_sinogram(tmp_path):
    sinogram, flats, darks = VIEWS[:, 0], FLATS[:2, 0], DARKS[0, 0]
    tifffile.imwrite(tmp_path / "sinogram.tif", sinogram)
    tifffile.imwrite(tmp_path / "reconstruction.tif", VIEWS[0])
    write(tmp_path / "flat%d.tif", flats[:, None])
    tifffile.imwrite(tmp_path / "dark.tif", darks[None])
    for path in (tmp_path, tmp_path / "sinogram.tif"):
        assert not check(open_scan(path), flats, darks, sinogram).notes
    integrals = -np.log(sinogram / flats[0])
    np.save(tmp_path / "integrals.npy", integrals)
    assert not check(open_scan(tmp_path / "integrals.npy"), None, None, integrals).notes


def test_a_flat_for_each_ray_is_handed_on_whole(tmp_path):
    sinogram, blank = VIEWS[:, 0], FLATS.reshape(-1, 11)[:8]
    np.savez(tmp_path / "a.npz", counts=sinogram, blank_scan=blank)
    check(open_scan(tmp_path / "a.npz"), blank, None, sinogram)

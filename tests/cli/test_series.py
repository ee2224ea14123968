"""A series in time, from files to samples. Its line integrals are those of Gaussian blobs."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr

from svct_tools.store.store import Store

FRAMES, SLICES, SIZE, NOISE = 12, 3, 24, 0.02
RIG = ("--angles", "0:180:6", "--center", 11.5, "--source-to-axis", "inf")
QUICK = ("--method", "dds", "--steps", 3)


def film(frames=FRAMES, slices=SLICES):
    """(t, v, s, d): a steady round core, and a blob that circles it."""
    time, angle, row, place = np.ix_(*map(np.arange, (frames, 6, slices, SIZE)))
    place, orbit = place - (SIZE - 1) / 2, 4 * np.cos(angle * np.pi / 6 + time + 0.1 * row)
    return 2 * np.exp(-(place**2) / 12) + np.exp(-((place - orbit) ** 2) / 6)


CLEAN = film()
NOISY = (CLEAN + np.random.default_rng(0).normal(0, NOISE, CLEAN.shape)).astype("f4")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values(path):
    return zarr.open_array(path)[:]


def save_tiff(path, array, **options):
    tifffile.imwrite(path, array, photometric="minisblack", **options)
    return path


def stacks(data=NOISY):
    return [save_tiff(f"cam{view}.tif", data[:, view]) for view in range(6)]


def folders(data=NOISY):
    for view in range(6):
        Path(f"cam{view}").mkdir()
        for time, frame in enumerate(data[:, view], 1):
            save_tiff(f"cam{view}/c{view}_{time:03}.tif", frame)
    return [f"cam{view}" for view in range(6)]


@pytest.fixture(scope="module")
def scan(tiny):
    np.save(tiny / "series.npy", NOISY)
    return tiny / "series.npy", "--axes", "tvsd", *RIG


@pytest.fixture(scope="module")
def store(svct, scan):
    return svct("prepare", *scan, "--frame-rate", 50).path


@pytest.fixture(scope="module")
def samples(svct, store):
    return svct("reconstruct", store, "--frames", "2:8", *QUICK).path


def test_the_values_are_kept_and_flicker_is_no_noise(svct, store):
    np.testing.assert_array_equal(values(store), NOISY.swapaxes(1, 2))
    assert Store(store).attributes["sigma_y"] == pytest.approx(NOISE, rel=0.15)
    said = svct("info", store).stdout
    assert "12 x 3 x 6 x 24 (frames" in said
    assert "50 Hz" in said


@pytest.mark.parametrize("form", ["hdf5", "compressed", "stacks", "folders", "volumes"])
def test_every_form_gives_the_same_frames(svct, form):
    if form == "hdf5":
        with h5py.File("a.h5", "w") as file:
            file["phase"], file["mask"] = NOISY.transpose(2, 3, 1, 0), np.ones((SLICES, SIZE))
        given = "a.h5", "--axes", "sdvt"
    elif form == "compressed":
        given = save_tiff("a.tif", NOISY, compression="zlib"), "--axes", "tvsd"
    elif form == "volumes":
        Path("run").mkdir()
        for time, frame in enumerate(NOISY):
            save_tiff(f"run/{time}.tif", frame)
        given = "run", "--axes", "tvsd"
    else:
        given = *(stacks() if form == "stacks" else folders()), "--axes", "tsd"
    made = svct("prepare", *given, *RIG, "--frames", "9,2", "--slices", 1).path
    assert Store(made).frames == [2, 9]
    np.testing.assert_array_equal(values(made)[:, 0], NOISY[[2, 9], :, 1])


def test_each_camera_has_its_own_flat_dark_and_dead_pixel(svct):
    rng, clean = np.random.default_rng(1), CLEAN[:, :, :1] / 4
    flats, darks = rng.uniform(2e4, 4e4, (6, 1, SIZE)), rng.uniform(100, 3000, (6, 1, SIZE))
    counts = rng.poisson(flats * np.exp(-clean)) + darks
    counts[:, 4, 0, 9] = 9000
    options = []
    for view in range(6):
        np.save(f"a{view}.npy", [flats[view] + darks[view]] * 2)
        np.save(f"b{view}.npy", darks[view])
        options += ["--flats", f"a{view}.npy", "--darks", f"b{view}.npy"]
    made = svct("prepare", *stacks(counts), "--axes", "tsd", *RIG, *options).path
    dead = np.isinf(values(made / "noise.zarr"))
    assert np.argwhere(dead.any(axis=0)).tolist() == [[0, 4, 9]]
    assert np.abs(values(made) - clean.swapaxes(1, 2))[~dead].max() < 0.04
    refused = svct("prepare", *stacks(counts), "--axes", "tsd", *options[:8], fails=True)
    assert "6 in all, not 2" in refused.stderr
    Path("flats").mkdir()
    for view in range(6):
        save_tiff(f"flats/cam{view}.tif", flats[view] + darks[view])
    refused = svct("prepare", *stacks(counts), "--axes", "tsd", fails=True)
    assert "flats/cam0.tif may belong to" in refused.stderr


def test_a_short_burst_sets_the_scale_and_a_thin_steady_sheet_stays(svct, store):
    data = np.random.default_rng(2).normal(0, NOISE, (60, 6, 1, SIZE))
    data[41:43] += CLEAN[:2, :, :1]
    data[..., 5] += 0.2
    np.save("a.npy", data[:, :, 0])
    made = Store(svct("prepare", "a.npy", "--axes", "tvd", *RIG).path)
    assert made.attributes["scale"] == pytest.approx(Store(store).attributes["scale"], rel=0.25)
    np.testing.assert_allclose(values(made.path), data.swapaxes(1, 2), atol=1e-6)


def test_a_frame_does_not_depend_on_which_others_are_chosen(svct, scan, store, samples):
    assert (Store(samples).frames, Store(samples).attributes["frame_rate"]) == ([*range(2, 8)], 50)
    assert Store(samples).attributes["volume"]
    for given in (scan, [store]):
        alone = svct("reconstruct", *given, "--frames", 6, *QUICK).path
        np.testing.assert_allclose(values(alone)[0], values(samples)[4], atol=1e-3)


def test_a_dead_measurement_changes_no_other_frame(svct):
    data = NOISY[:3, :, 0].copy()
    data[2, 1, 7] = np.nan
    np.save("a.npy", data)
    made = svct("prepare", "a.npy", "--axes", "tvd", *RIG).path
    both, alone = (svct("reconstruct", made, "--frames", f, "--steps", 8).path for f in ("1:", 1))
    np.testing.assert_allclose(values(both)[0], values(alone)[0], atol=1e-3)


def test_equal_frames_get_independent_samples(svct):
    np.save("a.npy", NOISY[[0, 0], :, 0])
    one, other = values(svct("reconstruct", "a.npy", "--axes", "tvd", *RIG, *QUICK).path)
    assert np.abs(one - other).max() > 0.01


def test_frames_are_sharded_and_resumed(svct, store):
    command = "reconstruct", store, "--method", "fbp"
    whole = values(svct(*command).path)
    assert not svct(*command, "--shard", "0/2", "-o", "x.zarr").stdout
    assert "21 of 36 items" in svct("info", "x.zarr").stdout
    svct(*command, "--shard", "1/2", "-o", "x.zarr")
    Path("x.zarr/c.1.0.0.0.0").unlink()
    np.testing.assert_array_equal(values(svct(*command, "-o", "x.zarr").path), whole)


def test_each_frame_of_a_cone_beam_is_that_of_its_own_scan(svct):
    data = film(3, 6)
    np.save("a.npy", data)
    np.save("b.npy", data[2])
    cone = "--angles", "0:180:6", "--center", 11.5, "--source-to-axis", 200, "--cone"
    options = *cone, "--sense", "forward", "--no-align", "--keep-stripes", "--lean", 0
    series = svct("reconstruct", "a.npy", "--axes", "tvsd", *options, "--method", "fbp").path
    alone = svct("reconstruct", "b.npy", "--axes", "vsd", *options, "--method", "fbp").path
    np.testing.assert_allclose(values(series)[2], values(alone), atol=1e-5)


def test_the_check_covers_every_frame(svct, store):
    said = svct("reconstruct", store, "--slices", 0, "--method", "tv", "--check").stderr
    assert float(said.split("rms error ")[1].split(",")[0]) < 0.1 * CLEAN.max()


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (["cam2/c2_005.tif"], "cam2/c2_005.tif is missing"),
        (["cam0/c0_012.tif"], "cam0 has 11 frames, but cam1 has 12"),
        ([f"cam{v}/c{v}_{1 if v == 3 else 12:03}.tif" for v in range(6)], "with cam3/c3_002.tif"),
    ],
)
def test_a_missing_frame_is_named(svct, harm, message):
    cameras = folders()
    for name in harm:
        Path(name).unlink()
    assert message in svct("prepare", *cameras, "--axes", "tsd", fails=True).stderr


def test_what_does_not_fit_is_refused(svct, scan, store, sinograms):
    def refusal(*words):
        return svct(*words, fails=True).stderr

    cameras = stacks()
    assert "--axes tvsd" in refusal("prepare", scan[0])
    assert "does not fit --axes tvd" in refusal("prepare", scan[0], "--axes", "tvd")
    assert "only cam0.tif" in refusal("prepare", cameras[0], "--axes", "tsd")
    globbed = "c0.tif", "c120.tif", "c60.tif"
    assert "c120.tif is named before c60.tif" in refusal("prepare", *globbed, "--axes", "tsd")
    assert "for a series" in refusal("prepare", cameras[0], "--frames", 0)
    assert "no series" in refusal("reconstruct", sinograms, "--frames", 0)
    assert "is a series" in refusal("tune", store, "--method", "dps")
    save_tiff("cam4.tif", NOISY[:, 4, :, 1:])
    assert "cam4.tif is 12 x 3 x 23" in refusal("prepare", *cameras, "--axes", "tsd")

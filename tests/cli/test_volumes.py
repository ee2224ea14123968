"""Stacks that are sampled as one volume."""

import json
from importlib.metadata import EntryPoint

import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from scipy.fft import dctn

from svct_tools import Method
from svct_tools.methods import registry
from svct_tools.sampling.volume import Shares
from svct_tools.store.plan import Plan

SLICES, VIEWS, WIDTH = 12, 6, 32
ANGLES = np.arange(VIEWS) * np.pi / VIEWS
READING = ("--axes", "svd", "--values", "integrals", "--sigma-y", 0.02, "--keep-stripes")
READING += ("--center", (WIDTH - 1) / 2, "--scale", 1, "--no-align", "--lean", 0)


def only_noise(prior, measurement, run):
    size = measurement.A.geometry.size
    return run.normal(size, size)


ONLY_NOISE = Method(only_noise, style="sampler", steps=2)


@pytest.fixture
def plugin(monkeypatch):
    entry = EntryPoint("noise", f"{__name__}:ONLY_NOISE", "")
    monkeypatch.setattr(registry, "registered", lambda group: {"noise": entry})
    return ("--method", "noise")


def save_balls(path, seeds):
    """Exact projections of small balls, with each slice through the cloud of its own seed."""
    sinograms = []
    for z, seed in enumerate(seeds):
        rng = np.random.default_rng(seed)
        x, y, height = rng.uniform([-9, -9, -3], [9, 9, 15], (24, 3)).T
        offset = np.outer(np.cos(ANGLES), x) + np.outer(np.sin(ANGLES), y)
        across = np.arange(WIDTH)[:, None] - (WIDTH - 1) / 2 - offset[:, None]
        sinograms.append(np.sqrt(np.maximum(9 - across**2 - (z - height) ** 2, 0)).sum(-1) / 2)
    noise = np.random.default_rng(0).normal(0, 0.02, np.shape(sinograms))
    np.savez(path, sinogram=sinograms + noise, angles=ANGLES)
    return path


@pytest.fixture
def scan(tmp_path):
    return save_balls(tmp_path / "balls.npz", [0] * SLICES)


@pytest.fixture(scope="module")
def any_size_prior(svct, images, tmp_path_factory):
    path = tmp_path_factory.mktemp("prior") / "stationary.safetensors"
    return svct("train", images, "--arch", "gaussian", "--rank", 0, "--no-augment", "-o", path).path


@pytest.fixture
def run(svct, gaussian_prior):
    def reconstruct(path, *options, prior=gaussian_prior):
        reading = READING if path.suffix == ".npz" else ()
        return zarr.open_array(svct("reconstruct", path, *reading, "--prior", prior, *options).path)

    return reconstruct


def likeness(samples):
    """Of neighbouring slices' departures from their means."""
    errors = samples - samples.mean(1, keepdims=True)
    return (errors[1:] * errors[:-1]).mean() / (errors**2).mean()


@pytest.mark.parametrize("method", ["exact", "moments", "dds", "daps", "pnpdm", "dps"])
def test_a_measured_stack_is_a_volume_unless_refused(run, scan, method):
    options = ("--method", method, "--samples", 12, "--slices", "4:8")
    options += () if method == "exact" else ("--steps", 6)
    joined, apart = run(scan, *options), run(scan, *options, "--no-volume")
    assert joined.attrs["volume"]["stretch"] > 0.5 and "volume" not in apart.attrs
    assert likeness(joined[:]) > 0.2 > abs(likeness(apart[:]))


def interval(svct, result):
    """That of the whole volume's sum."""
    record = json.loads(svct("measure", result.store.root, "--json").stdout.splitlines()[-2])
    return record["low"] and (record["low"], record["high"])


def test_slices_that_were_sampled_apart_have_no_joint_error_bars(svct, run, gaussian_prior, scan):
    few = ("--steps", 3, "--slices", "4:6", "--samples", 2)
    smc = ("--method", "smc", "--particles", 2)
    assert interval(svct, run(scan, *few))
    assert not interval(svct, run(scan, *few, "--no-volume"))
    assert not interval(svct, run(scan, *few, *smc))
    asked = (*READING, "--prior", gaussian_prior, *smc, "--volume")
    assert "cannot sample a volume" in svct("reconstruct", scan, *asked, fails=True).stderr


def test_the_projected_slices_of_a_volume_are_sampled_as_one(svct, run, tmp_path):
    z, y, x = np.mgrid[:8, :16, :16]
    np.save(tmp_path / "rod.npy", (np.hypot(x - 5 - z / 2, y - 8) < 3).astype(np.float32))
    sinograms = svct("project", tmp_path / "rod.npy", "--views", 6).path
    assert likeness(run(sinograms, "--method", "exact", "--samples", 3)[:]) > 0.3
    assert "volume" not in run(sinograms, "--method", "fbp", "--volume").attrs


def test_unrelated_sinograms_are_sampled_apart_and_keep_their_error_bars(svct, run, tmp_path):
    unrelated = save_balls(tmp_path / "unrelated.npz", range(SLICES))
    options = (unrelated, "--method", "exact", "--samples", 2)
    made = run(*options)
    np.testing.assert_array_equal(made[:], run(*options, "--no-volume")[:])
    assert "volume" not in made.attrs and interval(svct, made)


def test_batches_shards_and_resuming_change_nothing(
    svct, gaussian_prior, scan, tmp_path, monkeypatch
):
    options = ("reconstruct", scan, *READING, "--prior", gaussian_prior, "--steps", 4)
    options += ("--samples", 2, "--slices", "3:9")
    monkeypatch.setattr(Plan, "chunk_rows", 2)
    whole = zarr.open_array(svct(*options).path)[:]
    pieces = tmp_path / "pieces.zarr"
    assert not svct(*options, "--shard", "1/2", "--batch-size", 3, "-o", pieces).stdout
    svct(*options, "--batch-size", 5, "-o", pieces)
    np.testing.assert_allclose(zarr.open_array(pieces)[:], whole, atol=1e-3)


@pytest.mark.parametrize("case", ["chosen", "binned", "regridded"])
def test_a_plugin_gets_noise_for_the_true_distances(
    run, plugin, any_size_prior, scan, monkeypatch, case
):
    monkeypatch.setattr(Shares, "own", lambda _, cycles: 0 * cycles)  # It would hide the distance.
    options, positions = ("--slices", "3,4,6"), [3, 4, 6]
    if case == "binned":
        options, positions = ("--slices", "2:8", "--bin", 2), [1, 2, 3]
    prior = {} if case == "regridded" else {"prior": any_size_prior}
    made = run(scan, *plugin, *options, "--samples", 24, **prior)
    assert made.attrs["positions"] == positions
    noise = made[:] - made[:].mean(1, keepdims=True)
    _, a, b = dctn(noise, axes=(2, 3), norm="ortho")[..., :10, :10]
    u = np.pi / made.shape[-1] * np.hypot(*np.mgrid[:10, :10]) / made.attrs["volume"]["stretch"]
    u *= positions[2] - positions[1]
    found = np.mean(((a - b) ** 2).sum(0) / (a**2 + b**2).sum(0))
    found /= 1 - made.attrs["volume"]["steady"]
    right, half, double = (1 - np.mean((1 + v) * np.exp(-v)) for v in (u, u / 2, 2 * u))
    assert found == pytest.approx(right, rel=0.15)
    assert half < 0.75 * found and double > 1.25 * found


def test_a_plugin_gets_each_slices_own_share(run, plugin, scan, any_size_prior):
    made = run(scan, *plugin, "--slices", "3,4", "--samples", 48, prior=any_size_prior)
    a, b = dctn(made[:] - made[:].mean(1, keepdims=True), axes=(2, 3), norm="ortho")[..., 1:9, 1:9]
    cycles = np.hypot(*np.mgrid[1:9, 1:9]) / 2
    u = 2 * np.pi * cycles / WIDTH / made.attrs["volume"]["stretch"]
    expected = np.exp(-VIEWS / (np.pi * cycles)) * (1 + u) * np.exp(-u)
    found = 2 * (a * b).sum(0) / (a**2 + b**2).sum(0)
    assert found.mean() == pytest.approx(expected.mean(), abs=0.05)


@pytest.mark.parametrize(
    ("options", "unit", "zooms"),
    [
        (("--slices", "::4", "--pixel-size", 0.25), "mm", (0.25, 0.25, 1)),
        (("--slices", "9,6,3"), "pixel", (1, 1, 3)),
        (("--slices", "3,5,9", "--pixel-size", 0.25), "mm", (0.25, 0.25, 0.25)),
    ],
)
def test_an_export_states_an_even_slice_spacing(svct, run, scan, tmp_path, options, unit, zooms):
    store = run(scan, "--method", "fbp", *options).store.root
    nifti = nibabel.load(svct("export", store, "-o", tmp_path / "x.nii").path)
    assert nifti.header.get_zooms()[:3] == zooms
    with tifffile.TiffFile(svct("export", store, "-o", tmp_path / "x.tif").path) as tiff:
        assert (tiff.imagej_metadata["unit"], tiff.imagej_metadata["spacing"]) == (unit, zooms[2])


@pytest.mark.parametrize("damage", [{"positions": [1]}, {"volume": {}}, {"volume": 2}])
def test_damaged_attributes_are_refused(svct, run, scan, damage):
    file = run(scan, "--method", "fbp", "--slices", "3,4").store.root / "zarr.json"
    metadata = json.loads(file.read_text())
    metadata["attributes"] |= damage
    file.write_text(json.dumps(metadata))
    assert next(iter(damage)) in svct("info", file.parent, fails=True).stderr

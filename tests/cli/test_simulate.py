"""`prior-sample` and `project`, and the noise that the commands draw."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch
import zarr

from svct_tools.sampling.noise import Noise


def read(ran):
    return zarr.open_array(ran.path)[:]


def test_the_default_noise_is_a_hundredth_of_the_mean_range_at_180_views(svct, images):
    full = read(svct("project", images, "--views", 180, "--sigma-y", 0))
    noisy = svct("project", images, "--views", 6)
    attributes = zarr.open_array(noisy.path).attrs
    assert attributes["sigma_y"] == pytest.approx(np.ptp(full, (1, 2)).mean() / 100, rel=1e-4)
    np.testing.assert_allclose(attributes["angles"], np.radians([0, 30, 60, 90, 120, 150]))
    noise = (read(noisy) - full[:, ::30]) / attributes["sigma_y"]
    assert abs(noise.mean()) < 4 / noise.size**0.5
    assert abs(noise.var() - 1) < 4 * (2 / noise.size) ** 0.5


def test_angles_are_stored_in_radians(svct, drawn):
    even = read(svct("project", drawn, "--views", 4, "--sigma-y", 0))
    chosen = svct("project", drawn, "--angles", "90,0,45deg", "--sigma-y", 0)
    np.testing.assert_allclose(read(chosen), even[:, [2, 0, 1]], atol=1e-5)
    np.testing.assert_allclose(
        zarr.open_array(chosen.path).attrs["angles"], np.radians([90, 0, 45])
    )


@pytest.mark.parametrize("name", ["x.npy", "x.zarr"])
@pytest.mark.parametrize("rows", [slice(None), 0])
def test_a_bare_array_stands_in_for_a_store(svct, drawn, tmp_path, name, rows):
    values = zarr.open_array(drawn)[rows].astype(np.float64)
    (np.save if name.endswith("npy") else zarr.save_array)(tmp_path / name, values)
    options = ["--views", 3, "--sigma-y", 0.1 if rows else 0]  # Other images get other noise.
    expected = read(svct("project", drawn, *options))[rows].reshape(-1, 3, 16)
    np.testing.assert_allclose(
        read(svct("project", tmp_path / name, *options)), expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.ones(8), "(N, H, W)"),
        (np.ones((2, 8, 9)), "makes them square"),
        (np.stack([np.ones((8, 8)), np.full((8, 8), np.nan)]), "Item 1"),
        (np.array([[{}]]), "x.npy"),
    ],
)
def test_a_bad_array_is_refused(svct, tmp_path, values, expected):
    np.save(tmp_path / "x.npy", values)
    assert expected in svct("project", tmp_path / "x.npy", "--views", 3, fails=True).stderr


@pytest.mark.skipif(find_spec("torch_radon") is not None, reason="torch-radon is installed")
def test_torch_radon_says_how_to_install_it(svct, drawn, work):
    message = svct("project", drawn, "--views", 3, "--backend", "torch-radon", fails=True).stderr
    assert "conda install" in message and not work.exists()


@pytest.mark.parametrize(
    "command",
    [
        "prior-sample {gaussian} -n 20",
        "prior-sample {gaussian} -n 5 --sampler ancestral --steps 10",
        "prior-sample {small} -n 5 --steps 4",
        "project {drawn} --views 5",
        "reconstruct {sinograms} --method dps --steps 10 --weight 0.01 --samples 2",
        "reconstruct {sinograms} --method moments --steps 6",
    ],
)
def test_another_batch_size_gives_the_same_result(
    svct, gaussian_prior, small_prior, drawn, sinograms, tmp_path, command
):
    inputs = {"gaussian": gaussian_prior, "small": small_prior}
    inputs |= {"drawn": drawn, "sinograms": sinograms}
    words = [word.format(**inputs) for word in command.split()]
    together = read(svct(*words))
    apart = read(svct(*words, "--batch-size", 3, "-o", tmp_path / "apart.zarr"))
    assert np.abs(apart - together).max() < 0.01 * np.abs(together[0] - together[1]).max()


def test_an_image_depends_on_its_number_and_the_seed(svct, gaussian_prior, drawn):
    eight = zarr.open_array(drawn)[:]
    np.testing.assert_allclose(
        read(svct("prior-sample", gaussian_prior, "-n", 3)), eight[:3], 0, 1e-5
    )
    other = read(svct("prior-sample", gaussian_prior, "-n", 8, "--seed", 1))
    assert np.abs(other[:, None] - eight).max((2, 3)).min() > 0.05


def test_commands_draw_independent_noise_from_one_seed(svct, gaussian_prior, monkeypatch):
    draws, normal = [], Noise.normal

    def recorded(self, *shape):
        values = normal(self, *shape)
        draws.extend(values.flatten(1)[:, :4].clone())
        return values

    monkeypatch.setattr(Noise, "normal", recorded)
    counts, path = [0], gaussian_prior
    for command in (
        "prior-sample -n 2 --sampler ancestral --steps 3",
        "project --views 16",
        "reconstruct --method dps --steps 3 --samples 2 --no-volume",
    ):
        path = svct(*command.split(), "--seed", 7, stdin=path).path
        counts.append(len(draws))
    assert all(np.diff(counts) > 0)
    # Two streams from the same seed would start with the same numbers.
    assert len(torch.stack(draws).unique(dim=0)) == len(draws)

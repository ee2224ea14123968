import os

import pytest
import torch

from svct_tools import SvctError, load_prior
from svct_tools.priors.adapters.score_sde_network import ScoreSdeNetwork
from tests.imports.score_sde import Reference

SIGMA = torch.tensor([0.5])


@pytest.mark.parametrize(
    "layout",
    [((1, 2, 2), 1, [], "residual", "none"), ((1, 1), 2, [4], "input_skip", "output_skip")],
    ids=["as MCG", "as FFHQ"],
)
def test_gives_the_score_of_the_average(imported, tmp_path, layout):
    reference, x = Reference(4, *layout), torch.rand(1, 8, 8)
    expected = x + SIGMA**2 * reference(x[:, None], SIGMA)[:, 0]
    torch.save(reference.checkpoint(), tmp_path / "checkpoint.pth")
    prior = load_prior(imported(tmp_path / "checkpoint.pth", size=8))
    torch.testing.assert_close(prior.denoise(x, 0.5), expected, atol=1e-4, rtol=0)
    assert prior.trained_range == pytest.approx((0.01, 378))


def test_has_as_many_weights_as_the_published_cifar_network():
    """MCG's is the same, but for its one colour and the size of its images."""
    with torch.device("meta"):
        net = ScoreSdeNetwork(128, [128, 256, 256, 256], 4, [1], "residual", "none")
    per_colour = [w for w in net.parameters() if 1 in w.shape[:2]]
    weights = [*net.state_dict().values(), *per_colour, *per_colour]
    assert sum(weight.numel() for weight in weights) == 62_758_915


def checkpoint(channels=1):
    reference = Reference(4, (1,), 1, [], "none", "none", channels)
    reference(torch.rand(1, channels, 8, 8), SIGMA)
    return reference.checkpoint()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda saved: saved.update(checkpoint(channels=3)), "takes 3 channels"),
        (lambda saved: saved["ema"]["shadow_params"].pop(), "does not match its weights"),
        (lambda saved: saved["model"].pop("module.all_modules.0.W"), "by timestep"),
        (lambda saved: saved.update(model={"conv.weight": SIGMA}), "not a checkpoint of score_sde"),
    ],
)
def test_refuses_with_the_reason(imported, tmp_path, spoil, reason):
    spoil(saved := checkpoint())
    torch.save(saved, tmp_path / "checkpoint.pth")
    with pytest.raises(SvctError, match=reason):
        imported(tmp_path / "checkpoint.pth", size=8)


def test_runs_no_code_of_a_pickle(imported, tmp_path):
    class Trace:
        def __reduce__(self):
            return os.makedirs, (str(tmp_path / "ran"),)

    path = tmp_path / "checkpoint.pth"
    torch.save({"model": {}, "config": Trace()}, path)
    with pytest.raises(SvctError, match="could run code"):
        imported(path)
    assert not (tmp_path / "ran").exists()
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(SvctError, match="cut off"):
        imported(path)

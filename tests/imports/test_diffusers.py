import gc
import json
import sys
from types import SimpleNamespace

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from svct_tools import SvctError, load_prior
from svct_tools.priors.adapters.finding import find_source
from svct_tools.priors.adapters.imported import blank_gaussian
from svct_tools.priors.adapters.readers import read_source
from svct_tools.priors.adapters.schedule import named_alphas

WEIGHTS = "diffusion_pytorch_model.safetensors"
GREY = {"_class_name": "UNet2DModel", "in_channels": 1, "out_channels": 1, "sample_size": 8}


@pytest.fixture(scope="module", autouse=True)
def quick_import():
    """Without pauses to collect garbage, and without transformers, which no UNet needs."""
    gc.disable()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "transformers", None)
            from diffusers import UNet2DModel  # noqa: F401
    finally:
        gc.freeze()
        gc.enable()


def saved(folder, scheduler, **config):
    from diffusers import UNet2DModel

    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
    small = {"block_out_channels": [8], "layers_per_block": 1, "norm_num_groups": 2}
    unet = UNet2DModel(8, 1, **({"out_channels": 1} | blocks | small | config)).eval()
    unet.save_pretrained(folder / "unet")
    scheduler.save_pretrained(folder / "scheduler")
    return unet.requires_grad_(False)


def adapted(source):
    adapter = read_source(find_source(str(source), None), None, None).adapter
    return adapter.with_gaussian(blank_gaussian(8))


def worst_difference(prior, unet, scheduler, steps=(0, 400, 999)):
    """From the x₀ of diffusers' own step, in its units."""
    differences = []
    for t in torch.tensor(steps):
        noisy = scheduler.add_noise(2 * torch.rand(2, 1, 8, 8) - 1, torch.randn(2, 1, 8, 8), t)
        expected = scheduler.step(unet(noisy, t).sample, t, noisy).pred_original_sample[:, 0]
        alpha = float(scheduler.alphas_cumprod[t])
        ours = prior.denoise((noisy[:, 0] / alpha**0.5 + 1) / 2, (1 / alpha - 1) ** 0.5 / 2)
        # An untrained ε gives an x₀ in the hundreds, which float32 cannot hold to 1e-4.
        differences.append((2 * ours - 1 - expected).abs().max() / expected.std().clamp(min=1))
    return max(differences)


@pytest.mark.parametrize(
    ("schedule", "config"),
    [
        ({"prediction_type": "epsilon", "variance_type": "learned_range"}, {"out_channels": 2}),
        ({"prediction_type": "v_prediction", "beta_schedule": "squaredcos_cap_v2"}, {}),
        ({"prediction_type": "sample", "beta_schedule": "scaled_linear"}, {}),
    ],
)
def test_denoises_as_diffusers_does(imported, tmp_path, schedule, config):
    from diffusers import DDPMScheduler

    scheduler = DDPMScheduler(clip_sample=False, **schedule)
    unet = saved(tmp_path, scheduler, **config)
    assert worst_difference(load_prior(imported(tmp_path)), unet, scheduler) < 1e-4


def test_a_score_network_with_its_exploding_schedule(tmp_path):
    from diffusers import ScoreSdeVeScheduler

    unet = saved(tmp_path, ScoreSdeVeScheduler(sigma_max=50), time_embedding_type="fourier")
    # Early releases saved the frequencies under two names.
    weights = unet.state_dict() | {"time_proj.W": unet.time_proj.weight.clone()}
    save_file(weights, tmp_path / "unet" / WEIGHTS)
    prior, x = adapted(tmp_path), torch.rand(1, 8, 8)
    score = unet(x[:, None], torch.tensor([0.5])).sample[:, 0]
    torch.testing.assert_close(prior.denoise(x, 0.5), x + 0.25 * score)
    assert prior.trained_range == (0.01, 50)


def test_sharded_weights(tmp_path):
    from diffusers import DDPMScheduler

    unet = saved(tmp_path, scheduler := DDPMScheduler(clip_sample=False))
    (tmp_path / "unet" / WEIGHTS).unlink()
    unet.save_pretrained(tmp_path / "unet", max_shard_size="10KB")
    assert worst_difference(adapted(tmp_path), unet, scheduler, [400]) < 1e-4
    next(tmp_path.glob("unet/*-00002-of-*")).unlink()
    with pytest.raises(SvctError, match="has no unet/diffusion_pytorch_model-00002"):
        adapted(tmp_path)


def test_named_schedules_are_those_of_diffusers():
    from diffusers import DDPMScheduler

    for ours, theirs in (("linear", "linear"), ("cosine", "squaredcos_cap_v2")):
        expected = DDPMScheduler(beta_schedule=theirs).alphas_cumprod
        torch.testing.assert_close(named_alphas(ours), expected, rtol=1e-5, atol=0)


def test_an_early_network_alone_on_the_hub(tmp_path, monkeypatch):
    """It has the old names for attention, a pickle for its weights, and no scheduler."""
    from diffusers import DDPMScheduler

    scheduler = DDPMScheduler(clip_sample=False)
    unet, folder = saved(tmp_path, scheduler), tmp_path / "unet"
    weights = unet.state_dict()
    for new, old in {"to_q": "query", "to_k": "key", "to_out.0": "proj_attn"}.items():
        weights = {name.replace(new, old): weight for name, weight in weights.items()}
    torch.save(weights, folder / "diffusion_pytorch_model.bin")
    (folder / WEIGHTS).unlink()

    def ask(url, timeout):
        error = OSError("no answer")
        error.response = SimpleNamespace(status_code=404) if "early" in url else None
        raise error

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", ask)
    monkeypatch.setattr(
        "huggingface_hub.try_to_load_from_cache",
        lambda repo, name: (
            str(folder / name) if "else" not in repo and (folder / name).exists() else None
        ),
    )
    with pytest.raises(SvctError, match="the hub does not give it: no answer"):
        find_source("someone/else", None)
    for name in ("someone/early", "someone/offline"):
        assert "without a scheduler" in find_source(name, None).notes[0]
    assert worst_difference(adapted("someone/early"), unet, scheduler, [400]) < 1e-4

    del weights["conv_out.bias"]
    torch.save(weights, folder / "diffusion_pytorch_model.bin")
    with pytest.raises(SvctError, match=r"conv_out\.bias is absent"):
        adapted("someone/early")


def test_no_file_can_name_code(imported, tmp_path, monkeypatch):
    from diffusers import DDPMScheduler

    (tmp_path / "unwanted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    saved(tmp_path, DDPMScheduler())
    (tmp_path / "model_index.json").write_text(json.dumps({"unet": ["unwanted", "Net"]}))
    path = imported(tmp_path / "unet")
    with safe_open(path, "pt") as file:
        card = json.loads(file.metadata()["svct"])
    card["network"] |= {"_class_name": ["unwanted", "Net"], "auto_map": "unwanted.Net"}
    save_file(load_file(path), edited := tmp_path / "a.safetensors", {"svct": json.dumps(card)})
    assert load_prior(edited).size == 8

    monkeypatch.setitem(sys.modules, "diffusers", None)
    with pytest.raises(SvctError, match="pip install diffusers"):
        load_prior(path)

    card |= {"arch": "plugin", "network": {"name": "unwanted:Net"}}
    save_file(load_file(path), edited, {"svct": json.dumps(card)})
    with pytest.raises(SvctError, match="no adapter 'unwanted:Net'"):
        load_prior(edited)


def test_the_unet_of_a_pipeline_keeps_its_scheduler(tmp_path):
    described(tmp_path, scheduler={"prediction_type": "sample"})
    (tmp_path / "unet" / WEIGHTS).touch()
    source = find_source(str(tmp_path / "unet"), None)
    assert source.config["scheduler"]["prediction_type"] == "sample"


def test_so_does_one_whose_parts_were_saved_one_by_one(tmp_path):
    from diffusers import DDPMScheduler

    saved(tmp_path, DDPMScheduler(prediction_type="v_prediction"))
    assert adapted(tmp_path / "unet").predicts == "v"


def described(folder, unet=None, scheduler=None, index=None):
    (folder / "unet").mkdir()
    (folder / "unet/config.json").write_text(json.dumps(GREY | (unet or {})))
    schedule = {"beta_schedule": "linear"} | (scheduler or {})
    (folder / "scheduler_config.json").write_text(json.dumps(schedule))
    (folder / "model_index.json").write_text(json.dumps(index or {}))


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"unet": {"in_channels": 3, "out_channels": 3}}, "takes 3 channels"),
        ({"unet": {"out_channels": 2}}, "returns 2"),
        ({"unet": {"_class_name": "UNet2DConditionModel"}}, "not a UNet2DModel"),
        ({"unet": {"num_class_embeds": 10}}, "class label"),
        ({"unet": {"sample_size": [8, 16]}}, "square"),
        ({"unet": {"time_embedding_type": "fourier"}}, "Fourier"),
        ({"index": {"vqvae": ["diffusers", "VQModel"]}}, "latent"),
        ({"scheduler": {"prediction_type": "flow_prediction"}}, "flow_prediction"),
        ({"scheduler": {"use_flow_sigmas": True}}, "no βs describe"),
        ({}, f"no unet/{WEIGHTS}"),
    ],
)
def test_refuses_with_the_reason(tmp_path, files, reason):
    described(tmp_path, **files)
    with pytest.raises(SvctError, match=reason):
        find_source(str(tmp_path), None)


def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    for name in ("models/lung", "lung", "runs/last.pth", "a/b/c"):
        with pytest.raises(SvctError, match="does not exist"):
            find_source(name, None)

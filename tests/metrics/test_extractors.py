"""The real libraries, with tiny random networks saved locally."""

import hashlib
import json
import socket

import numpy as np
import pytest
import torch
import torchvision
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from svct_tools.errors import SvctError
from svct_tools.metrics import extractors, weights
from svct_tools.metrics.extractors import CLIP, DINOV2, EXTRACTORS

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

CPU = torch.device("cpu")
TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
IMAGES = 1.4 * torch.rand(2, 12, 12, generator=torch.Generator().manual_seed(0)) - 0.2


def pictures():
    grey = np.round(255 * IMAGES.numpy().clip(0, 1)).astype(np.uint8)
    return [Image.fromarray(image).convert("RGB") for image in grey]


class TinyInception(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 5, 19), torch.nn.Flatten())

    def forward(self, x):
        return self.layers(x)


@pytest.fixture
def inception(tmp_path, monkeypatch):
    """A TorchScript file that passes for the published one."""
    network, path = TinyInception(), tmp_path / weights.INCEPTION_FILE
    torch.jit.script(network).save(path)
    monkeypatch.setattr(weights, "INCEPTION_SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    return network


@pytest.fixture
def dinov2(tmp_path, monkeypatch):
    monkeypatch.setitem(extractors.ARCHITECTURES, DINOV2, TINY)
    network = transformers.Dinov2Model(transformers.Dinov2Config(patch_size=56, **TINY)).eval()
    network.save_pretrained(tmp_path / "dinov2-small")
    return network


@pytest.fixture
def closed_port(tmp_path, monkeypatch):
    """Empty caches, and a publisher that is a port of ours on which nothing listens."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
        monkeypatch.setattr(weights.hub_settings, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(weights.hub_settings, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(weights.hub, "hf_hub_url", lambda *_: url)
        monkeypatch.setattr(weights.hub, "hf_hub_download", lambda *_: pytest.fail("would retry"))
        monkeypatch.setattr(weights, "INCEPTION_URL", url)
        yield


def test_inception_sees_clipped_unrounded_images_through_clean_fids_resizer(inception, tmp_path):
    grey = [Image.fromarray(255 * image.clamp(0, 1).numpy()) for image in IMAGES]
    resized = np.stack([image.resize((299, 299), Image.Resampling.BICUBIC) for image in grey])
    inputs = (torch.tensor(resized).clamp(0, 255)[:, None].expand(-1, 3, -1, -1) - 128) / 128
    assert_close(extractors.load_inception(tmp_path, CPU)(IMAGES), inception(inputs))


class TinyTorchvision(torch.nn.Module):
    def __init__(self, **_):
        super().__init__()
        self.conv, self.fc = torch.nn.Conv2d(3, 8, 5, 19), torch.nn.Linear(2048, 2)

    def forward(self, x):
        return self.fc(self.conv(x).flatten(1))


def test_inception_tv_takes_only_its_own_weights_and_the_range_of_its_config(tmp_path, monkeypatch):
    monkeypatch.setattr(torchvision.models, "Inception3", TinyTorchvision)
    network, path = TinyTorchvision(), tmp_path / EXTRACTORS["inception-tv"].local_file
    path.parent.mkdir()

    def load(tag, tensors):
        save_file(tensors, path)
        path.with_name("config.json").write_text(json.dumps({"pretrained_cfg": {"tag": tag}}))
        return extractors.load_inception_tv(tmp_path, CPU)

    processor = transformers.CLIPImageProcessor(
        size={"shortest_edge": 299}, crop_size=299, image_mean=[0.5] * 3, image_std=[0.5] * 3
    )
    expected = network.conv(processor(pictures(), return_tensors="pt").pixel_values).flatten(1)
    assert_close(load("tv_in1k", network.state_dict())(IMAGES), expected, atol=1e-2, rtol=0)
    with pytest.raises(SvctError, match="not timm/inception_v3"):
        load("tf_in1k", network.state_dict())
    with pytest.raises(SvctError, match="lacks 1 of its tensors"):
        load("tv_in1k", {"conv.weight": network.conv.weight})


def test_clip_equals_the_librarys_own_pipeline(tmp_path, monkeypatch):
    monkeypatch.setitem(extractors.ARCHITECTURES, CLIP, TINY)
    tower = TINY | {"intermediate_size": 8, "projection_dim": 6}
    config = transformers.CLIPConfig(
        text_config=tower,
        vision_config=tower | {"image_size": 336, "patch_size": 112},
        projection_dim=6,
    )
    both_towers = transformers.CLIPModel(config).eval()
    both_towers.save_pretrained(tmp_path / "clip-vit-large-patch14-336")
    processor = transformers.CLIPImageProcessor(size={"shortest_edge": 336}, crop_size=336)
    pixels = processor(pictures(), return_tensors="pt").pixel_values
    expected = both_towers(torch.zeros(1, 1, dtype=torch.long), pixels).image_embeds
    assert_close(extractors.load_clip(tmp_path, CPU)(IMAGES), expected, atol=1e-3, rtol=0)


def test_dinov2_equals_the_librarys_own_pipeline_without_its_crop(dinov2, tmp_path):
    processor = transformers.CLIPImageProcessor(
        image_mean=[0.485, 0.456, 0.406], image_std=[0.229, 0.224, 0.225]
    )
    expected = dinov2(processor(pictures(), return_tensors="pt").pixel_values).pooler_output
    assert_close(extractors.load_dinov2(tmp_path, CPU)(IMAGES), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", EXTRACTORS)
def test_offline_names_the_file_and_the_option_without_retrying(name, closed_port):
    with pytest.raises(SvctError, match=rf"{EXTRACTORS[name].local_file}.*--weights"):
        EXTRACTORS[name].load(None, CPU)


@pytest.mark.parametrize("name", EXTRACTORS)
def test_a_folder_without_the_file_names_it(name, tmp_path, closed_port):
    with pytest.raises(SvctError, match=f"{EXTRACTORS[name].local_file}: no such file"):
        EXTRACTORS[name].load(tmp_path, CPU)


@pytest.mark.parametrize("name", ["inception", "dinov2"])
def test_half_a_file_is_refused(name, tmp_path, request):
    request.getfixturevalue(name)
    path = tmp_path / EXTRACTORS[name].local_file
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SvctError, match=rf"{path.name}.*--weights"):
        EXTRACTORS[name].load(tmp_path, CPU)


def test_torchscript_other_than_the_published_file_is_never_loaded(tmp_path, monkeypatch):
    torch.jit.script(TinyInception()).save(tmp_path / weights.INCEPTION_FILE)
    monkeypatch.setattr(torch.jit, "load", lambda *_: pytest.fail("ran the user's file"))
    with pytest.raises(SvctError, match="SHA-256"):
        extractors.load_inception(tmp_path, CPU)


def test_a_download_is_kept_only_if_it_is_whole(inception, closed_port, tmp_path, monkeypatch):
    published = tmp_path / weights.INCEPTION_FILE
    (tmp_path / "half").write_bytes(published.read_bytes()[:100])
    monkeypatch.setattr(weights, "INCEPTION_URL", (tmp_path / "half").as_uri())
    with pytest.raises(SvctError, match="incomplete"):
        weights.inception_file(None)
    assert not list((tmp_path / "torch").rglob("*.pt"))
    monkeypatch.setattr(weights, "INCEPTION_URL", published.as_uri())
    assert weights.inception_file(None).read_bytes() == published.read_bytes()


def test_another_architecture_is_refused(tmp_path):
    network = transformers.Dinov2Model(transformers.Dinov2Config(patch_size=56, **TINY))
    network.save_pretrained(tmp_path / "dinov2-small")
    with pytest.raises(SvctError, match="not facebook/dinov2-small"):
        extractors.load_dinov2(tmp_path, CPU)


def test_missing_tensors_are_not_filled_with_random_numbers(dinov2, tmp_path):
    path = tmp_path / EXTRACTORS["dinov2"].local_file
    tensors = {key: value.clone() for key, value in load_file(path).items()}
    del tensors["embeddings.cls_token"]
    save_file(tensors, path, metadata={"format": "pt"})
    with pytest.raises(SvctError, match="lacks 1 of its tensors"):
        extractors.load_dinov2(tmp_path, CPU)

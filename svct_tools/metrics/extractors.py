"""The networks whose features the set distances compare.

Each sees the whole grey image, clipped to [0, 1], resized bicubically and copied to three
channels. Loading one raises SvctError where its weights cannot be had.
"""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from svct_tools.metrics import weights
from svct_tools.metrics.distances import Distance, cmmd, frechet_distance, kernel_distance

Embed = Callable[[Tensor], Tensor]
"""Grey images (B, H, W) → features (B, d), both on the CPU."""

CLIP = "openai/clip-vit-large-patch14-336"
DINOV2 = "facebook/dinov2-small"
INCEPTION_TV = "timm/inception_v3.tv_in1k"
# A folder that holds some other network must not be scored under these names.
ARCHITECTURES = {
    CLIP: {"hidden_size": 1024, "num_hidden_layers": 24, "image_size": 336, "projection_dim": 768},
    DINOV2: {"hidden_size": 384, "num_hidden_layers": 12, "patch_size": 14},
}


def load_inception(folder: Path | None, device: torch.device) -> Embed:
    """clean-fid's "clean" mode: 299 x 299, scaled to 0..255 and not rounded."""
    path = weights.inception_file(folder)

    from cleanfid.inception_torchscript import InceptionV3W
    from cleanfid.resize import build_resizer

    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of torch.jit.load
        network = InceptionV3W(str(path.parent), download=False).eval().to(device)
    resize = build_resizer("clean")

    @torch.no_grad()
    def embed(images: Tensor) -> Tensor:
        colour = (255 * images.float().clamp(0, 1))[..., None].expand(-1, -1, -1, 3)
        resized = torch.from_numpy(np.stack([resize(image) for image in colour.numpy()]))
        return network(resized.permute(0, 3, 1, 2).contiguous().to(device)).cpu()

    return embed


def load_inception_tv(folder: Path | None, device: torch.device) -> Embed:
    """torchvision's Inception v3 after its last pooling: 8 bits, 299 x 299, scaled to -1..1.

    Its weights are not those of FID, so its distances have names of their own.
    """
    path = weights.hub_file(INCEPTION_TV, folder)

    from safetensors.torch import load_file
    from torchvision.models import Inception3  # clean-fid requires torchvision

    network = Inception3(aux_logits=False, init_weights=False)
    network.fc = torch.nn.Identity()
    try:
        # timm has other weights of the same shapes, which only this tag tells apart.
        config = json.loads(path.with_name("config.json").read_bytes())
        if config.get("pretrained_cfg", {}).get("tag") != INCEPTION_TV.partition(".")[2]:
            raise ValueError(f"not {INCEPTION_TV}, by its config.json")
        missing = network.load_state_dict(load_file(path), strict=False).missing_keys
    except Exception as error:  # safetensors, torch and json each raise their own
        raise weights.unavailable(path, error) from error
    if missing:
        raise weights.unavailable(path, f"lacks {len(missing)} of its tensors")
    network.eval().to(device)

    @torch.no_grad()
    def embed(images: Tensor) -> Tensor:
        return network(_pixels(images, 299, [0.5] * 3, [0.5] * 3).to(device)).cpu()

    return embed


def load_clip(folder: Path | None, device: torch.device) -> Embed:
    """CMMD's embedding: 8 bits, 336 x 336, projected and scaled to unit length."""
    network = _load_transformer("CLIPVisionModelWithProjection", CLIP, folder).to(device)

    from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

    @torch.no_grad()
    def embed(images: Tensor) -> Tensor:
        pixels = _pixels(images, network.config.image_size, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)
        return torch.nn.functional.normalize(network(pixels.to(device)).image_embeds).cpu()

    return embed


def load_dinov2(folder: Path | None, device: torch.device) -> Embed:
    """DINOv2's class token after the last norm: 8 bits, 224 x 224."""
    network = _load_transformer("Dinov2Model", DINOV2, folder).to(device)

    from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

    @torch.no_grad()
    def embed(images: Tensor) -> Tensor:
        pixels = _pixels(images, 224, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        return network(pixels.to(device)).pooler_output.cpu()

    return embed


class Extractor(NamedTuple):
    load: Callable[[Path | None, torch.device], Embed]
    dimension: int
    local_file: str  # inside the user's weights folder
    distances: dict[str, Callable[[Tensor, Tensor], Distance]]  # by JSON name


EXTRACTORS = {
    "inception": Extractor(
        load_inception,
        2048,
        weights.INCEPTION_FILE,
        {"fid": frechet_distance, "kid": kernel_distance},
    ),
    "clip": Extractor(
        load_clip, 768, f"clip-vit-large-patch14-336/{weights.SAFETENSORS_FILE}", {"cmmd": cmmd}
    ),
    "dinov2": Extractor(
        load_dinov2,
        384,
        f"dinov2-small/{weights.SAFETENSORS_FILE}",
        {"fd_dinov2": frechet_distance, "kd_dinov2": kernel_distance},
    ),
    "inception-tv": Extractor(
        load_inception_tv,
        2048,
        f"inception_v3.tv_in1k/{weights.SAFETENSORS_FILE}",
        {"fd_inception_tv": frechet_distance, "kd_inception_tv": kernel_distance},
    ),
}


def _pixels(images: Tensor, size: int, mean: list[float], std: list[float]) -> Tensor:
    """(B, H, W) → normalised (B, 3, size, size), by way of 8-bit pictures."""
    pictures = (255 * images.clamp(0, 1)).round().byte().numpy()
    resized = [Image.fromarray(p).resize((size, size), Image.Resampling.BICUBIC) for p in pictures]
    grey = torch.from_numpy(np.array(resized))[:, None] / 255
    return (grey - torch.tensor(mean)[:, None, None]) / torch.tensor(std)[:, None, None]


def _load_transformer(class_name: str, repository: str, folder: Path | None) -> Any:
    path = weights.hub_file(repository, folder)

    import transformers  # takes seconds, so only once there is something to load

    # Otherwise it lists every tensor of CLIP's text tower, which is rightly unused.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model_class = getattr(transformers, class_name)
    try:
        config = model_class.config_class.from_pretrained(path.parent)
        for key, expected in ARCHITECTURES[repository].items():
            if getattr(config, key) != expected:
                raise ValueError(f"not {repository}, whose {key} is {expected}")
        network, report = model_class.from_pretrained(
            path.parent,
            config=config,
            use_safetensors=path.name == weights.SAFETENSORS_FILE,
            output_loading_info=True,
        )
    except Exception as error:  # safetensors, torch and json each raise their own
        raise weights.unavailable(path, error) from error
    if report["missing_keys"]:  # transformers has filled them with random numbers
        raise weights.unavailable(path, f"lacks {len(report['missing_keys'])} of its tensors")
    return network.float().eval()

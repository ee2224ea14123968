"""The files of a diffusers model, and whether they describe a grey prior. No torch, no weights."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.source import Source

Find = Callable[[str], Path | None]
"""A file of the model by its relative name, if it has that file."""

INDEX, SCHEDULER = "model_index.json", "scheduler_config.json"
WEIGHTS = [
    f"diffusion_pytorch_model{name}"
    for variant in ("", ".fp16")
    for ending in (".safetensors", ".bin")
    for name in (f"{variant}{ending}", f"{ending}.index{variant}.json")  # An index lists shards.
]
PREDICTIONS = {"epsilon": "epsilon", "v_prediction": "v", "sample": "sample"}
OWN_ADAPTER = "Describe it with svct_tools.Adapter, and give --adapter."
NO_SCHEDULER = (
    "The model comes without a scheduler, so diffusers' default is assumed: ε prediction, and "
    f"1,000 linear steps. If it had another, save that {SCHEDULER} beside it."
)


def in_folder(folder: Path) -> Find:
    # The `unet` of a pipeline has its scheduler, and any autoencoder, one level up.
    whole = folder.resolve()
    above = any((whole.parent / name).is_file() for name in (INDEX, f"scheduler/{SCHEDULER}"))
    root = whole.parent if whole.name == "unet" and above else folder
    return lambda name: root / name if (root / name).is_file() else None


def diffusers_source(name: str, find: Find) -> Source:
    """Find the files of a pipeline, with or without a folder for each part, or a lone network."""
    if {"vae", "vqvae"} & _read(find(INDEX)).keys():
        raise SvctError(
            f"{name} is a latent model: it denoises an autoencoder's codes, not images. "
            "Use a model of pixels."
        )
    part = "unet/" if find("unet/config.json") else ""
    config = find(f"{part}config.json")
    if config is None:
        raise SvctError(
            f"{name} has no config.json, so it is not a diffusers model. Give the folder that "
            "save_pretrained wrote, or a checkpoint's own file."
        )
    schedule = find(f"scheduler/{SCHEDULER}") or find(SCHEDULER)
    unet, scheduler = _read(config), _read(schedule)
    if objection := _unet_objection(unet, scheduler) or _scheduler_objection(unet, scheduler):
        raise SvctError(f"{name} {objection}")

    def required(*choices: str) -> Path:
        if found := next(filter(None, (find(part + file) for file in choices)), None):
            return found
        raise SvctError(f"{name} has no {part}{choices[0]}. Copy or download it again.")

    weights = required(*WEIGHTS)
    shards = _read(weights).get("weight_map", {}).values() if weights.suffix == ".json" else ()
    shard_files = map(required, sorted({Path(shard).name for shard in shards}))
    files = tuple(filter(None, (config, schedule, weights, *shard_files)))
    found = {"unet": unet, "scheduler": scheduler}
    notes = () if schedule else (NO_SCHEDULER,)
    return Source("diffusers", Path(name).resolve().name, weights, files, found, notes)


def is_exploding(scheduler: dict[str, Any]) -> bool:
    return scheduler.get("_class_name") == "ScoreSdeVeScheduler"


def _read(path: Path | None) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes()) if path else {}
    except ValueError:
        config = None
    if not isinstance(config, dict):
        raise SvctError(f"{path} is not a JSON object. Copy or download it again.")
    return config


def _unet_objection(unet: dict[str, Any], scheduler: dict[str, Any]) -> str | None:
    if (kind := unet.get("_class_name")) != "UNet2DModel":
        return f"is a {kind or 'model of another library'}, not a UNet2DModel. {OWN_ADAPTER}"
    inputs, outputs = unet.get("in_channels", 3), unet.get("out_channels", 3)
    with_variance = str(scheduler.get("variance_type")).startswith("learned")
    if inputs != 1 or outputs not in (1, 1 + with_variance):
        return (
            f"takes {inputs} channels and returns {outputs}, and a grey prior has one of each. "
            "Use a network that was trained on grey images alone."
        )
    if unet.get("num_class_embeds") or unet.get("class_embed_type"):
        return f"needs a class label, and a prior is given none. {OWN_ADAPTER}"
    size = unet.get("sample_size")
    if isinstance(size, list) and size != size[:1] * 2:
        return f"is for images of shape {size}, and a prior's are square. Use another network."
    return None


def _scheduler_objection(unet: dict[str, Any], scheduler: dict[str, Any]) -> str | None:
    if (unet.get("time_embedding_type") == "fourier") != is_exploding(scheduler):
        return (
            "has only one of a Fourier embedding and a ScoreSdeVeScheduler, so what it is told "
            f"of the noise is unclear. {OWN_ADAPTER}"
        )
    if is_exploding(scheduler) or not scheduler:
        return None
    # With these, the βs no longer say what the network saw.
    altered = scheduler.get("use_flow_sigmas") or scheduler.get("snr_shift_scale", 1) != 1
    continuous = scheduler.get("timestep_type") == "continuous"
    if "beta_schedule" not in scheduler or altered or continuous:
        return f"has a {scheduler.get('_class_name')}, whose noise no βs describe. {OWN_ADAPTER}"
    if str(kind := scheduler.get("prediction_type", "epsilon")) not in PREDICTIONS:
        return f"predicts {kind!r}, and not one of {', '.join(PREDICTIONS)}. {OWN_ADAPTER}"
    return None

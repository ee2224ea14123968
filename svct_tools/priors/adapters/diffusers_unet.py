"""A diffusers UNet2DModel, with its scheduler.

The classes are fixed here, and a config gives only their arguments. diffusers' own loaders would
import whatever library a file names, and only warn of weights that are missing.
"""

import inspect
import re
from collections.abc import Collection
from importlib import import_module
from typing import Any

from torch import Tensor, nn

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.adapter import Adapter
from svct_tools.priors.adapters.checkpoints import LoadedNetwork, fill_network, read_checkpoint
from svct_tools.priors.adapters.diffusers_files import PREDICTIONS, is_exploding
from svct_tools.priors.adapters.source import Source, first_line

BETAS = ("num_train_timesteps", "beta_start", "beta_end", "beta_schedule", "trained_betas")
# Early releases had other names for the layers of attention, and for the Fourier frequencies.
RENAMED = {"query": "to_q", "key": "to_k", "value": "to_v", "proj_attn": "to_out.0"}
OLD_NAME = re.compile(rf"(?<=\.)({'|'.join(RENAMED)})(?=\.(weight|bias)$)")


class DiffusersNetwork(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        unet = _diffusers().UNet2DModel
        self.config = _only(config, inspect.signature(unet.__init__).parameters.keys() - {"self"})
        self.unet = unet(**self.config)

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        if self.config.get("time_embedding_type") == "learned":  # A table has no fractional rows.
            t = t.round().long()
        return self.unet(x, t).sample[:, : x.shape[1]]  # What follows is a learned variance.


def build(config: dict[str, Any]) -> nn.Module:
    return DiffusersNetwork(config)


def read(source: Source, size: int | None) -> LoadedNetwork:
    scheduler = source.config["scheduler"]
    try:
        network = DiffusersNetwork(source.config["unet"])
        arguments = _adapter_arguments(scheduler)
    except (ValueError, TypeError, RuntimeError, LookupError, NameError, ArithmeticError) as error:
        raise SvctError(
            f"diffusers cannot build {source.name}: {first_line(error)}. Check its config files, "
            "or upgrade diffusers."
        ) from error
    shards = (read_checkpoint(file) for file in source.files if file.suffix != ".json")
    weights = {_current_name(str(k)): v for shard in shards for k, v in shard.items()}
    fill_network(network.unet, weights, source.weights)
    stated = network.config.get("sample_size")
    size = size or (stated[0] if isinstance(stated, list) else stated)
    if size is None:
        raise SvctError(f"{source.name} does not state the size of its images. Give --size.")
    return LoadedNetwork(Adapter(network, size, **arguments), network.config)


def _current_name(weight: str) -> str:
    return OLD_NAME.sub(lambda old: RENAMED[old[0]], weight).replace("proj.W", "proj.weight")


def _adapter_arguments(scheduler: dict[str, Any]) -> dict[str, Any]:
    if is_exploding(scheduler):
        levels = scheduler["sigma_min"], scheduler["sigma_max"]
        return {"predicts": "score", "noise_range": levels}
    # Schedulers that share βs differ in how they sample, and not in how they train.
    training = _diffusers().DDPMScheduler(**_only(scheduler, {*BETAS, "rescale_betas_zero_snr"}))
    predicts = PREDICTIONS[scheduler.get("prediction_type", "epsilon")]
    return {"predicts": predicts, "schedule": training.alphas_cumprod, "value_range": (-1, 1)}


def _only(config: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in config.items() if name in names}


def _diffusers() -> Any:
    try:
        return import_module("diffusers")  # By name, which spares mypy reading all of it.
    except ImportError:
        raise SvctError(
            "This network needs diffusers. Install it with `pip install diffusers`, or with "
            "svct's `diffusers` extra."
        ) from None

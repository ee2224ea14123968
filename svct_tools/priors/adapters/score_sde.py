"""A checkpoint of score_sde's NCSN++ for the variance-exploding SDE, as MCG publishes one.

It has no config. Its weights are `all_modules.I.*`, numbered in the order in which they run, and
the network's layout is read off their names and shapes.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.adapter import Adapter
from svct_tools.priors.adapters.checkpoints import LoadedNetwork, fill_network, read_checkpoint
from svct_tools.priors.adapters.diffusers_files import OWN_ADAPTER
from svct_tools.priors.adapters.score_sde_network import ScoreSdeNetwork
from svct_tools.priors.adapters.source import Source
from svct_tools.priors.ncsnpp import ATTENTION_SIZE

Layer = dict[str, Tensor]

KEY = re.compile(r"all_modules\.(\d+)\.(.+)")
FREQUENCIES = "all_modules.0.W"
USUAL_SIZE, USUAL_NOISE = 256, (0.01, 378.0)  # those of MCG and DiffusionMBIR
BLOCK = {
    "GroupNorm_0": "norm1",
    "Conv_0": "conv1",
    "Dense_0": "noise_bias",
    "GroupNorm_1": "norm2",
    "Conv_1": "conv2",
    "Conv_2": "skip",
}
ATTENTION = {"GroupNorm_0": "norm", "NIN_3": "out"} | {f"NIN_{i}": f"qkv.{i}" for i in range(3)}


def build(config: dict[str, Any]) -> nn.Module:
    return ScoreSdeNetwork(**config)


def read(source: Source, size: int | None) -> LoadedNetwork:
    path = source.weights
    checkpoint = read_checkpoint(path)
    state, notes = _state(checkpoint, path), []
    sigmas = state.pop("sigmas", None)
    frequencies = state.pop(FREQUENCIES)
    if "ema" in checkpoint:
        state = _averaged(state, checkpoint["ema"], path)
    else:
        notes.append(f"{path} has no average of its weights, so the last ones are used.")
    if sigmas is None:
        notes.append(f"{path} has no noise levels, so {USUAL_NOISE} is taken as their range.")
    layers = _layers(state)
    try:
        config = _layout(layers, path)
        network = build(config)
    except (LookupError, ValueError):
        raise SvctError(f"{path} is not laid out as score_sde's NCSN++. {OWN_ADAPTER}") from None
    weights = {
        f"layers.{number}.{name}": weight
        for number, layer in enumerate(layers)
        for name, weight in _renamed(layer).items()
    }
    fill_network(network, weights | {"frequencies": frequencies}, path)
    if size is None:
        # Every published config attends at 16 x 16, if it has such a level.
        size = ATTENTION_SIZE << max(config["attention"]) if config["attention"] else USUAL_SIZE
        notes.append(f"{path} does not state its size, which is taken as {size} (--size).")
    levels = USUAL_NOISE if sigmas is None else (float(sigmas.min()), float(sigmas.max()))
    return LoadedNetwork(
        Adapter(network, size, predicts="score", noise_range=levels), config, tuple(notes)
    )


def _state(checkpoint: Mapping[str, Any], path: Path) -> Layer:
    saved = checkpoint.get("model", checkpoint)
    pairs = saved.items() if isinstance(saved, Mapping) else ()
    # DataParallel puts `module.` before each name.
    state = {str(k).removeprefix("module."): v for k, v in pairs if isinstance(v, Tensor)}
    if not state or not all(name == "sigmas" or KEY.fullmatch(name) for name in state):
        raise SvctError(f"{path} is not a checkpoint of score_sde's NCSN++. {OWN_ADAPTER}")
    if FREQUENCIES not in state:
        raise SvctError(
            f"{path} is told its noise by timestep, and does not hold their schedule. {OWN_ADAPTER}"
        )
    return state


def _averaged(state: Layer, average: object, path: Path) -> Layer:
    """The average is a bare list, in the order of the trained weights."""
    shadows = average.get("shadow_params") if isinstance(average, Mapping) else None
    shapes = [weight.shape for weight in state.values()]
    if not isinstance(shadows, list) or [getattr(s, "shape", None) for s in shadows] != shapes:
        raise SvctError(
            f"The average in {path} does not match its weights. Save the checkpoint without its "
            "'ema' to use the last weights."
        )
    return dict(zip(state, shadows, strict=True))


def _layers(state: Layer) -> list[Layer]:
    layers: dict[int, Layer] = {}
    for key, weight in state.items():
        _, number, name = key.split(".", 2)
        layers.setdefault(int(number), {})[name] = weight
    return [layers[number] for number in sorted(layers)]


def _is_block(layer: Layer) -> bool:
    return "Conv_1.weight" in layer


def _layout(layers: list[Layer], path: Path) -> dict[str, Any]:
    width, channels = layers[2]["weight"].shape[:2]
    if channels != 1:
        raise SvctError(
            f"{path} takes {channels} channels, and a grey prior has one. "
            "Use a network that was trained on grey images alone."
        )
    places = [place for place, layer in enumerate(layers) if _is_block(layer)]
    # Only a block that resamples has a convolution on its shortcut and keeps its channels.
    shortcuts = [layer["Conv_2.weight"].shape for layer in layers if "Conv_2.weight" in layer]
    levels = 1 + sum(shape[0] == shape[1] for shape in shortcuts) // 2
    # A level has B blocks on the way down and B + 1 on the way up. The middle has two more, and
    # so has each change of level.
    blocks = (len(places) - 3 * levels) // (2 * levels)
    firsts = [places[level * (blocks + 1)] for level in range(levels)]
    inputs = "none"
    if levels > 1 and not _is_block(inlet := layers[firsts[1] - 1]):
        inputs = "residual" if "Conv2d_0.weight" in inlet else "input_skip"
    outlets = sum("weight" in layer and layer["weight"].ndim == 1 for layer in layers)
    return {
        "width": width,
        "widths": [len(layers[first]["Conv_1.weight"]) for first in firsts],
        "blocks": blocks,
        "attention": [n for n, first in enumerate(firsts) if "NIN_3.W" in layers[first + 1]],
        "inputs": inputs,
        "outputs": "output_skip" if outlets > 1 else "none",
    }


def _renamed(layer: Layer) -> Layer:
    parts = BLOCK if _is_block(layer) else ATTENTION if "NIN_3.W" in layer else None
    renamed = {}
    for name, weight in layer.items():
        part, _, kind = name.rpartition(".")
        # A NIN is a linear layer, transposed.
        ours = {"W": "weight", "b": "bias"}.get(kind, kind)
        ours = f"{parts.get(part, part)}.{ours}" if parts else ours
        renamed[ours] = weight.transpose(0, -1) if kind == "W" else weight
    return renamed

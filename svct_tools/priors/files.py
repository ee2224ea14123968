"""A prior is one safetensors file: its tensors, and its card as JSON in the metadata."""

import io
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.readers import READERS, restore
from svct_tools.priors.card import FORMAT, SHIPPED, find_prior, read_card, tensors_checksum
from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.mixture import GaussianPrior, MixturePrior
from svct_tools.priors.networks import DETAILS, NCSNppPrior, NetworkPrior, SmallPrior
from svct_tools.priors.prior import Prior
from svct_tools.priors.unet import PATCH

NETWORKS: dict[str, type[SmallPrior | NCSNppPrior]] = {"small": SmallPrior, "ncsnpp": NCSNppPrior}


def section(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, named without it."""
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def save_prior(prior: Prior, path: Path) -> None:
    def compact(name: str) -> bool:
        small = isinstance(prior, SmallPrior) and name.startswith("network.")
        return small or name == "gaussian.factors"

    # Copies, since safetensors refuses weights that are tied, as an imported network's may be.
    tensors = {
        name: tensor.to(
            "cpu", torch.float16 if compact(name) else torch.float32, copy=True
        ).contiguous()
        for name, tensor in prior.state_dict().items()
    }
    card = prior.card | {"format": FORMAT, "crc32": tensors_checksum(io.BytesIO(save(tensors)))}
    path.write_bytes(save(tensors, {"svct": json.dumps(card)}))


def load_prior(name: str | Path, device: str | torch.device = "cpu") -> Prior:
    """A shipped prior by name, or a file made by `svct train` or `svct import-prior`."""
    path = find_prior(name)
    card = read_card(path)
    card.pop("crc32", None)  # It describes the file, and the prior may be changed and saved again.
    tensors = _finite_tensors(path)
    prior: Prior
    try:
        gaussian = Gaussian(**section(tensors, "gaussian."))
        if card["arch"] == "gaussian":
            prior = GaussianPrior(gaussian)
        elif card["arch"] == "mixture":
            parts = ("weights", "means", "factors", "spectrum")
            prior = MixturePrior(gaussian, *(tensors[part] for part in parts))
        elif card["arch"] in READERS:
            prior = restore(card, gaussian, tensors)
        else:
            prior = network_prior(card["arch"], gaussian, card["width"])
            prior.load_state_dict(_upgraded(tensors, card))
    except (LookupError, TypeError, ValueError, RuntimeError):
        raise SvctError(
            f"{path} does not hold a {card.get('arch')!r} prior that this svct knows. "
            "Upgrade svct-tools, or make it again."
        ) from None
    prior.card, prior.shipped_as = card, path.stem if path.parent == SHIPPED else None
    return prior.requires_grad_(False).eval().to(device)


def _upgraded(tensors: dict[str, Tensor], card: dict[str, Any]) -> dict[str, Tensor]:
    """A small network of format 1 has a gate for one detail. Closed gates leave it as it was."""
    if (card["format"], card["arch"]) != (1, "small"):
        return tensors
    return tensors | {
        name: torch.cat([head, head.new_zeros((DETAILS - 1) * PATCH**2, *head.shape[1:])])
        for name, head in tensors.items()
        if name.startswith("network.head.")
    }


def _finite_tensors(path: Path) -> dict[str, Tensor]:
    remedy = "Copy it again, or delete it and train it again."
    try:
        tensors = {name: tensor.float() for name, tensor in load_file(path).items()}
    except SafetensorError:
        raise SvctError(f"{path} is damaged: its header is not valid. {remedy}") from None
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise SvctError(f"{path} is damaged: it has NaN or infinite weights. {remedy}")
    return tensors


def network_prior(arch: str, gaussian: Gaussian, width: int, seed: int = 0) -> NetworkPrior:
    """A network at its initial weights. The caller's random state is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return NETWORKS[arch](gaussian, width)

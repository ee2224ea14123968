"""The kinds of imported network, and the way from a prior's file back to one."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.priors.adapters import diffusers_unet, plugin, score_sde
from svct_tools.priors.adapters.adapter import Adapter
from svct_tools.priors.adapters.checkpoints import LoadedNetwork
from svct_tools.priors.adapters.checks import BATCH_TOLERANCE, trial_images, trial_sigma
from svct_tools.priors.adapters.imported import ImportedPrior
from svct_tools.priors.adapters.source import Source
from svct_tools.priors.gaussian import Gaussian

# By a card's `arch`. Each has `read(source, size) -> LoadedNetwork` and `build(config) -> network`.
READERS = {"diffusers": diffusers_unet, "score_sde": score_sde, "plugin": plugin}


def read_source(
    source: Source, size: int | None, values: tuple[float, float] | None
) -> LoadedNetwork:
    """Load the network. The user's `size` and `values` override what the source says."""
    found = READERS[source.arch].read(source, size)
    adapter = found.adapter
    adapter = replace(adapter, size=size or adapter.size, value_range=values or adapter.value_range)
    return found._replace(adapter=adapter)


def restore(card: dict[str, Any], gaussian: Gaussian, tensors: dict[str, Tensor]) -> ImportedPrior:
    """Rebuild a prior from its file, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        network = READERS[card["arch"]].build(dict(card["network"]))
    arguments = dict(card["adapter"])
    if arguments["schedule"] == "timesteps":
        arguments |= {"schedule": tensors["alphas_cumprod"], "noise_range": None}
    prior = Adapter(network, gaussian.size, **arguments).with_gaussian(gaussian)
    prior.load_state_dict(tensors)
    return prior


@torch.no_grad()
def check_restored(prior: ImportedPrior) -> None:
    """Refuse a plug-in's network if its file would not bring it back."""
    x, sigma = trial_images(prior, 1), trial_sigma(prior)
    expected = prior.denoise(x, sigma)
    try:
        restored = restore(prior.card, prior.gaussian, prior.state_dict()).to(prior.device)
        same = (restored.denoise(x, sigma) - expected).norm() <= (
            BATCH_TOLERANCE * (expected - x).norm()
        )
    except RuntimeError:
        same = torch.tensor(False)
    if not same:
        raise SvctError(
            "Given None, the adapter builds another network than it does from the checkpoint. "
            "Make it build the same layers, and keep all that they learn in their state_dict."
        )

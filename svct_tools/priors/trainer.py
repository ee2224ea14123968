"""Denoising score matching, one exactly resumable step at a time."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, distributed, nn

from svct_tools.priors.files import section
from svct_tools.priors.networks import NetworkPrior
from svct_tools.priors.recipes import recipe_for
from svct_tools.priors.training_set import TrainingSet
from svct_tools.seeds import derive_seed
from svct_tools.transfer import upload

AVERAGE_DECAY = 0.999
EVALUATION_BATCHES = 8


class Trainer:
    """Trains `prior`, and keeps the average of its weights in `average`.

    A step's images and noise depend on the seed and the step number alone, so resuming needs no
    generator state, and several processes can each take their share of the same batch.
    """

    def __init__(
        self, prior: NetworkPrior, images: TrainingSet, batch_size: int, seed: int, adapting: bool
    ) -> None:
        """`adapting` says that the prior has been trained before."""
        self.prior, self.images, self.batch_size, self.seed = prior, images, batch_size, seed
        self.average = copy.deepcopy(prior).requires_grad_(False).eval()
        self.recipe = recipe_for(prior, adapting)
        self.optimisers = self.recipe.optimisers()
        self.steps = 0
        self.model: nn.Module = prior
        self.share = slice(None)
        if distributed.is_initialized():
            self.model = nn.parallel.DistributedDataParallel(prior)
            self.share = slice(distributed.get_rank(), None, distributed.get_world_size())

    def _loss(
        self, model: nn.Module, images: TrainingSet, count: int, share: slice, *labels: int | str
    ) -> Tensor:
        """The loss on a share of the batch of `count` images that these labels seed."""
        generator = torch.Generator().manual_seed(derive_seed(*labels))
        quantiles = (torch.arange(count) + torch.rand(count, generator=generator)) / count
        levels = [self.recipe.noise_level(quantile) for quantile in quantiles.tolist()]
        clean = images.draw(np.array(levels), generator, share, self.prior.device)
        noise = [
            torch.randn(clean.shape[1:], generator=generator.manual_seed(derive_seed(*labels, row)))
            for row in range(count)[share]
        ]
        sigmas = levels[share]
        added = torch.stack(noise) * torch.tensor(sigmas)[:, None, None]
        denoised = model(clean + upload(added, clean.device, clean.dtype), sigmas)
        return ((denoised - clean) / self.prior.loss_scale(sigmas)).square().mean()

    def step(self, progress: float) -> Tensor:
        """One update, `progress` (0 to 1) of the way through the run. Returns its loss."""
        self.prior.zero_grad()
        labels = self.seed, "train", self.steps
        loss = self._loss(self.model, self.images, self.batch_size, self.share, *labels)
        loss.backward()
        nn.utils.clip_grad_norm_(self.prior.parameters(), 1.0)
        for optimiser in self.optimisers:
            rate = optimiser.defaults["lr"] * self.recipe.rate(self.steps, progress)
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        # The average forgets fast at first, or a short run would end near its initial weights.
        decay = min(AVERAGE_DECAY, self.steps / (self.steps + 20))
        for mean, weight in zip(self.average.parameters(), self.prior.parameters(), strict=True):
            mean.lerp_(weight.detach(), 1 - decay)
        self.steps += 1
        return loss.detach()

    @torch.no_grad()
    def evaluate(self, images: TrainingSet) -> float:
        """The average's loss on unaugmented images, with the same draws every time."""
        plain = replace(images, augmentation=None)
        losses = [
            self._loss(self.average, plain, 16, slice(None), "evaluate", batch)
            for batch in range(EVALUATION_BATCHES)
        ]
        return float(torch.stack(losses).mean())

    def state(self) -> dict[str, Tensor]:
        state = {"steps": torch.tensor(self.steps)}
        state |= self.prior.state_dict(prefix="prior.")
        state |= self.average.network.state_dict(prefix="average.")
        for number, optimiser in enumerate(self.optimisers):
            for weight, slots in optimiser.state_dict()["state"].items():
                state |= {f"optimiser{number}.{weight}.{slot}": slots[slot] for slot in slots}
        return {name: tensor.cpu().contiguous() for name, tensor in state.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.steps = int(state["steps"])
        self.prior.network.load_state_dict(section(state, "prior.network."))
        self.average.network.load_state_dict(section(state, "average."))
        for number, optimiser in enumerate(self.optimisers):
            saved = optimiser.state_dict()
            weights = optimiser.param_groups[0]["params"]
            for name, tensor in section(state, f"optimiser{number}.").items():
                index, slot = name.split(".")
                if tensor.ndim:  # Memory layout decides the order of sums, and so their rounding.
                    tensor = torch.empty_like(weights[int(index)]).copy_(tensor)
                saved["state"].setdefault(int(index), {})[slot] = tensor
            optimiser.load_state_dict(saved)

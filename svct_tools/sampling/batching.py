"""Measure the memory that a denoiser needs, and call it within a limit."""

from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils.checkpoint import checkpoint

from svct_tools.priors.prior import Denoiser, Prior

TRIAL_SIGMA = 0.01  # Low enough that no prior answers with its Gaussian fit alone.
# Skip connections, gradients and the scratch space of a convolution, in units of the largest layer.
TRANSIENT_LAYERS = 8
MIN_SCALED_SIZE, SHRINK = 256, 4


class PassMemory(NamedTuple):
    """Bytes for one image: those kept for the backward pass, and those used within any pass."""

    kept: int
    transient: int


def measure_pass(prior: Prior, size: int) -> PassMemory:
    """A large image's pass can take a minute, so it is scaled from a small one's if it can be."""
    if size >= MIN_SCALED_SIZE:
        with suppress(Exception):  # A network that takes one size alone may fail in any way.
            return PassMemory(*(SHRINK**2 * part for part in _count(prior, size // SHRINK)))
    return _count(prior, size)


def _count(prior: Prior, size: int) -> PassMemory:
    """Denoise one image, and count what autograd would save instead of saving it."""
    saved: dict[StorageWeakRef, int] = {}

    def note(tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        saved[StorageWeakRef(storage)] = storage.nbytes()

    x = torch.zeros(1, size, size, device=prior.device, requires_grad=True)
    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(note, lambda _: x):
        prior.denoise(x, TRIAL_SIGMA)
    for weight in chain(prior.parameters(), prior.buffers()):
        saved.pop(StorageWeakRef(weight.untyped_storage()), None)
    kept = sum(saved.values())
    return PassMemory(kept, min(kept, TRANSIENT_LAYERS * max(saved.values(), default=0)))


def in_batches(denoise: Denoiser, batch: int, capacity: int) -> Denoiser:
    """Denoise `batch` images at a time, and hold the activations of at most `capacity`.

    The images beyond that go forward again in each backward pass.
    """

    def batched(x: Tensor, sigma: float) -> Tensor:
        if len(x) <= batch:
            return denoise(x, sigma)
        fits = len(x) <= capacity or not x.requires_grad
        kept_batches = len(x) if fits else capacity // batch - 1  # One is left for recomputing.
        parts = [
            denoise(part, sigma)
            if number < kept_batches
            else checkpoint(denoise, part, sigma, use_reentrant=False, preserve_rng_state=False)
            for number, part in enumerate(x.split(batch))
        ]
        return torch.cat(parts)

    return batched

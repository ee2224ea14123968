"""Try a network before it becomes a prior."""

import math

import torch
from torch.autograd.graph import saved_tensors_hooks

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.imported import ImportedPrior
from svct_tools.priors.adapters.source import first_line
from svct_tools.priors.dct import idct

TRIAL_SIGMA = 0.1
BATCH_TOLERANCE = 0.01  # of the change that denoising makes, which leaves room for TF32


def trial_sigma(prior: ImportedPrior) -> float:
    lowest, highest = prior.trained_range
    return min(max(TRIAL_SIGMA, lowest), highest)


def trial_images(prior: ImportedPrior, count: int) -> torch.Tensor:
    noise = torch.randn(count, prior.size, prior.size, generator=torch.Generator().manual_seed(0))
    return idct(prior.gaussian.mean) + trial_sigma(prior) * noise.to(prior.device)


def check_network(prior: ImportedPrior) -> None:
    """Refuse what the samplers could not use."""
    if not all(tensor.isfinite().all() for tensor in prior.network.state_dict().values()):
        raise SvctError("The network has NaN or infinite weights. Use an earlier checkpoint.")
    x, sigma = trial_images(prior, 2), trial_sigma(prior)
    level = x.new_full((1,), prior.levels.at(prior.levels.range[0])[1])
    try:
        with torch.no_grad():
            together, alone = prior.denoise(x, sigma)[:1], prior.denoise(x[:1], sigma)
        # D also depends on x directly, so only the network's own answer shows a cut graph.
        # Its activations are dropped, since they may not fit in memory.
        with torch.enable_grad(), saved_tensors_hooks(lambda _: None, lambda _: x):
            answer = prior.network(x[:1, None].clone().requires_grad_(), level)
    except (RuntimeError, ValueError, TypeError, IndexError, AssertionError) as error:
        if isinstance(error, torch.OutOfMemoryError):
            raise
        raise SvctError(
            f"The network fails on grey images of {prior.size} x {prior.size}: {first_line(error)}."
            " Check its size, and that it takes one channel and a float level, and nothing else."
        ) from error
    if not alone.isfinite().all():
        raise SvctError("The network answers with NaN or infinity. Check its schedule.")
    if not answer.requires_grad:
        raise SvctError(
            "The network passes no gradient to its input, and guidance needs one. "
            "Take torch.no_grad and detach out of its forward pass."
        )
    if (together - alone).norm() > BATCH_TOLERANCE * (alone - x[:1]).norm():
        raise SvctError(
            "The network's answer for an image is random, or depends on the rest of the batch. "
            "Turn off its dropout and batch statistics in evaluation mode."
        )


@torch.no_grad()
def error_over_wiener(prior: ImportedPrior, images: torch.Tensor) -> float:
    """The network's error on `images`, over that which the Gaussian fit expects of itself."""
    generator, sigma = torch.Generator().manual_seed(0), trial_sigma(prior)
    squares = 0.0
    for image in images.split(1):
        noisy = (image + sigma * torch.randn(image.shape, generator=generator)).to(prior.device)
        squares += float((prior.denoise(noisy, sigma).cpu() - image).square().mean())
    return math.sqrt(squares / len(images)) / float(prior.gaussian.error(sigma))

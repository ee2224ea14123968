"""A prior -> an images store."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from svct_tools.console import Advance
from svct_tools.data.priors import PriorFile
from svct_tools.jobs.hardware import Hardware
from svct_tools.priors.adapters.entry_points import adapter_digest
from svct_tools.sampling.schedules import find_schedule, sampler_revision
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.shard import Shard

if TYPE_CHECKING:
    import numpy as np


def prior_sample(
    name: str,
    count: int,
    sampler: str | None,
    steps: int | None,
    seed: int,
    hardware: Hardware,
    output: Output,
    shard: Shard | None = None,
) -> Path | None:
    """A Gaussian or a mixture is drawn exactly, unless a sampler is named."""
    file = PriorFile.open(name)
    size = file.card["size"]
    if not file.closed_form:
        sampler = sampler or "second-order"
    steps = (steps or find_schedule(sampler).steps) if sampler else None

    def start() -> Work:
        from svct_tools.methods.draw import draw_prior
        from svct_tools.priors.files import load_prior
        from svct_tools.sampling.noise import Noise

        prior = load_prior(file.path, hardware.device())
        batch = hardware.batch(size)
        if sampler:
            prior, batch = hardware.batched(prior, size, backward=False)

        def compute(rows: Sequence[int], advance: Advance) -> "np.ndarray":
            noise = Noise([(seed, "prior-sample", row) for row in rows], prior.device)
            images = draw_prior(
                prior, noise, sampler, steps, lambda done: advance(done * len(rows))
            )
            return images.cpu().numpy()

        return Work(compute, batch, {"window": file.card.get("window")})

    options = {"n": count, "sampler": sampler, "steps": steps, "seed": seed}
    options["sampler_revision"] = sampler_revision(sampler)
    options["prior_source_revision"] = adapter_digest(file.card)
    recipe = Recipe("prior-sample", options, {"prior": file.link.id})
    plan = Plan(file.name, "images", (count, size, size), recipe, {"prior": file.link})
    return fill(plan, start, output, shard)

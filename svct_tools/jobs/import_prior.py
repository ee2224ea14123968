"""Make a prior from someone else's network."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import Advance, is_leader, say, warn
from svct_tools.data.arrays import Array, open_array
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.plugins import source_digest
from svct_tools.priors.adapters.entry_points import find_entry
from svct_tools.priors.adapters.finding import find_source
from svct_tools.priors.adapters.source import Source
from svct_tools.priors.card import SUFFIX
from svct_tools.sampling.schedules import find_schedule, sampler_revision
from svct_tools.store.ancestors import ancestors
from svct_tools.store.fill import Work, fill
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.priors.adapters.imported import ImportedPrior
    from svct_tools.priors.prior import Prior

SAMPLER = "second-order"
MAX_STRAY = 0.01  # The fraction of the pixels in a batch of draws that may lie far outside 0 to 1.
TRIAL_IMAGES = 8
WORSE_THAN_WIENER = 1.5


@dataclass(frozen=True)
class Importing:
    """The options that decide what prior comes out."""

    adapter: str | None
    size: int | None
    value_range: tuple[float, float] | None
    rank: int
    draws: int | None
    seed: int

    def recipe(self, inputs: dict[str, str]) -> Recipe:
        options = asdict(self)
        options["value_range"] = self.value_range and "{}:{}".format(*self.value_range)
        options["source_revision"] = self.adapter and source_digest(find_entry(self.adapter))
        options["sampler_revision"] = sampler_revision(SAMPLER if self.draws else None)
        return Recipe("import-prior", options, inputs)


def import_prior(
    name: str, images_path: Path | None, importing: Importing, hardware: Hardware, output: Output
) -> Path:
    images = open_array(images_path, "images") if images_path else None
    source = find_source(name, importing.adapter)
    output.spare(source.files)
    inputs, links = {"source": fingerprint(source.files)}, []
    if images is not None:
        importing, links = replace(importing, draws=None), [images.link]
        inputs["images"] = images.id
    recipe = importing.recipe(inputs)
    place = output.place(source.name, recipe, SUFFIX)
    claim = output.claim(place, recipe, "prior", links)
    if claim.held:
        return place

    from svct_tools.priors.files import save_prior

    prior = _network(source, importing, hardware)
    fitted_to = _draws(prior, source, importing, inputs, hardware) if images is None else images
    _fit(prior, fitted_to, importing, place.parent)
    prior.card = {"id": recipe.id} | prior.card | _provenance(fitted_to, images, recipe)
    if is_leader():
        with claim.published() as scratch:
            save_prior(prior, scratch)
    return place


def _network(source: Source, importing: Importing, hardware: Hardware) -> "ImportedPrior":
    """Load and check the network. Its Gaussian fit comes later."""
    from svct_tools.priors.adapters.checks import check_network
    from svct_tools.priors.adapters.imported import blank_gaussian
    from svct_tools.priors.adapters.readers import check_restored, read_source

    adapter, config, notes = read_source(source, importing.size, importing.value_range)
    for note in (*source.notes, *notes):
        warn(note)
    prior = adapter.with_gaussian(blank_gaussian(adapter.size)).to(hardware.device())
    prior.card = {
        "arch": source.arch,
        "size": prior.size,
        "rank": importing.rank,
        "value_range": [0, 1],
        "adapter": prior.adapter_card(),
        "network": config,
    }
    check_network(prior)
    if importing.adapter:
        check_restored(prior)
    say(
        f"Network: {prior.size} x {prior.size}, predicts {prior.predicts}, "
        "values {:g} to {:g} (--value-range)".format(*prior.value_range)
    )
    return prior


def _draws(
    prior: "ImportedPrior",
    source: Source,
    importing: Importing,
    inputs: dict[str, str],
    hardware: Hardware,
) -> Array:
    """Draw images into a store, since a large network takes hours and must be able to resume."""
    from svct_tools.jobs.train.staging import TOLERATED_RANGE
    from svct_tools.methods.draw import draw_prior
    from svct_tools.sampling.noise import Noise

    def start() -> Work:
        batched, batch = hardware.batched(prior, prior.size, backward=False)
        return Work(partial(compute, batched), batch)

    def compute(prior: "Prior", rows: Sequence[int], advance: Advance) -> "np.ndarray":
        noise = Noise([(importing.seed, "import-prior", row) for row in rows], prior.device)
        steps = find_schedule(SAMPLER).steps
        drawn = draw_prior(prior, noise, SAMPLER, steps, lambda done: advance(done * len(rows)))
        kept = drawn.clamp(*TOLERATED_RANGE)
        if (kept != drawn).float().mean() > MAX_STRAY or drawn.isnan().any():
            raise SvctError(
                f"The network draws values from {drawn.min():.3g} to {drawn.max():.3g}, and a "
                "prior's are about 0 to 1. Check --value-range and its schedule, or give --images."
            )
        return kept.cpu().numpy()

    assert importing.draws
    # The draws do not depend on the rank, so another rank finds them done.
    recipe = importing.recipe(inputs)
    recipe = replace(recipe, options={**recipe.options, "rank": None})
    plan = Plan(f"{source.name}-draws", "images", (importing.draws, *[prior.size] * 2), recipe)
    say(f"Drawing {importing.draws:,} images for the Gaussian fit (--images spares that)")
    path = fill(plan, start, Output())
    assert path is not None
    return open_array(path, "images")


def _fit(prior: "ImportedPrior", images: Array, importing: Importing, folder: Path) -> None:
    import numpy as np
    import torch

    from svct_tools.jobs.train.staging import staged
    from svct_tools.priors.adapters.checks import error_over_wiener
    from svct_tools.priors.fitting import fit_gaussian
    from svct_tools.priors.training_set import TrainingSet
    from svct_tools.seeds import derive_seed

    count, height, width = images.shape
    if (height, width) != (prior.size, prior.size):
        raise SvctError(
            f"The network is for images of {prior.size} x {prior.size}, and {images.path} has "
            f"{height} x {width}. `svct import --size {prior.size}` converts them."
        )
    if count < 2:
        raise SvctError(f"{images.path} has one image, and a Gaussian fit needs more.")
    say(f"Fitting a Gaussian to {count:,} images")
    groups = images.attributes.get("groups")
    generator = torch.Generator().manual_seed(derive_seed(importing.seed, "fit"))
    with staged(images, folder) as rows:
        everything = TrainingSet.of(rows, groups and np.array(groups), None)
        prior.refit(fit_gaussian(everything, importing.rank, generator))
        trial = everything.draw(np.full(TRIAL_IMAGES, np.inf), generator)
    if not (excess := error_over_wiener(prior, trial)) <= WORSE_THAN_WIENER:
        warn(
            f"On {images.path} the network's error is {excess:.2g} times that of a Gaussian fit. "
            "Check --value-range, its schedule, and that the images are windowed as its own were."
        )


def _provenance(fitted_to: Array, images: Array | None, recipe: Recipe) -> dict[str, Any]:
    fit = {"from": "draws" if images is None else "images", "id": fitted_to.id}
    card = {
        "window": fitted_to.attributes.get("window"),
        "gaussian_fit": fit | {"images": len(fitted_to)},
        "credits": fitted_to.attributes.get("credits", []),
        "recipe": recipe.as_json(),
        "history": [*([] if images is None else images.history), str(recipe)],
    }
    if images is not None and (earlier := ancestors([images.link]) - {images.id}):
        card["ancestors"] = sorted(earlier)
    return card

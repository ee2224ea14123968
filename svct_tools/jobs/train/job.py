"""Images -> a prior."""

from dataclasses import asdict
from pathlib import Path

from svct_tools.data.arrays import open_array, short_name
from svct_tools.data.priors import PriorFile
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.train.options import Training
from svct_tools.priors.card import SUFFIX
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

REVISION = 3
SIZES = range(8, 513)


def train(
    path: Path,
    training: Training,
    start_name: str | None,
    checkpoint_seconds: float,
    hardware: Hardware,
    output: Output,
) -> Path:
    images = open_array(path, "images")
    start = PriorFile.open(start_name) if start_name is not None else None
    count, size, width = images.shape
    if size != width or size not in SIZES:
        raise SvctError(
            f"Training takes square images of {SIZES[0]} to {SIZES[-1]} pixels, not {size} x "
            f"{width}. `svct import --size` converts them."
        )
    if count < 2:
        raise SvctError(f"{path} has one image. Training needs more, since some are held out.")
    training = training.resolved(start, size)
    links = {"images": images.link} | ({"from": start.link} if start else {})
    inputs = {role: link.id for role, link in links.items()}
    recipe = Recipe("train", asdict(training) | {"revision": REVISION}, inputs)
    place = output.place(f"{short_name(images)}-{training.arch}", recipe, SUFFIX)
    claim = output.claim(place, recipe, "prior", list(links.values()))
    if not claim.held:
        from svct_tools.jobs.train.run import make_prior

        make_prior(images, training, start, claim, checkpoint_seconds, hardware, output)
    return place

"""Images -> a prior."""

from dataclasses import asdict
from pathlib import Path

from svct_tools.data.arrays import open_array, short_name
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.train.options import Training
from svct_tools.priors.card import SUFFIX
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

SIZES = range(8, 513)


def train(
    path: Path, training: Training, checkpoint_seconds: float, hardware: Hardware, output: Output
) -> Path:
    images, training = open_array(path, "images"), training.resolved()
    count, size, width = images.shape
    if size != width or size not in SIZES:
        raise SvctError(
            f"Training takes square images of {SIZES[0]} to {SIZES[-1]} pixels, not {size} x "
            f"{width}. `svct import --size` converts them."
        )
    if count < 2:
        raise SvctError(f"{path} has one image. Training needs more, since some are held out.")
    recipe = Recipe("train", asdict(training), {"images": images.id})
    place = output.place(f"{short_name(images)}-{training.arch}", recipe, SUFFIX)
    claim = output.claim(place, recipe, "prior", [images.link])
    if not claim.held:
        from svct_tools.jobs.train.run import make_prior

        make_prior(images, training, claim, checkpoint_seconds, hardware, output)
    return place


found_prior = "prior"

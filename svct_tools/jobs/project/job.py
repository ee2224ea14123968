"""Images -> sinograms."""

from pathlib import Path

from svct_tools.data.arrays import open_array, short_name
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.project.rig import Rig
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe

MAX_SIZE = 8192
# Raise it whenever the same options give other sinograms.
REVISION = 2


def project(
    path: Path, rig: Rig, backend: str, seed: int, hardware: Hardware, output: Output
) -> Path | None:
    images = open_array(path, "images")
    count, size, width = images.shape
    if size != width:
        raise SvctError(f"{path} holds {size} x {width} images. `svct import` makes them square.")
    if size > MAX_SIZE:
        raise SvctError(
            f"{path} holds {size:,} x {size:,} images, and projecting stops at {MAX_SIZE:,}. "
            "`svct import --size` makes them smaller."
        )

    def start() -> Work:
        from svct_tools.jobs.project.simulator import Simulator

        return Simulator(images, rig, backend, seed, hardware).work()

    options = {"backend": None if backend == "torch" else backend, "seed": seed}
    options |= rig.as_recipe(size) | {"revision": REVISION}
    recipe = Recipe("project", options, {"images": images.link.id})
    shape, links = (count, *rig.shape(size)), images.links | {"images": images.link}
    name = f"{short_name(images)}-p{shape[1]}"
    return fill(Plan(name, "sinograms", shape, recipe, links, images.history), start, output)

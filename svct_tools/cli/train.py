from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.train.job import train as job
from svct_tools.jobs.train.options import Training
from svct_tools.store.output import Output


class Architecture(StrEnum):
    SMALL = "small"
    NCSNPP = "ncsnpp"
    GAUSSIAN = "gaussian"
    MIXTURE = "mixture"


def train(
    images: Annotated[
        list[str] | None,
        options.inputs("IMAGES", "Stores from `svct import`, or arrays (N, H, W) in [0, 1]."),
    ] = None,
    arch: Annotated[
        Architecture,
        typer.Option(help="small trains on a CPU; ncsnpp is the paper's; the others are fitted."),
    ] = Architecture.SMALL,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1, help="Stop after this many steps.  [default: 7,000 small, 500,000 ncsnpp]"
        ),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Stop after this much training time.")
    ] = None,
    augment: Annotated[
        bool, typer.Option(help="Flip, turn, shift, zoom and bend the images.")
    ] = True,
    rotation: Annotated[
        float, typer.Option(min=0, max=180, help="The largest turn of --augment, in degrees.")
    ] = 10,
    rigid: Annotated[
        bool, typer.Option("--rigid", help="Keep --augment to flips and turns.")
    ] = False,
    width: Annotated[
        int, typer.Option(min=4, max=512, help="Channels of the network's first level.")
    ] = 64,
    rank: Annotated[
        int,
        typer.Option(
            min=0,
            max=1024,
            help="Principal components of the Gaussian fit. With 0 it is stationary, and a small "
            "or gaussian prior then applies to images of any size.",
        ),
    ] = 96,
    components: Annotated[
        int, typer.Option(min=1, max=256, help="The most Gaussians in a mixture.")
    ] = 16,
    batch_size: Annotated[
        int, typer.Option(min=1, help="Images a step, over all processes together.")
    ] = 16,
    checkpoint_every: Annotated[
        float,
        typer.Option(min=0, metavar="SECONDS", help="The most work that an interruption can lose."),
    ] = 60,
    seed: options.Seed = 0,
    device: options.Device = None,
    output: options.OutputPath = None,
    force: options.Force = False,
) -> None:
    """Train or fit a prior. The same command again resumes it.

    \b
    Example:
      svct import scans/ | svct train --minutes 30 -o lung.safetensors
    """
    training = Training(
        arch, steps, minutes, augment, rotation, rigid, width, rank, components, batch_size, seed
    )
    hardware, destination = Hardware(device), Output(output, force)
    for_each(
        images,
        output,
        lambda name: job(Path(name), training, checkpoint_every, hardware, destination),
    )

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
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="PRIOR",
            help="Start from the weights of this prior: a name or a file.",
        ),
    ] = None,
    arch: Annotated[
        Architecture | None,
        typer.Option(
            help="small trains on a CPU; ncsnpp is the paper's; the others are fitted.  "
            "[default: small]"
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Stop after this many steps.  "
            "[default: 7,000 small, 500,000 ncsnpp, 1,000 with --from]",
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
    gain: Annotated[
        float,
        typer.Option(min=1, max=10, help="--augment multiplies or divides values by up to this."),
    ] = 1,
    noisy: Annotated[
        bool,
        typer.Option("--noisy", help="Some images are noisy: learn no fine detail from those."),
    ] = False,
    width: Annotated[
        int | None,
        typer.Option(min=4, max=512, help="Channels of the network's first level.  [default: 64]"),
    ] = None,
    rank: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=1024,
            help="Principal components of the Gaussian fit. With 0 it is stationary, and a small "
            "or gaussian prior then applies to images of any size.  "
            "[default: 96, or that of --from]",
        ),
    ] = None,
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
    Examples:
      svct import scans/ | svct train --minutes 30 -o lung.safetensors
      svct import slices/ | svct train --from generic -o foam.safetensors
    """
    training = Training(
        arch=arch,
        steps=steps,
        minutes=minutes,
        augment=augment,
        rotation=rotation,
        rigid=rigid,
        gain=gain,
        noisy=noisy,
        width=width,
        rank=rank,
        components=components,
        batch_size=batch_size,
        seed=seed,
    )
    hardware, destination = Hardware(device), Output(output, force)
    for_each(
        images,
        output,
        lambda name: job(Path(name), training, start, checkpoint_every, hardware, destination),
    )

from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import announce
from svct_tools.jobs.phantoms import phantoms as job
from svct_tools.store.output import Output


def phantoms(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND", help="jet, objects, assorted, discs, ellipses or shepp-logan."
        ),
    ],
    n: options.Count = 16,
    size: Annotated[int, typer.Option(min=8, max=4096, help="The side of the images.")] = 128,
    volume: Annotated[
        bool,
        typer.Option("--volume", help="Make the images slices of one jet, from nozzle to wall."),
    ] = False,
    images: Annotated[
        Path | None,
        typer.Option(help="Real images from `svct import`, from which assorted cuts some objects."),
    ] = None,
    seed: options.Seed = 0,
    output: options.StorePath = None,
    force: options.Force = False,
) -> None:
    """Make synthetic images.

    \b
    Examples:
      svct phantoms objects -n 16 | svct show -o objects.png
      svct phantoms jet --volume -n 64 | svct show --sections auto
    """
    announce(job(kind, n, size, seed, Output(output, force), volume, images))

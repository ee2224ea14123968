import math
from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.import_prior import Importing
from svct_tools.jobs.import_prior import import_prior as job
from svct_tools.priors.adapters.source import RANK, SIZES
from svct_tools.store.output import Output


def import_prior(
    sources: Annotated[
        list[str] | None,
        options.inputs("SOURCE", "A diffusers folder or hub name, or a score_sde checkpoint."),
    ] = None,
    images: Annotated[
        Path | None,
        typer.Option(
            metavar="STORE",
            help="Images like the network's own, for the Gaussian fit.  [default: its draws]",
        ),
    ] = None,
    adapter: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Read SOURCE with this svct.priors entry point."),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            min=SIZES[0], max=SIZES[-1], help="The side of its images.  [default: the source's]"
        ),
    ] = None,
    value_range: Annotated[
        str | None,
        typer.Option(
            metavar="LOW:HIGH",
            help="The network's values for 0 and 1.  [default: -1:1 diffusers, 0:1 score_sde]",
        ),
    ] = None,
    rank: Annotated[
        int, typer.Option(min=0, max=1024, help="Principal components of the Gaussian fit.")
    ] = RANK,
    draws: Annotated[
        int, typer.Option(min=2, max=4096, help="How many images to draw, without --images.")
    ] = 256,
    seed: options.Seed = 0,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    output: options.OutputPath = None,
    force: options.Force = False,
) -> None:
    """Make a prior from someone else's network.

    \b
    Examples:
      svct import-prior ddpm-lung/ --images lung.zarr -o lung.safetensors
      svct import-prior checkpoint_185.pth | svct prior-sample -n 4 | svct show
    """
    limits = None if value_range is None else _limits(value_range)
    importing = Importing(adapter, size, limits, rank, draws, seed)
    hardware, destination = Hardware(device, batch_size), Output(output, force)
    for_each(sources, output, lambda name: job(name, images, importing, hardware, destination))


def _limits(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise typer.BadParameter("give LOW:HIGH, such as -1:1", param_hint="--value-range")
    return low, high

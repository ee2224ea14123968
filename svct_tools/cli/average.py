from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each
from svct_tools.jobs.average.job import average as job
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.command import SAMPLES_FOR_ERROR_BARS
from svct_tools.store.output import Output


def average(
    series: Annotated[
        list[str] | None,
        options.inputs("SERIES", "Stores of a series, from `svct reconstruct` or `svct prepare`."),
    ] = None,
    rms: Annotated[
        bool, typer.Option("--rms", help="Give the standard deviation over time, not the mean.")
    ] = False,
    prior: Annotated[
        str | None,
        typer.Option(help="A name or a file.  [default: that of the series, or generic]"),
    ] = None,
    samples: Annotated[int, typer.Option(min=1, help="Images to draw for each slice.")] = (
        SAMPLES_FOR_ERROR_BARS
    ),
    seed: options.Seed = 0,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    output: options.StorePath = None,
    force: options.Force = False,
) -> None:
    """Reconstruct the mean of a series over time, or its RMS, with error bars.

    It uses the method that made the series. The mean takes as long as one frame, and needs only
    the prepared sinograms.

    \b
    Examples:
      svct prepare run.npy --axes tvsd | svct average | svct show -o mean.png
      svct average jet.zarr --rms | svct export -o rms.vtkhdf
    """
    hardware, destination = Hardware(device, batch_size), Output(output, force)
    for_each(
        series,
        output,
        lambda name: job(Path(name), rms, prior, samples, seed, hardware, destination),
    )

from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each
from svct_tools.data.arrays import open_array
from svct_tools.data.sinograms import Sinograms
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.tune import Search
from svct_tools.jobs.tune import tune as job
from svct_tools.methods.settings import Settings
from svct_tools.store.output import Output


def tune(
    method: Annotated[str, typer.Option(help="The method to tune; see `svct methods`.")],
    sinograms: Annotated[
        list[str] | None,
        options.inputs("SINOGRAMS", "Stores or arrays, other than those you will score."),
    ] = None,
    truth: options.Truth = None,
    prior: options.PriorName = None,
    n: Annotated[int, typer.Option("-n", min=1, help="Use at most this many sinograms.")] = 16,
    refinements: Annotated[
        int,
        typer.Option(min=0, help="Trials that narrow the search, after steps of a factor of two."),
    ] = 4,
    weight: Annotated[
        float | None, typer.Option(help="Where the search starts.  [default: reconstruct's]")
    ] = None,
    assignments: options.Assignments = None,
    sampler: options.Sampler = None,
    steps: options.Steps = None,
    sigma_y: options.DataNoise = None,
    angles: options.DataAngles = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    output: options.OutputPath = None,
    force: options.Force = False,
) -> None:
    """Find a method's best weight for a prior and its views.

    Among the weights whose images are within 1 dB of the best, it takes the one that brings NMC,
    the mean squared residual over the noise's variance, nearest 1.

    \b
    Example:
      svct prior-sample ct -n 8 --seed 1 | svct project --views 6 | svct tune --method dps -o w.json
      svct reconstruct sinograms.zarr --method dps --weight w.json
    """
    settings = Settings(method, sampler, steps, options.assignments(assignments, weight=weight))
    effort = Search(n, refinements, seed)
    hardware, destination = Hardware(device, batch_size), Output(output, force)

    def run(name: str) -> Path:
        source = Sinograms.of(open_array(Path(name), "sinograms"), sigma_y, angles)
        return job(source, truth, prior, settings, effort, hardware, destination)

    for_each(sinograms, output, run)

from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.prior_sample import prior_sample as job
from svct_tools.store.output import Output


def prior_sample(
    priors: Annotated[
        list[str] | None,
        options.inputs("PRIOR", "A prior's file, or a shipped prior such as ct or generic."),
    ] = None,
    n: options.Count = 16,
    sampler: Annotated[
        options.SamplerName | None,
        typer.Option(
            help="How the diffusion is solved; ancestral is the paper's way.  "
            "[default: second-order; a gaussian or mixture prior is drawn exactly]"
        ),
    ] = None,
    steps: options.Steps = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    shard: options.ShardOption = None,
    output: options.StorePath = None,
    force: options.Force = False,
) -> None:
    """Draw images from a prior.

    \b
    Example:
      svct prior-sample ct -n 16 | svct show -o samples.png
    """
    hardware, destination = Hardware(device, batch_size), Output(output, force)
    for_each(
        priors,
        output,
        lambda name: job(name, n, sampler, steps, seed, hardware, destination, shard),
    )

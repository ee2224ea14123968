from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.groups import SAMPLING
from svct_tools.cli.pipes import for_each, input_names
from svct_tools.cli.reading import reads_scans
from svct_tools.data.scans import as_scans
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.command import Command
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.methods.registry import DEFAULT_METHOD, METHODS
from svct_tools.methods.settings import Settings
from svct_tools.scan.options import ScanOptions
from svct_tools.store.output import Output


@reads_scans
def reconstruct(
    sinograms: Annotated[
        list[str] | None,
        options.inputs(
            "SINOGRAMS", "Stores, or scans: HDF5, TIFF, MRC, .npy, .mat, CSV, a folder."
        ),
    ] = None,
    method: Annotated[
        str, typer.Option(help=f"{', '.join(METHODS)}, or one from another package.")
    ] = DEFAULT_METHOD,
    prior: options.PriorName = None,
    samples: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Images to draw for each sinogram.  [default: 1, or 8 with --summary or --check]",
        ),
    ] = None,
    summary: Annotated[
        bool | None,
        typer.Option(
            help="Write the samples' mean and standard deviation in their place.  "
            "[default: on for .vtkhdf and .nc, and for a scan written to TIFF or PNG "
            "without --samples]",
            show_default=False,
        ),
    ] = None,
    sampler: options.Sampler = None,
    steps: options.Steps = None,
    weight: Annotated[
        str | None,
        typer.Option(
            help="The method's weight: a number, or a file from `svct tune`.  "
            "[default: suits the views]",
            rich_help_panel=SAMPLING,
        ),
    ] = None,
    particles: Annotated[
        int | None,
        typer.Option(
            min=1, max=4096, help="Short for --set particles=N.", rich_help_panel=SAMPLING
        ),
    ] = None,
    assignments: options.Assignments = None,
    sigma_y: options.SigmaY = None,
    size: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=2**14,
            help="Pixels across the image, each a detector wide.  "
            "[default: the store's, or the number of detectors]",
        ),
    ] = None,
    crop: Annotated[
        bool | None,
        typer.Option(
            help="Sample a square around the object finely, and the rest coarsely. It is faster, "
            "and a little less accurate.  [default: past 2,048 pixels across]",
            show_default=False,
            rich_help_panel=SAMPLING,
        ),
    ] = None,
    volume: Annotated[
        bool | None,
        typer.Option(
            help="Draw each sample of a stack as one volume, so that error bars hold across "
            "slices. Unrelated sinograms stay independent.  [default: on]",
            show_default=False,
            rich_help_panel=SAMPLING,
        ),
    ] = None,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Test the result on views that it was not given, which are those "
            "that --views leaves out, or else every fifth.",
        ),
    ] = False,
    backend: options.Backend = options.BackendName.TORCH,
    seed: options.Seed = 0,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    shard: options.ShardOption = None,
    output: options.OutputPath = None,
    force: options.Force = False,
    *,
    scan: ScanOptions,
) -> None:
    """Reconstruct images from sinograms. They are samples of the posterior.

    Whatever a file does not state is estimated and reported, and has an option that overrides it.
    An -o that ends in .tif, .npy, .nii.gz, .png, .vtkhdf or .nc is written in that format.
    `svct methods` describes the methods.

    \b
    Examples:
      svct reconstruct tooth.h5 --views ::10 -o tooth.tif
      svct prior-sample ct | svct project --views 6 | svct reconstruct --method dps --samples 4
    """
    settings = Settings(
        method, sampler, steps, options.assignments(assignments, particles=particles)
    )
    request = Request(settings, prior, weight, seed=seed, backend=backend, crop=crop, volume=volume)
    names, scan = as_scans(input_names(sinograms), replace(scan, sigma_y=sigma_y))
    command = Command(
        request, scan, size, samples, summary, check, "brief" if names[1:] else "full"
    )
    hardware, destination = Hardware(device, batch_size), Output(output, force)
    for_each(names, output, lambda name: command.run(Path(name), hardware, destination, shard))

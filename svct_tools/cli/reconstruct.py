from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.command import Request, reconstruct_file
from svct_tools.jobs.reconstruct.reading import Reading
from svct_tools.methods.registry import DEFAULT_METHOD, METHODS
from svct_tools.methods.settings import Settings
from svct_tools.scan.options import ScanOptions
from svct_tools.store.output import Output


class AngleUnit(StrEnum):
    DEGREES = "degrees"
    RADIANS = "radians"


class Values(StrEnum):
    COUNTS = "counts"
    TRANSMISSION = "transmission"
    INTEGRALS = "integrals"
    DEFLECTIONS = "deflections"


def _for_file(text: str, **more: Any) -> Any:
    return typer.Option(help=f"For a file: {text}", **more)


def reconstruct(
    sinograms: Annotated[
        list[str] | None,
        options.inputs("SINOGRAMS", "Stores, or HDF5, TIFF, PNG, .npy, .npz, .mat or CSV files."),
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
            "[default: on for a file written to TIFF or PNG without --samples]",
            show_default=False,
        ),
    ] = None,
    sampler: options.Sampler = None,
    steps: options.Steps = None,
    weight: Annotated[
        str | None,
        typer.Option(
            help="The method's weight: a number, or a file from `svct tune`.  "
            "[default: suits the views]"
        ),
    ] = None,
    particles: Annotated[
        int | None, typer.Option(min=1, max=4096, help="Short for --set particles=N.")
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
    angles: options.FileAngles = None,
    angle_unit: Annotated[AngleUnit | None, _for_file("the unit of the angles.")] = None,
    center: Annotated[float | None, _for_file("the axis of rotation, in detectors from 0.")] = None,
    pixel_size: Annotated[
        float | None, _for_file("a detector's width in mm; values are then per mm.")
    ] = None,
    array: options.FileArray = None,
    axes: options.FileAxes = None,
    slices: Annotated[str | None, _for_file("which slices, as in 0,3 or 10:20.")] = None,
    views: Annotated[str | None, _for_file("which views to use, as in 0,5,9 or ::10.")] = None,
    values: Annotated[Values | None, _for_file("what its numbers are.")] = None,
    scale: Annotated[float | None, _for_file("the image value that the prior sees as 1.")] = None,
    dead: Annotated[str | None, _for_file("the dead detectors, as in 3,17 or none.")] = None,
    keep_stripes: Annotated[
        bool, typer.Option("--keep-stripes", help="For a file: remove no stripes or background.")
    ] = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="For a file: test the result on views that it was not given, which are those "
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
) -> None:
    """Reconstruct images from parallel-beam sinograms. They are samples of the posterior.

    Whatever a file does not state is estimated and reported, and has an option that overrides it.
    An -o that ends in .tif, .npy, .nii.gz or .png is written in that format. `svct methods`
    describes the methods.

    \b
    Examples:
      svct reconstruct tooth.h5 --views ::10 -o tooth.tif
      svct prior-sample ct | svct project --views 6 | svct reconstruct --method dps --samples 4
    """
    if views is not None and views.strip().isdecimal():
        raise typer.BadParameter(
            "a lone number could be a count or one view. Give ::10 for every tenth view, "
            f"or {int(views)}:{int(views) + 1} for that view alone",
            param_hint="--views",
        )
    scan = replace(
        ScanOptions.of(angles, axes, angle_unit.value if angle_unit else None),
        slices=options.selection(slices, "--slices"),
        views=options.selection(views, "--views"),
        values=values.value if values else None,
        center=center,
        sigma_y=sigma_y,
        scale=scale,
        pixel_size=pixel_size,
        keep_stripes=keep_stripes,
        dead=None if dead is None else [] if dead == "none" else options.indices(dead, "--dead"),
    )
    settings = Settings(
        method, sampler, steps, options.assignments(assignments, particles=particles)
    )
    request = Request(settings, prior, weight, samples, summary, seed, backend)
    reading = Reading(scan, array, size, check)
    hardware, destination = Hardware(device, batch_size), Output(output, force)
    for_each(
        sinograms,
        output,
        lambda name: reconstruct_file(Path(name), request, reading, hardware, destination, shard),
    )

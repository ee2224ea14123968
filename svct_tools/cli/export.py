import math
from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each
from svct_tools.jobs.export import export as job
from svct_tools.store.output import Output


def export(
    stores: Annotated[list[str] | None, options.inputs("STORE", "Stores of any kind.")] = None,
    summary: Annotated[
        bool | None,
        typer.Option(
            help="Write the samples' mean and standard deviation.  "
            "[default: on for .vtkhdf and .nc]",
            show_default=False,
        ),
    ] = None,
    above: Annotated[
        float | None,
        typer.Option(help="Write each pixel's probability of being above this value instead."),
    ] = None,
    hu: options.Hounsfield = False,
    units: options.PhysicalUnits = None,
    output: options.OutputPath = None,
    force: options.Force = False,
) -> None:
    """Write a store for ParaView or xarray, or as TIFF, NumPy, NIfTI or PNG.

    The ending of -o chooses: .tif (the default), .npy, .nii.gz, .png, .vtkhdf or .nc.

    \b
    Examples:
      svct reconstruct scan.h5 --samples 16 | svct export --summary -o scan.nii.gz
      svct export jet.zarr --units -370,1.2,kg/m3 -o jet.vtkhdf
    """
    if above is not None and (summary or not math.isfinite(above)):
        raise typer.BadParameter("give a finite number, and no --summary", param_hint="--above")
    destination, wanted = Output(output, force), options.wanted_units(hu, options.conversion(units))
    for_each(
        stores, output, lambda name: job(Path(name), summary, destination, None, above, wanted)
    )

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import input_paths
from svct_tools.data.comparison import Comparison, Given


def measure(
    reconstructions: Annotated[
        list[str] | None,
        options.inputs("RECONSTRUCTIONS", "Stores, or arrays (N, H, W) or (N, samples, H, W)."),
    ] = None,
    mask: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The region: one image for all slices, or one for each."),
    ] = None,
    above: Annotated[
        float | None,
        typer.Option(metavar="VALUE", help="The region: where each sample is above this value."),
    ] = None,
    below: Annotated[
        float | None, typer.Option(metavar="VALUE", help="The same, below this value.")
    ] = None,
    hu: options.Hounsfield = False,
    units: options.PhysicalUnits = None,
    truth: options.Truth = None,
    sinograms: options.Data = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Measure a region, with error bars. It gives the mean, sum and size, by slice and in all.

    The region is what --mask, --above and --below share. With none, it is the whole image.

    \b
    Examples:
      svct reconstruct scan.h5 --samples 8 | svct measure --above 0.02
      svct measure chest.zarr --mask lung.nii.gz --hu --json
    """
    for option, value in (("--above", above), ("--below", below)):
        if value is not None and not math.isfinite(value):
            raise typer.BadParameter("give a finite number", param_hint=option)
    bounds = -math.inf if above is None else above, math.inf if below is None else below
    if bounds[0] >= bounds[1]:
        raise typer.BadParameter("give more than --above", param_hint="--below")
    wanted = options.wanted_units(hu, options.conversion(units))
    paths = input_paths(reconstructions)

    from svct_tools.jobs.measure import measure as job
    from svct_tools.report.measurements import measurement_lines

    cases = [Comparison.to_inspect(path, Given(truth, sinograms)) for path in paths]
    for path, case in zip(paths, cases, strict=True):
        records = job(case, mask, bounds, wanted)
        table = measurement_lines(str(path), records, case.truth is not None)
        for line in map(json.dumps, records) if as_json else table:
            typer.echo(line)

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import input_paths
from svct_tools.data.comparison import Comparison, Given
from svct_tools.errors import SvctError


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
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the same as CSV.")] = False,
) -> None:
    """Measure a region, with error bars. It gives the mean, sum and size, by slice and in all.

    The region is what --mask, --above and --below share. With none, it is the whole image.
    A series gives their course over time.

    \b
    Examples:
      svct reconstruct scan.h5 --samples 8 | svct measure --above 0.02
      svct measure chest.zarr --mask lung.nii.gz --hu --json
      svct measure jet.zarr --below 1.1 --csv > core.csv
    """
    for option, value in (("--above", above), ("--below", below)):
        if value is not None and not math.isfinite(value):
            raise typer.BadParameter("give a finite number", param_hint=option)
    bounds = -math.inf if above is None else above, math.inf if below is None else below
    if bounds[0] >= bounds[1]:
        raise typer.BadParameter("give more than --above", param_hint="--below")
    if as_json and as_csv:
        raise typer.BadParameter("give only one of --json and --csv")
    wanted = options.wanted_units(hu, options.conversion(units))
    paths = input_paths(reconstructions)

    from svct_tools.jobs.measure import measure as job
    from svct_tools.report.measurements import course_lines, measurement_lines
    from svct_tools.report.table import csv_rows

    cases = [Comparison.to_inspect(path, Given(truth, sinograms)) for path in paths]
    if as_csv and len({bool(case.reconstructions.frames) for case in cases}) > 1:
        raise SvctError("A series has columns that other inputs lack. Give it a --csv of its own.")
    for number, (path, case) in enumerate(zip(paths, cases, strict=True)):
        records = job(case, mask, bounds, wanted)
        if as_json:
            lines: Iterable[str] = map(json.dumps, records)
        elif as_csv:
            rows = enumerate(records, number)
            lines = (csv_rows([record], header=row == 0).removesuffix("\n") for row, record in rows)
        elif case.reconstructions.frames:
            lines = course_lines(str(path), records, case.shape[0])
        else:
            lines = measurement_lines(str(path), records, case.truth is not None)
        for line in lines:
            typer.echo(line)

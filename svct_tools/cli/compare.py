import json
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import input_paths
from svct_tools.data.comparison import Comparison, Given
from svct_tools.jobs.hardware import Hardware


def compare(
    reconstructions: Annotated[
        list[str] | None, options.inputs("A B", "Two stores or arrays, of the same sinograms.")
    ] = None,
    truth: options.Truth = None,
    sinograms: options.Data = None,
    sigma_y: options.DataNoise = None,
    angles: options.DataAngles = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
) -> None:
    """Tell whether one method beats another. It gives A - B for each figure, with a 95% interval.

    If A or B is from --method exact, or the truths are from a gaussian or mixture prior, it also
    gives the energy distance of each from the exact posterior.

    \b
    Example:
      svct compare moments.zarr dps.zarr
    """
    paths = input_paths(reconstructions)
    if len(paths) != 2:
        raise typer.BadParameter(f"give two reconstructions, not {len(paths)}")
    given = Given(truth, sinograms, sigma_y, angles)
    first, second = (Comparison.to_score(path, given) for path in paths)

    from svct_tools.jobs.compare import compare as job
    from svct_tools.report.summary import differences

    records = job(first, second, Hardware(device, batch_size))
    a, b = (f"{each.method}, {each.reconstructions.path}" for each in (first, second))
    typer.echo("\n".join(map(json.dumps, records)) if as_json else differences(a, b, records))

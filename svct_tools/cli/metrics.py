import json
from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import input_paths, text_width
from svct_tools.data.comparison import Comparison, Given
from svct_tools.jobs.hardware import Hardware

FEATURES = ("inception", "clip", "dinov2", "inception-tv")


def metrics(
    reconstructions: Annotated[
        list[str] | None,
        options.inputs("RECONSTRUCTIONS", "Stores, or arrays (N, H, W) or (N, samples, H, W)."),
    ] = None,
    truth: options.Truth = None,
    sinograms: options.Data = None,
    sigma_y: options.DataNoise = None,
    angles: options.DataAngles = None,
    source_to_axis: options.SourceToAxis = None,
    features: Annotated[
        str,
        typer.Option(
            help=f"The networks for set distances such as FID: some of {','.join(FEATURES)}, "
            "or none."
        ),
    ] = "inception,clip,dinov2",
    weights: Annotated[
        Path | None,
        typer.Option(
            envvar="SVCT_WEIGHTS", help="A folder of those networks.  [default: download them]"
        ),
    ] = None,
    dataset: Annotated[
        str | None,
        typer.Option(
            help="The data set's name in tables.  [default: the name of the truth or of its prior]"
        ),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            help="The method's name in tables.  [default: the store's method, or the file's name]"
        ),
    ] = None,
    by_group: Annotated[
        bool, typer.Option("--by-group", help="Score each patient of the truth apart, too.")
    ] = False,
    per_image: Annotated[
        bool,
        typer.Option(
            "--per-image", help="Print each sinogram's figures instead, as CSV or --json."
        ),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    seed: options.Seed = 0,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
) -> None:
    """Score reconstructions. It measures fidelity, fit to the data, calibration and set distances.

    \b
    Examples:
      svct prior-sample ct | svct project --views 6 | svct reconstruct --samples 4 | svct metrics
      svct metrics theirs.npy --truth x.zarr --sinograms y.zarr --features none --json
    """
    extractors = [] if features == "none" else [name.strip() for name in features.split(",")]
    if not set(extractors) <= set(FEATURES):
        raise typer.BadParameter(
            f"give some of {','.join(FEATURES)}, or none", param_hint="--features"
        )
    given = Given(truth, sinograms, sigma_y, angles, dataset, method, by_group, source_to_axis)
    comparisons = [Comparison.to_score(path, given) for path in input_paths(reconstructions)]

    from svct_tools.jobs.metrics import job
    from svct_tools.report.summary import summary
    from svct_tools.report.table import csv_rows

    hardware = Hardware(device, batch_size)
    if per_image and not as_json:
        typer.echo(csv_rows(list(job.per_image(comparisons, hardware))), nl=False)
        return
    records = (
        job.per_image(comparisons, hardware)
        if per_image
        else job.metrics(comparisons, extractors, weights, seed, hardware)
    )
    for record in records:
        typer.echo(json.dumps(record) if as_json else summary(record, text_width()))

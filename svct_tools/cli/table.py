from enum import StrEnum
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import input_names, text_width


class Format(StrEnum):
    TERMINAL = "terminal"
    MARKDOWN = "markdown"
    CSV = "csv"
    LATEX = "latex"


def table(
    metrics: Annotated[
        list[str] | None,
        options.inputs(
            "METRICS", "Files or piped lines from `svct metrics --json`, or a table's .csv file."
        ),
    ] = None,
    style: Annotated[
        Format,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="How to lay it out; latex needs the booktabs package.",
        ),
    ] = Format.TERMINAL,
    columns: options.Columns = None,
) -> None:
    """Print metrics as the paper's Table 2. It sets methods against numbers of views.

    \b
    Examples:
      svct metrics dps.zarr mcg.zarr --json | svct table
      svct table results/*.jsonl --format csv > table2.csv
    """
    from svct_tools.jobs.table import table as job

    keys = options.figures(columns, "verdict")
    typer.echo(job(input_names(metrics), style, text_width(), keys), nl=False)

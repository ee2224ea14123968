from enum import StrEnum
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import announce, input_paths
from svct_tools.data.comparison import Given
from svct_tools.jobs.show.job import Choices, show_calibration, show_pixel
from svct_tools.jobs.show.job import show as job
from svct_tools.store.output import Output


class Kind(StrEnum):
    IMAGES = "images"
    SINOGRAMS = "sinograms"
    RECONSTRUCTIONS = "reconstructions"


def show(
    inputs: Annotated[
        list[str] | None, options.inputs("INPUT", "Stores of any kind, or sinogram files.")
    ] = None,
    items: Annotated[
        str | None,
        typer.Option(help="Which images or sinograms, as in 0,3 or 10:20.  [default: a few]"),
    ] = None,
    pixel: Annotated[
        str | None,
        typer.Option(metavar="ROW,COLUMN|auto", help="Draw a pixel's histogram for each input."),
    ] = None,
    calibration: Annotated[
        bool, typer.Option("--calibration", help="Draw the rank histogram, coverage and TARP.")
    ] = False,
    truth: options.Truth = None,
    sinograms: options.Data = None,
    kind: Annotated[
        Kind | None, typer.Option(help="What a .npy or plain Zarr array holds.")
    ] = None,
    angles: options.FileAngles = None,
    array: options.FileArray = None,
    axes: options.FileAxes = None,
    seed: options.Seed = 0,
    output: options.OutputPath = None,
    force: options.Force = False,
) -> None:
    """Draw images, sinograms or reconstructions. It writes .png (the default), .pdf or .svg.

    Each input gets a picture. With -o, --pixel or --calibration, reconstructions share one.

    \b
    Examples:
      svct prior-sample ct | svct project --views 6 | svct reconstruct --samples 8 | svct show
      svct show p6.zarr p12.zarr p30.zarr --pixel auto -o figure1.pdf
      svct show tooth.h5 -o sinogram.png
    """
    if pixel is not None and calibration:
        raise typer.BadParameter("give --pixel or --calibration, not both")
    given = Given(truth, sinograms, angles=angles)
    chosen = options.selection(items, "--items")
    choices = Choices(chosen, given, kind.value if kind else None, array, axes and axes.lower())
    destination = Output(output, force)
    if pixel is not None:
        position = _position(pixel)
        announce(show_pixel(input_paths(inputs), position, choices, destination))
    elif calibration:
        announce(show_calibration(input_paths(inputs), choices, seed, destination))
    else:
        paths = input_paths(inputs)
        for group in [paths] if output else [[path] for path in paths]:
            announce(job(group, choices, destination))


def _position(text: str) -> tuple[int, int] | None:
    if text == "auto":
        return None
    try:
        row, column = map(int, text.split(","))
    except ValueError:
        raise typer.BadParameter("give ROW,COLUMN or auto", param_hint="--pixel") from None
    return row, column

from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import announce, for_each, input_names, input_paths
from svct_tools.cli.reading import reads_scans
from svct_tools.data.comparison import Given
from svct_tools.data.scans import as_scans
from svct_tools.data.units import option_of
from svct_tools.jobs.show.centers import show_centers
from svct_tools.jobs.show.choices import Choices
from svct_tools.jobs.show.job import show as job
from svct_tools.jobs.show.job import (
    show_calibration,
    show_pixel,
    show_sections,
    show_side_by_side,
)
from svct_tools.jobs.show.scores import show_scores
from svct_tools.scan.options import ScanOptions
from svct_tools.store.output import Output

USUAL_AXES, MAX_AXES = 8, 32


class Kind(StrEnum):
    IMAGES = "images"
    SINOGRAMS = "sinograms"
    RECONSTRUCTIONS = "reconstructions"


class Against(StrEnum):
    VIEWS = "views"
    EVALUATIONS = "evaluations"
    SECONDS = "seconds"


@reads_scans
def show(
    context: typer.Context,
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
    sections: Annotated[
        str | None,
        typer.Option(
            metavar="SLICE,ROW,COLUMN|auto",
            help="Draw three sections through this point.  [default: a volume's middle]",
        ),
    ] = None,
    calibration: Annotated[
        bool, typer.Option("--calibration", help="Draw the rank histogram, coverage and TARP.")
    ] = False,
    side_by_side: Annotated[
        bool, typer.Option("--side-by-side", help="Draw a column for each input's first sample.")
    ] = False,
    plot: Annotated[
        Against | None, typer.Option(help="Plot the output of `svct metrics --json` against this.")
    ] = None,
    columns: options.Columns = None,
    hu: options.Hounsfield = False,
    truth: options.Truth = None,
    sinograms: options.Data = None,
    kind: Annotated[
        Kind | None, typer.Option(help="What a .npy or plain Zarr array holds.")
    ] = None,
    centers: Annotated[
        str | None,
        typer.Option(
            metavar="FIRST:LAST[:STEP]", help="Draw a slice of a scan for each of these axes."
        ),
    ] = None,
    seed: options.Seed = 0,
    output: options.OutputPath = None,
    force: options.Force = False,
    *,
    scan: ScanOptions,
) -> None:
    """Draw images, sinograms or reconstructions. It writes .png (the default), .pdf or .svg.

    Each input gets a picture. With -o or an option that compares them, reconstructions share one.
    A series gets a few of its --frames side by side or, with -o NAME.gif, an animation.

    \b
    Examples:
      svct prior-sample ct | svct project --views 6 | svct reconstruct --samples 8 | svct show
      svct show p6.zarr p12.zarr p30.zarr --pixel auto -o figure1.pdf
      svct show chest.zarr --sections 20,64,40 --hu
      svct show jet.zarr --frames 0:50 -o jet.gif
      svct metrics *.zarr --json | svct show --plot views
      svct show tooth.h5 -o sinogram.png
      svct show tooth.h5 --centers 292:299
    """
    valued = (pixel, sections, plot, centers)
    if sum([calibration, side_by_side, *(value is not None for value in valued)]) > 1:
        raise typer.BadParameter(
            "give only one of --pixel, --sections, --calibration, --side-by-side, --plot and "
            "--centers"
        )
    wanted = options.wanted_units(hu, scan.units)
    if wanted and (calibration or plot or centers):
        raise typer.BadParameter("it goes with pictures of images", param_hint=option_of(wanted))
    if scan.frames is not None and (calibration or plot):
        raise typer.BadParameter("it goes with pictures of a series", param_hint="--frames")
    if columns is not None and plot is None:
        raise typer.BadParameter("it goes with --plot", param_hint="--columns")
    given = Given(truth, sinograms, angles=context.params["angles"])
    chosen = options.selection(items, "--items")
    reading = replace(scan, units=None, frames=None)
    choices = Choices(chosen, given, kind.value if kind else None, reading, wanted, scan.frames)
    destination = Output(output, force)
    if pixel is not None:
        position = _position(pixel, "ROW,COLUMN", "--pixel")
        announce(show_pixel(input_paths(inputs), position, choices, destination))
    elif sections is not None:
        point = _position(sections, "SLICE,ROW,COLUMN", "--sections")
        for_each(
            inputs, output, lambda name: show_sections(Path(name), point, choices, destination)
        )
    elif centers is not None:
        axes = _axes(centers)
        names, choices = _with_cameras(input_names(inputs), choices)
        for_each(names, output, lambda name: show_centers(Path(name), axes, choices, destination))
    elif plot:
        announce(
            show_scores(input_names(inputs), plot.value, options.figures(columns), destination)
        )
    elif side_by_side:
        announce(show_side_by_side(input_paths(inputs), choices, destination))
    elif calibration:
        announce(show_calibration(input_paths(inputs), choices, seed, destination))
    else:
        names, choices = _with_cameras(input_names(inputs), choices)
        paths = input_paths(names)
        for group in [paths] if output else [[path] for path in paths]:
            announce(job(group, choices, destination))


def _with_cameras(names: list[str], choices: Choices) -> tuple[list[str], Choices]:
    names, scan = as_scans(names, choices.scan)
    return names, replace(choices, scan=scan)


def _position(text: str, form: str, option: str) -> Any:
    """A tuple with a number for each name in `form`, or None for auto."""
    if text == "auto":
        return None
    with suppress(ValueError):
        if text.count(",") == form.count(","):
            return tuple(map(int, text.split(",")))
    raise typer.BadParameter(f"give {form} or auto", param_hint=option)


def _axes(text: str) -> list[float]:
    try:
        first, last, *rest = map(float, text.split(":"))
        (step,) = rest or [(last - first) / (USUAL_AXES - 1)]
        count = int((last - first) / step + 1 + 1e-6)
    except (ValueError, ArithmeticError):
        count = 0
    if not 1 <= count <= MAX_AXES:
        raise typer.BadParameter(
            f"give a range of up to {MAX_AXES} axes, as in 290:300:2", param_hint="--centers"
        )
    return [round(first + step * number, 2) for number in range(count)]

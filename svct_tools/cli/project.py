from pathlib import Path
from typing import Annotated

import typer

from svct_tools.cli import options
from svct_tools.cli.pipes import for_each
from svct_tools.data.sinograms import read_angles
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.project.job import MAX_SIZE
from svct_tools.jobs.project.job import project as job
from svct_tools.jobs.project.rig import Rig
from svct_tools.physics.responses import Response
from svct_tools.store.output import Output


def project(
    images: Annotated[
        list[str] | None, options.inputs("IMAGES", "Stores of square images, or arrays (N, H, W).")
    ] = None,
    views: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="Views, even over half a turn, or a fan's full turn."),
    ] = None,
    angles: Annotated[
        str | None,
        typer.Option(help=f"In place of --views: {options.ANGLES}."),
    ] = None,
    sigma_y: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="The noise's standard deviation; 0 for none.  "
            "[default: the paper's, 1% of the mean range of the sinograms at 180 views]",
        ),
    ] = None,
    photons: Annotated[
        float | None,
        typer.Option(
            help="In place of --sigma-y: Poisson noise, with this many photons a ray in air."
        ),
    ] = None,
    attenuation: Annotated[
        float | None,
        typer.Option(
            help="With --photons: that of a pixel of value 1.  "
            "[default: the longest ray lets 5% through]"
        ),
    ] = None,
    detectors: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=2 * MAX_SIZE,
            help="Detector pixels, each as wide as an image pixel at the axis.  "
            "[default: the image's width]",
        ),
    ] = None,
    source_to_axis: options.SourceToAxis = None,
    curved: Annotated[
        bool, typer.Option("--curved", help="The fan's detector is an arc about the source.")
    ] = False,
    cameras: Annotated[Path | None, typer.Option(help=options.CAMERAS, metavar="FILE")] = None,
    vectors: Annotated[
        Path | None,
        typer.Option(help=f"{options.VECTORS} The images are then one volume.", metavar="FILE"),
    ] = None,
    values: Annotated[
        Response,
        typer.Option(help="Line integrals, or their derivative along the detector (schlieren)."),
    ] = "integrals",
    backend: options.Backend = options.BackendName.TORCH,
    seed: options.Seed = 0,
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    output: options.StorePath = None,
    force: options.Force = False,
) -> None:
    """Simulate noisy sinograms. Give --views, --angles, --cameras or --vectors.

    \b
    Examples:
      svct prior-sample ct -n 16 | svct project --views 6
      svct project images.npy --angles 0,20,65,110deg --sigma-y 0.3
      svct project images.npy --views 18 --source-to-axis 200 --detectors 140
    """
    if (views and angles) or not (views or angles or cameras or vectors):
        raise typer.BadParameter("Give either --views or --angles.")
    tables = {}
    if cameras or vectors:
        from svct_tools.formats.scans.camera_table import read_cameras, read_vectors

        tables["cameras"] = read_cameras(cameras) if cameras else None
        tables["vectors"] = read_vectors(vectors) if vectors else None
    rig = Rig(
        read_angles(angles) if angles else views,
        detectors,
        values,
        sigma_y,
        photons,
        attenuation,
        source_to_axis,
        curved,
        **tables,
    )
    hardware, destination = Hardware(device, batch_size), Output(output, force)
    for_each(
        images,
        output,
        lambda name: job(Path(name), rig, backend, seed, hardware, destination),
    )

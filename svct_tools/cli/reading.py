"""The options for reading a scan, which `prepare`, `reconstruct`, `info` and `show` share."""

import inspect
import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from svct_tools.cli import options
from svct_tools.scan.options import ScanOptions, Sense, Values

CHOICE, GEOMETRY, CORRECTIONS = (
    f"For a file: {what}" for what in ("what to read", "its geometry", "its values")
)


def _in(group: str, text: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel=group, show_default=False, **more)


def scan_options(
    slices: Annotated[str | None, _in(CHOICE, "Which rows, as in 0,3 or 10:20.")] = None,
    views: Annotated[str | None, _in(CHOICE, "Which views, as in 0,5,9 or ::10.")] = None,
    frames: Annotated[str | None, _in(CHOICE, "Which frames of a series, as in 0:100:2.")] = None,
    frame_rate: Annotated[float | None, _in(CHOICE, "A series' frames a second.")] = None,
    detector: Annotated[
        str | None, _in(CHOICE, "Crop the detector to these pixels, as in 20:500 or 20:-20.")
    ] = None,
    bin: Annotated[
        int, _in(CHOICE, "Average this many pixels, and rows if they are adjacent.", min=1)
    ] = 1,
    array: Annotated[str | None, _in(CHOICE, "The name of the array.")] = None,
    axes: Annotated[
        str | None,
        _in(
            CHOICE,
            "Its axes in order, from t(ime), v(iews), s(lices) and d(etector pixels). With t and "
            "no v, as in tsd, each path is one camera of a rig.",
        ),
    ] = None,
    like: Annotated[
        Path | None,
        _in(CHOICE, "A prepared scan of the same set-up, whose findings apply.", metavar="STORE"),
    ] = None,
    angles: Annotated[str | None, _in(GEOMETRY, f"The angles: {options.ANGLES}.")] = None,
    angle_unit: Annotated[
        Literal["degrees", "radians"] | None, _in(GEOMETRY, "The unit of the angles.")
    ] = None,
    center: Annotated[float | None, _in(GEOMETRY, "The axis, in detector pixels from 0.")] = None,
    pixel_size: Annotated[
        float | None,
        _in(
            GEOMETRY, "A detector pixel's width in mm. Values from line integrals are then per mm."
        ),
    ] = None,
    source_to_axis: Annotated[
        float | None,
        _in(GEOMETRY, "For a fan: in pixel widths, or mm with --pixel-size. inf is parallel."),
    ] = None,
    source_to_detector: Annotated[
        float | None, _in(GEOMETRY, "The same.  [default: the detector is at the axis]")
    ] = None,
    curved: Annotated[
        bool | None, _in(GEOMETRY, "The detector is an arc about the source, at equal angles.")
    ] = None,
    cone: Annotated[
        bool | None,
        _in(GEOMETRY, "Take the rows as one cone beam, or as fans.  [default: where it matters]"),
    ] = None,
    center_row: Annotated[
        float | None,
        _in(GEOMETRY, "The row level with the source.  [default: the file's, or the middle]"),
    ] = None,
    sense: Annotated[
        Sense | None, _in(GEOMETRY, "The direction of rotation. reverse negates the angles.")
    ] = None,
    lean: Annotated[
        float | None,
        _in(GEOMETRY, "The axis tilt, in degrees towards higher columns as the rows go on."),
    ] = None,
    align: Annotated[bool | None, _in(GEOMETRY, "Fit each view's drift.")] = None,
    cameras: Annotated[
        str | None,
        _in(GEOMETRY, f"{options.CAMERAS} auto fits all but the angles.", metavar="FILE|auto"),
    ] = None,
    vectors: Annotated[Path | None, _in(GEOMETRY, options.VECTORS, metavar="FILE")] = None,
    values: Annotated[Values | None, _in(CORRECTIONS, "What its numbers are.")] = None,
    flats: Annotated[
        list[Path] | None,
        _in(CORRECTIONS, "A file or folder of open-beam frames. Repeat it for each camera."),
    ] = None,
    darks: Annotated[
        list[Path] | None, _in(CORRECTIONS, "And of frames with the beam off.")
    ] = None,
    air: Annotated[
        float | None, _in(CORRECTIONS, "The line integral that air reads, to be subtracted.")
    ] = None,
    hardening: Annotated[
        str | None,
        _in(
            CORRECTIONS,
            "Take a line integral y as y + Ay² + By³. auto fits that to an object of one material.",
            metavar="A,B|auto",
        ),
    ] = None,
    dead: Annotated[str | None, _in(CORRECTIONS, "The dead pixels, as in 3,17 or none.")] = None,
    keep_stripes: Annotated[
        bool,
        _in(CORRECTIONS, "Remove no stripes, and estimate no offset in air.", "--keep-stripes"),
    ] = False,
    scale: Annotated[
        float | None, _in(CORRECTIONS, "The value per pixel that the prior sees as 1.")
    ] = None,
    units: options.PhysicalUnits = None,
) -> ScanOptions:
    given = dict(locals())
    if views is not None and views.strip().isdecimal():
        raise typer.BadParameter(
            "a lone number could be a count or one view. Give ::10 for every tenth view, "
            f"or {int(views)}:{int(views) + 1} for that view alone",
            param_hint="--views",
        )
    if angles is not None:
        from svct_tools.formats.scans.angles import parse_angles

        given["angles"], unit = parse_angles(angles)
        given["angle_unit"] = angle_unit or unit
    if cameras is not None or vectors is not None:
        from svct_tools.formats.scans.camera_table import read_cameras, read_vectors

        fitted = cameras is not None and cameras.lower() == "auto"
        given["cameras"] = "auto" if fitted else cameras and read_cameras(Path(cameras))
        given["vectors"] = vectors and read_vectors(vectors)
    if dead is not None:
        given["dead"] = [] if dead == "none" else options.indices(dead, "--dead")
    parsed: dict[str, Any] = {
        "axes": axes and axes.lower(),
        "slices": options.selection(slices, "--slices"),
        "frames": options.selection(frames, "--frames"),
        "flats": flats or None,
        "darks": darks or None,
        "views": options.selection(views, "--views"),
        "detector": None if detector is None else _crop(detector),
        "hardening": None if hardening is None else _hardening(hardening),
        "units": options.conversion(units),
        "keep_stripes": keep_stripes or None,
        "bin": bin if bin > 1 else None,
    }
    return ScanOptions(**given | parsed)


def _crop(text: str) -> tuple[int, int | None]:
    span = options.selection(text, "--detector")
    if not isinstance(span, slice) or span.step or (span.start or 0) < 0:
        raise typer.BadParameter("give a range from 0 up, as in 20:500", param_hint="--detector")
    return span.start or 0, span.stop


def _hardening(text: str) -> tuple[float, ...] | Literal["auto"]:
    if text.strip().lower() == "auto":
        return "auto"
    try:
        coefficients = tuple(map(float, text.split(",")))
    except ValueError:
        coefficients = (math.nan,)
    if not all(map(math.isfinite, coefficients)):
        raise typer.BadParameter("give auto, or numbers as in 0.05,0.01", param_hint="--hardening")
    return coefficients


def reads_scans(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all these options, in place of its keyword `scan`."""
    shared = inspect.signature(scan_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "scan"]

    @wraps(command)
    def run(**given: Any) -> None:
        scan = scan_options(**{name: given.pop(name) for name in shared})
        command(**given, scan=scan)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | scan_options.__annotations__
    return run

"""Options that several commands share."""

import math
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from svct_tools.cli.groups import RUNNING, SAMPLING
from svct_tools.formats.export.files import is_export_path
from svct_tools.report.records import HEADINGS
from svct_tools.store.metadata import Conversion
from svct_tools.store.shard import Shard

MAX_LABEL = 60


class SamplerName(StrEnum):
    ANCESTRAL = "ancestral"
    SECOND_ORDER = "second-order"
    WARM_START = "warm-start"


class BackendName(StrEnum):
    TORCH = "torch"
    TORCH_RADON = "torch-radon"


def _shard(text: str) -> Shard:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise typer.BadParameter("give I/N, with I from 0 to N - 1, such as 0/4")
    return Shard(int(index), int(count))


def _store_path(path: Path | None) -> Path | None:
    if path and is_export_path(path):
        raise typer.BadParameter("this makes a Zarr store, which `svct export` can convert")
    return path


def indices(text: str, option: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise typer.BadParameter("give whole numbers, such as 0,3,7", param_hint=option) from None


def selection(text: str | None, option: str) -> slice | list[int] | None:
    if text is None:
        return None
    if ":" not in text:
        return indices(text, option)
    try:
        chosen = slice(*(int(part) if part.strip() else None for part in text.split(":")))
        chosen.indices(1)
    except (ValueError, TypeError):
        raise typer.BadParameter("give START:STOP:STEP, as in Python", param_hint=option) from None
    return chosen


def conversion(text: str | None) -> Conversion | None:
    """The value of `--units`."""
    if text is None:
        return None
    try:
        first, second, label = text.split(",", 2)
        factor, offset, label = float(first), float(second), label.strip()
    except ValueError:
        factor, offset, label = math.nan, 0.0, ""
    # A label that starts with a number and a comma is the rest of a number with a decimal comma.
    if not (factor and math.isfinite(factor + offset)) or re.match(r"[-+\d.eE]+,", label):
        problem = "give a factor other than 0, an offset and a label, as in -0.37,1.2,kg/m3"
    elif len(label) > MAX_LABEL or not label.isprintable():
        problem = f"give a label of one line, and up to {MAX_LABEL} characters"
    else:
        return factor, offset, label
    raise typer.BadParameter(problem, param_hint="--units")


def wanted_units(hu: bool, units: Conversion | None) -> Conversion | Literal["hu"] | None:
    if hu and units:
        raise typer.BadParameter("give only one of --hu and --units")
    return "hu" if hu else units


def assignments(pairs: list[str] | None, **flags: float | None) -> dict[str, str | float]:
    """The options of a method, from `--set` and from the flags that some of them have."""
    options: dict[str, str | float] = {k: v for k, v in flags.items() if v is not None}
    for pair in pairs or []:
        key, _, value = (part.strip() for part in pair.partition("="))
        if not (key and value):
            raise typer.BadParameter("give KEY=VALUE, as in rule=bounded", param_hint="--set")
        if options.setdefault(key, value) != value:
            raise typer.BadParameter(f"{key} is given twice", param_hint="--set")
    return options


def figures(text: str | None, *more: str) -> list[str] | None:
    """The value of `--columns`."""
    if text is None:
        return None
    known, keys = [*HEADINGS, *more], text.lower().replace(",", " ").split()
    if not keys or not set(keys) <= set(known):
        raise typer.BadParameter(f"give some of {','.join(known)}", param_hint="--columns")
    return list(dict.fromkeys(keys))


def inputs(metavar: str, what: str) -> typer.models.ArgumentInfo:
    help_text = f"{what} With none, or -, paths are read from standard input."
    return typer.Argument(metavar=metavar, help=help_text, show_default=False)


ANGLES = "a file of angles, START:STOP:COUNT or A,B,C, as in 0:180:6deg"

OutputPath = Annotated[
    Path | None,
    typer.Option("-o", "--output", help="Where to write.  [default: under $SVCT_WORK]"),
]
StorePath = Annotated[
    Path | None,
    typer.Option(
        "-o",
        "--output",
        callback=_store_path,
        help="The Zarr store to write.  [default: under $SVCT_WORK]",
    ),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace an -o that svct made from other inputs or options.")
]
Seed = Annotated[int, typer.Option(help="The seed of the random numbers.")]
Count = Annotated[int, typer.Option("-n", min=1, max=10_000_000, help="How many images.")]
Device = Annotated[
    str | None,
    typer.Option(
        help="cpu, cuda, cuda:1 and so on.  [default: $SVCT_DEVICE, or a GPU if there is one]",
        rich_help_panel=RUNNING,
    ),
]
BatchSize = Annotated[
    int | None,
    typer.Option(
        min=1, help="Images at a time.  [default: what fits in memory]", rich_help_panel=RUNNING
    ),
]
Backend = Annotated[
    BackendName,
    typer.Option(help="The projector; torch-radon needs CUDA.", rich_help_panel=RUNNING),
]
ShardOption = Annotated[
    Shard | None,
    typer.Option(
        parser=_shard,
        metavar="I/N",
        help="Do only part I of N, with I from 0. The part that ends last prints the path.",
        rich_help_panel=RUNNING,
    ),
]
PriorName = Annotated[
    str | None,
    typer.Option(
        help="A prior's file, or a shipped prior such as ct or generic.  "
        "[default: the one that drew the images, or else generic]"
    ),
]
Sampler = Annotated[
    SamplerName | None,
    typer.Option(
        help="How the diffusion is solved; ancestral is the paper's way.  "
        "[default: the method's own]",
        rich_help_panel=SAMPLING,
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="An option of the method. `svct methods` lists them.",
        rich_help_panel=SAMPLING,
    ),
]
Steps = Annotated[
    int | None,
    typer.Option(
        min=2,
        max=100_000,
        help="Steps of the sampler.  [default: the method's or the sampler's]",
        rich_help_panel=SAMPLING,
    ),
]
SigmaY = Annotated[
    float | None,
    typer.Option(
        min=0, help="The noise's standard deviation.  [default: the store's, or estimated]"
    ),
]
Truth = Annotated[
    Path | None, typer.Option(help="The true images.  [default: those the store came from]")
]
Hounsfield = Annotated[
    bool, typer.Option("--hu", help="Use Hounsfield units, for what came from imported CT.")
]
PhysicalUnits = Annotated[
    str | None,
    typer.Option(
        metavar="FACTOR,OFFSET,LABEL",
        help="Physical units, in which a reconstructed value v is FACTOR v + OFFSET. With "
        "--pixel-size, v is per mm, unless from deflections.  [default: the store's]",
    ),
]
Data = Annotated[Path | None, typer.Option(help="The data.  [default: those the store came from]")]
DataNoise = Annotated[
    float | None, typer.Option(min=0, help="The data's noise.  [default: the store's]")
]
DataAngles = Annotated[
    str | None, typer.Option(help="The data's angles.  [default: the store's, or even]")
]
Columns = Annotated[
    str | None,
    typer.Option(help="The figures to show, by their JSON names, as in psnr,nmc,seconds."),
]
CAMERAS = "A CSV with a row for each view, and any of angle_deg, center, magnification and gain."
VECTORS = "A row of 12 numbers for each view, in mm, as in ASTRA's cone_vec."
SourceToAxis = Annotated[
    float | None, typer.Option(help="For a fan beam: the distance to the source, in image pixels.")
]

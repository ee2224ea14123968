"""The types of what a zarr.json holds, checked before use, since people edit these files."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict, TypeVar

import msgspec
from msgspec import Meta

from svct_tools.errors import Refusal
from svct_tools.physics.responses import Response

T = TypeVar("T")

RESTORE = "Restore that file, or delete the store and make it again."

_MAX = sys.float_info.max
Count = Annotated[int, Meta(gt=0)]
Finite = Annotated[float, Meta(ge=-_MAX, le=_MAX)]
Positive = Annotated[float, Meta(gt=0, le=_MAX)]
Numbers = Annotated[list[Finite], Meta(min_length=1)]
# The factor, offset and label of physical units.
Conversion = tuple[Finite, Finite, str]


class _Finding(TypedDict):
    line: str


class _Volume(TypedDict):
    stretch: Positive


class _NoiseFile(TypedDict):
    name: str
    id: str
    typical: Positive


class Described(TypedDict, total=False):
    """Attributes that a user may also give to a store, an export or a plain Zarr array.

    A new attribute need not be listed here: the code that reads it checks it with `parsed`.
    """

    angles: Numbers | None
    center: Finite | None
    source: Positive | None
    curved: bool | None
    vectors: list[Annotated[list[Finite], Meta(min_length=12, max_length=12)]] | None
    gains: list[Positive] | None
    size: Count | None
    field: Count | None
    bin: Count | None
    values: Response | None
    sign: Literal[1, -1] | None
    scale: Finite | None
    sigma_y: Annotated[float, Meta(ge=0, le=_MAX)] | None
    smooth_share: Annotated[float, Meta(ge=0, le=1)] | None
    photons: Positive | None
    attenuation: Positive | None
    dead: list[int] | None
    noise_file: _NoiseFile | None
    pixel_size: Finite | None
    spacing: Positive | None
    positions: Numbers | None
    volume: _Volume | None
    groups: Numbers | None
    window: tuple[Finite, Finite] | None
    credits: list[str] | None
    findings: dict[str, _Finding] | None


class _Recipe(TypedDict):
    command: str
    options: dict[str, Any]
    inputs: dict[str, str]


class _Link(msgspec.Struct):
    id: str
    name: str = ""
    relative: str = ""
    absolute: str = ""

    def __post_init__(self) -> None:
        if not (self.name or self.relative):
            raise ValueError("Expected a name or a relative path")


class _Attributes(Described):
    kind: str
    id: Annotated[str, Meta(pattern=r"^\w+$")]
    recipe: _Recipe
    history: Annotated[list[str], Meta(min_length=1)]
    links: dict[str, _Link]
    frame_rate: NotRequired[Positive]


class _Series(TypedDict):
    frames: list[Annotated[int, Meta(ge=0)]]


class _Grid(TypedDict):
    configuration: dict[Literal["chunk_shape"], Annotated[list[Count], Meta(min_length=1)]]


class Metadata(msgspec.Struct):
    """The zarr.json of a store."""

    shape: Annotated[list[Count], Meta(min_length=2)]
    data_type: Literal["float32"]
    chunk_grid: _Grid
    codecs: list[dict[str, Any]]
    attributes: _Attributes
    dimension_names: list[str | None] | None = None

    @property
    def is_series(self) -> bool:
        return (self.dimension_names or [])[:1] == ["t"]

    def __post_init__(self) -> None:
        if [codec.get("name") for codec in self.codecs] != ["bytes", "crc32c"]:
            raise ValueError("Expected the `codecs` bytes and crc32c")
        slices = self.shape[self.is_series]
        if (positions := self.attributes.get("positions")) and len(positions) != slices:
            raise ValueError(f"Expected {slices} `positions`")


def parsed(values: Mapping[str, Any], kind: type[T], path: Path) -> T:
    """What the store at `path` states, as a dataclass or TypedDict. Other keys are ignored."""
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise Refusal(path, f"has a damaged zarr.json. {error}.\n{RESTORE}") from None


def frame_numbers(attributes: Mapping[str, Any], count: int, path: Path) -> list[int]:
    """The numbers of the `count` frames of the series at `path`."""
    frames = parsed(attributes, _Series, path)["frames"]
    if len(frames) != count:
        raise Refusal(path, f"has a damaged zarr.json. Expected {count} `frames`.\n{RESTORE}")
    return frames


def bad_value(attributes: Mapping[str, Any]) -> str | None:
    """The first attribute whose value does not fit its type in `Described`."""
    for key, value in attributes.items():
        try:
            msgspec.convert({key: value}, Described)
        except msgspec.ValidationError:
            return key
    return None

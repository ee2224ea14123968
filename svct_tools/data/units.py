"""The units that a user thinks in: millimetres, Hounsfield units, or those of `--units`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypedDict

from svct_tools.data.arrays import Array, BareArray, follow
from svct_tools.errors import SvctError
from svct_tools.formats.export.axis import Axis
from svct_tools.store.metadata import Conversion, parsed

if TYPE_CHECKING:
    import numpy as np

# What `--units` or `--hu` asks for. None leaves the units that are kept with the array.
Wanted = Conversion | Literal["hu"] | None

# The window that `svct import` gives to CT alone. It marks CT in images that do not say so.
CT_WINDOW = [-1024, 1024]
PER_MM = "1/mm"


class _Kept(TypedDict):
    units: Conversion


class Units(NamedTuple):
    """A stored value v stands for `factor` v + `offset`, in the unit `name`.

    `pixel_size` is in mm.
    """

    factor: float = 1.0
    offset: float = 0.0
    name: str = ""
    pixel_size: float | None = None
    bin: int = 1
    rms: bool = False
    """Whether the values are standard deviations over time."""

    @classmethod
    def of(cls, array: Array, wanted: Wanted = None, truth: Array | None = None) -> Self:
        stated = array.attributes
        if wanted and array.kind not in ("images", "reconstructions"):
            raise SvctError(
                f"{array.path} holds {array.kind}, which are not images. "
                f"Leave out {option_of(wanted)}."
            )
        converted = isinstance(array, BareArray) and "unit" in stated
        if wanted and converted:
            raise SvctError(
                f"{array.path} was exported in units of its own. Leave out {option_of(wanted)}, "
                "or give the store behind it."
            )
        # Sinograms only carry their `units` on to the reconstructions.
        kept = kept_conversion(array) if array.kind == "reconstructions" else None
        plain = 1.0, 0.0, str(stated["unit"]) if converted else PER_MM if _is_per_mm(stated) else ""
        conversion = _hounsfield(array, truth) if wanted == "hu" else wanted
        factor, offset, name = conversion or kept or plain
        if rms := stated.get("spread") is True:
            factor, offset = abs(factor), 0.0
        pixel_size = stated.get("pixel_size") or stated.get("spacing")
        return cls(factor, offset, name, pixel_size, stated.get("bin") or 1, rms)

    @property
    def width(self) -> float:
        """A pixel's width, in mm or else in the scan's own pixels."""
        return self.pixel_size or self.bin

    def values(self, stored: "np.ndarray") -> "np.ndarray":
        """Double precision keeps a small spread about a large offset, as of a refractive index."""
        if (self.factor, self.offset) == (1, 0):
            return stored
        return stored.astype(float) * self.factor + self.offset

    def label(self, name: str = "value") -> str:
        name = "RMS over time" if self.rms and name == "value" else name
        return f"{name} ({self.name})" if self.name else name

    def of_size(self, dimensions: int) -> str:
        return f"{'mm' if self.pixel_size else 'pixel'}^{dimensions}"

    def of_sum(self, dimensions: int) -> str:
        """The unit of a value times an area or a volume."""
        if self.name == PER_MM and self.pixel_size:
            return self.of_size(dimensions - 1).removesuffix("^1")
        return f"{self.name} {self.of_size(dimensions)}".strip()


def option_of(wanted: Wanted) -> str:
    return "--hu" if wanted == "hu" else "--units"


def as_recipe(wanted: Wanted) -> dict[str, Any]:
    return {"hu": True} if wanted == "hu" else {"units": wanted and list(wanted)}


def kept_conversion(array: Array) -> Conversion | None:
    """The attribute `units`, unless that is a user's own note, such as "1/cm"."""
    ours = isinstance(array.attributes.get("units"), list)
    return parsed(array.attributes, _Kept, array.path)["units"] if ours else None


def describe_conversion(array: Array) -> str | None:
    """A line that says what the factor multiplies, since `--pixel-size` changes that."""
    if not (kept := kept_conversion(array)):
        return None
    (factor, offset, name), attributes = kept, array.attributes
    per = " per mm" if _is_per_mm(attributes) else " per pixel of the file"
    value = "the value" + ("" if "values" in attributes else per)
    shift = f" {'−' if offset < 0 else '+'} {abs(offset):.9g}" if offset else ""
    return f"Units: {factor:.9g} × {value}{shift}" + (f", in {name}" if name else "")


def _is_per_mm(attributes: Mapping[str, Any]) -> bool:
    return bool(attributes.get("pixel_size")) and "values" not in attributes


def slice_positions(array: Array) -> list[float]:
    """Each slice's place along the axis, in pixels."""
    count = len(array.frame(0))
    positions = array.attributes.get("positions") or list(range(count))
    if len(positions) != count:
        raise SvctError(
            f"{array.path} has {count} slices, but {len(positions)} positions. "
            "Delete the store and make it again."
        )
    return positions


def slice_step(array: Array) -> float | None:
    """The distance between slices in pixels, if they are evenly spaced."""
    return abs(Axis(slice_positions(array)).step or 0) or None


def time_axis(array: Array) -> Axis:
    """The times of a series' frames in seconds or, without a frame rate, their numbers."""
    rate = array.attributes.get("frame_rate")
    return Axis([number / rate for number in array.frames], "s") if rate else Axis(array.frames)


def _hounsfield(array: Array, truth: Array | None) -> Conversion:
    sources = [array, truth]
    with suppress(SvctError):
        sources.append(follow(array, "images", ""))
    stated = (source.attributes for source in sources if source)
    imported = next((attributes for attributes in stated if attributes.get("window")), {})
    window = imported.get("window")
    if not (window and imported.get("hounsfield", window == CT_WINDOW)):
        raise SvctError(
            f"{array.path} does not lead back to CT images that `svct import` read, so its "
            "Hounsfield units are unknown.\nLeave out --hu, or put those images back if they "
            "moved. For a measured scan, give --units."
        )
    return window[1] - window[0], window[0], "HU"

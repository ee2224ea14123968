"""Single numbers in a file, with their units of length."""

import math
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from svct_tools.formats.containers.arrays import words_of
from svct_tools.formats.containers.contents import Contents, join
from svct_tools.formats.containers.limits import MAX_SLICES
from svct_tools.formats.containers.units import millimetres_in
from svct_tools.formats.scans.names import beside, leaf_of, plain

_STEADY = 1e-3
"""A length that is recorded for each frame is one length if it varies by less than this part."""
_names_length_unit = re.compile(r"(distance|length)s?units?").fullmatch
_names_settings = re.compile(r"geo|geom|geometry|params?|parameters|meta|metadata").fullmatch


@dataclass(frozen=True)
class Numbers:
    contents: Contents
    nearby: list[str]

    def value(self, name: str) -> float | None:
        """The magnitude of one number, or of a list that repeats it. Zero states nothing."""
        array = self.contents.arrays.get(name)
        if array is None or array.dtype.kind not in "iuf":
            return None
        if not 0 < math.prod(array.shape) == max(array.shape, default=1) <= MAX_SLICES:
            return None
        values = np.abs(array[...].ravel())
        steady = np.isfinite(values).all() and np.ptp(values) <= _STEADY * values[0]
        # Through text, so that a float32's 0.4 does not become 0.4000000059.
        return (float(str(values[0])) or None) if steady else None

    def unit(self, name: str) -> str:
        texts = self.contents.texts
        stated = [texts.get(join(name, key), "") for key in ("units", "unit")]
        stated.append(_split_unit(name)[1])
        stated += [text for key, text in texts.items() if _names_length_unit(plain(key))]
        return next(filter(None, stated), "")

    def at(self, *names: str) -> float | None:
        """The first of these that has a value and a unit, in mm."""
        for name in names:
            if (value := self.value(name)) and (size := millimetres_in(self.unit(name))):
                return value * size
        return None

    def named(self, pattern: str, pixel: float | None = None) -> float | None:
        """The nearest length with such a name, in mm unless it has another unit."""
        for name in self.nearby:
            if re.fullmatch(pattern, _split_unit(name)[0]) and (value := self.value(name)):
                unit = self.unit(name) or "mm"
                if size := pixel if _is_pixels(unit) else millimetres_in(unit):
                    return value * size
        return None

    def ratio(self, pattern: str) -> float | None:
        names = (name for name in self.nearby if re.fullmatch(pattern, plain(name)))
        return next(filter(None, map(self.value, names)), None)

    def has_unit(self, pattern: str) -> bool:
        names = [name for name in self.nearby if re.fullmatch(pattern, _split_unit(name)[0])]
        return any(millimetres_in(self.unit(name)) for name in names)


def numbers_near(contents: Contents, name: str) -> Numbers:
    """The arrays beside `name`, and then those in a sister group such as `geometry`."""
    ancestors = PurePosixPath(name).parents
    groups = {other: PurePosixPath(other).parent for other in contents.arrays}
    sisters = [
        other
        for other, group in groups.items()
        if group.parent in ancestors and _names_settings(plain(group.name))
    ]
    # An instrument's lengths are not in mm by default, so they count only with their units.
    near = [other for other in beside(contents, name, bool) if "instrument" not in other.split("/")]
    return Numbers(contents, near + sisters)


def _split_unit(name: str) -> tuple[str, str]:
    """`pixel_size_um` -> pixelsize, um."""
    words = words_of(re.sub("[µμ]", "u", leaf_of(name)))
    if len(words) > 1 and (millimetres_in(words[-1]) or words[-1] in ("px", "pixels")):
        return "".join(words[:-1]).removesuffix("in"), words[-1]
    return "".join(words), ""


def _is_pixels(unit: str) -> bool:
    return unit.lower() in ("px", "pixel", "pixels")

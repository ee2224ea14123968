"""Single numbers near an array, with their units of length."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from svct_tools.formats.containers.arrays import suffix_of, words_of
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.units import millimetres_in
from svct_tools.formats.scans.names import (
    beside,
    is_number_list,
    leaf_of,
    nearest_first,
    plain,
    unit_attribute,
)

_STEADY = 1e-3
"""A length that is recorded for each frame is one length if it varies by less than this part."""
_PIXELS = ("px", "pixel", "pixels")
_names_length_unit = re.compile(r"(distance|length)s?units?").fullmatch
_names_settings = re.compile(r"geo|geom|geometry|params?|parameters|meta|metadata").fullmatch
_in_standard = re.compile(r"(.*?)/?(?:measurement/)?\b((?:instrument|sample)/.*)").fullmatch


class Numbers:
    """Finds the nearest number whose key matches a pattern.

    In NeXus and Data Exchange the key is a path, such as `instrument/source/distance`. Beside the
    array, or in a group like `geometry`, it is the plain name: `pixel_size_um` has `pixelsize`.
    """

    def __init__(self, contents: Contents, name: str) -> None:
        self._contents = contents
        self._keys: list[tuple[str, str, slice]] = []
        ancestors, near = PurePosixPath(name).parents, set(beside(contents, name))
        for other in nearest_first(contents, name):
            group = PurePosixPath(other).parent
            if (standard := _in_standard(other)) and PurePosixPath(standard[1]) in ancestors:
                self._keys.append((standard[2], other, slice(None)))
            is_setting = group.parent in ancestors and _names_settings(plain(group.name))
            if not (other in near or is_setting) or "instrument" in group.parts:
                continue
            self._keys.append((_split_unit(other)[0], other, slice(None)))
            if plain(other) == "ddetector" and suffix_of(contents.path) == ".mat":  # TIGRE's pair.
                self._keys += [("du", other, slice(1)), ("dv", other, slice(-1, None))]

    def number(self, pattern: str) -> float | None:
        return next((value for _, value in self._matching(pattern)), None)

    def length(self, pattern: str, pixel: float | None = None, unit: str = "mm") -> float | None:
        """In mm. `pixel` is the size of one in pixels, and `unit` is for one that has none."""
        for name, value in self._matching(pattern):
            stated = self._unit(name) or unit
            if size := pixel if stated.lower() in _PIXELS else millimetres_in(stated):
                return value * size
        return None

    def _matching(self, pattern: str) -> Iterator[tuple[str, float]]:
        """Each name with the magnitude of its number. Zero states nothing."""
        for key, name, part in self._keys:
            array = self._contents.arrays[name]
            if not re.fullmatch(pattern, key) or not is_number_list(array):
                continue
            values = np.abs(array[...].ravel()[part] * 1.0)
            if 0 < values[0] < np.inf and np.ptp(values) <= _STEADY * values[0]:
                # Through text, so that a float32's 0.4 does not become 0.4000000059.
                yield name, float(str(values[0]))

    def _unit(self, name: str) -> str:
        texts = self._contents.texts
        stated = [unit_attribute(self._contents, name), _split_unit(name)[1]]
        stated += [text for key, text in texts.items() if _names_length_unit(plain(key))]
        return next(filter(None, stated), "")


def _split_unit(name: str) -> tuple[str, str]:
    """`pixel_size_um` -> pixelsize, um."""
    words = words_of(re.sub("[µμ]", "u", leaf_of(name)))
    if len(words) > 1 and (millimetres_in(words[-1]) or words[-1] in ("px", "pixels")):
        return "".join(words[:-1]).removesuffix("in"), words[-1]
    return "".join(words), ""

"""Looking among a file's arrays by name."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Literal

from svct_tools.formats.containers.arrays import words_of
from svct_tools.formats.containers.contents import Contents

Reference = Literal["flats", "darks"]
REFERENCES: tuple[Reference, ...] = ("flats", "darks")

_FULL_NAMES: dict[Reference, str] = {
    "flats": r"(data)?(flat|white|bright|openbeam)(field|frame|image)?s?",
    "darks": r"(data)?dark(field|frame|image)?s?",
}
_SHORT_NAMES: dict[Reference, str] = {"flats": r"(data)?(ob|refs?)", "darks": r"(data)?dc"}


def full_reference(*words: str) -> Reference | None:
    """The kind of frames that one of these words can only mean."""
    return _matching(_FULL_NAMES, words)


def short_reference(*words: str) -> Reference | None:
    """The kind that one of these words may mean: `ref` is also a reference image."""
    return _matching(_SHORT_NAMES, words)


def any_reference(*words: str) -> Reference | None:
    return full_reference(*words) or short_reference(*words)


def _matching(names: dict[Reference, str], words: tuple[str, ...]) -> Reference | None:
    kinds = (kind for kind in REFERENCES for word in words if re.fullmatch(names[kind], word))
    return next(kinds, None)


def beside(contents: Contents, name: str, matches: Callable[[str], object]) -> list[str]:
    """Other arrays with a matching name in the same group, below it or above it, nearest first."""
    home = PurePosixPath(name).parent
    distances = {}
    for other in contents.arrays:
        group = PurePosixPath(other).parent
        related = group.is_relative_to(home) or home.is_relative_to(group)
        if other != name and related and matches(leaf_of(other)):
            distances[other] = abs(len(group.parts) - len(home.parts))
    return sorted(distances, key=distances.__getitem__)


def leaf_of(name: str) -> str:
    return name.rpartition("/")[2]


def plain(name: str) -> str:
    """The last part of a name, without case, digits or punctuation."""
    return "".join(words_of(leaf_of(name)))

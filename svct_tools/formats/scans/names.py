"""What the names of arrays, files and folders say about them."""

import re
from pathlib import PurePosixPath
from typing import Literal

from svct_tools.formats.containers.arrays import FileArray, words_of
from svct_tools.formats.containers.contents import Contents, join
from svct_tools.formats.containers.limits import MAX_SLICES

Reference = Literal["flats", "darks"]
REFERENCES: tuple[Reference, ...] = ("flats", "darks")

_FULL_NAMES = {
    "flats": r"(data)?(flat|white|bright|openbeam|blank)(field|frame|image|scan)?s?",
    "darks": r"(data)?dark(field|frame|image|current)?s?",
}
# These may mean something else: `ref` is also a reference image.
_SHORT_NAMES = {"flats": r"(data)?(ob|refs?|ff|io)", "darks": r"(data)?(dc|df|di)"}

names_result = re.compile(r"rec|recon\w*|(preview|thumbnail|segmentation)s?").fullmatch


def reference_named(*words: str, short: bool = True) -> Reference | None:
    """Whether one of these words names flats or darks. With `short`, abbreviations count too."""
    for names in (_FULL_NAMES, _SHORT_NAMES) if short else (_FULL_NAMES,):
        for kind in REFERENCES:
            if any(re.fullmatch(names[kind], word) for word in words):
                return kind
    return None


def words_in(name: str) -> list[str]:
    """The words of a file's or a folder's name, with "open beam" as one."""
    return " ".join(words_of(name)).replace("open beam", "openbeam").split()


def beside(contents: Contents, name: str) -> list[str]:
    """The other arrays in the same group, below it or above it, nearest first."""
    home = PurePosixPath(name).parent
    groups = {other: PurePosixPath(other).parent for other in nearest_first(contents, name)}
    return [other for other, at in groups.items() if at.is_relative_to(home) or at in home.parents]


def nearest_first(contents: Contents, name: str) -> list[str]:
    """All the other arrays, by the number of steps from group to group that lead to them."""
    own = set(PurePosixPath(name).parents)
    others = [other for other in contents.arrays if other != name]
    return sorted(others, key=lambda other: len(own ^ set(PurePosixPath(other).parents)))


def is_number_list(array: FileArray) -> bool:
    return array.is_list and array.dtype.kind in "biuf" and 0 < array.size <= MAX_SLICES


def unit_attribute(contents: Contents, name: str) -> str:
    return contents.texts.get(join(name, "units")) or contents.texts.get(join(name, "unit"), "")


def leaf_of(name: str) -> str:
    return name.rpartition("/")[2]


def plain(name: str) -> str:
    """The last part of a name, without case, digits or punctuation."""
    return "".join(words_of(leaf_of(name)))

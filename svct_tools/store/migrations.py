"""The code that exists only to read what earlier releases stored.

Format 2 added the attributes `size` and `values`, and format 3 those of divergent beams and of
truncated or negative objects. Format 4 adds a vector for each view and a curved detector, and
keeps noise levels inside their store. Where an attribute is absent, its default applies.

The one migration of weights needs torch, and is `_upgraded` in priors/files.py.
"""

import re
from pathlib import Path
from typing import Any

from svct_tools.store.fingerprint import digest_of, files_in

_CHUNK_KEY = re.compile(r"(c|\d+)([./]\d+)*")


def upgraded(attributes: dict[str, Any]) -> dict[str, Any]:
    """A store's attributes, as the current format would state them."""
    recipe, options = attributes["recipe"], attributes["recipe"]["options"]
    weighted = options.get("method") in ("dps", "mcg") and "weight" in options
    if attributes["svct_format"] <= 3 and weighted:
        # A weight with no rule beside it was for the paper's literal rule.
        options = options | {"set": {"rule": "literal"} | options.get("set", {})}
    return attributes | {"recipe": recipe | {"options": options}}


def may_lack_seal(attributes: dict[str, Any]) -> bool:
    """The first stores of format 1 had no list of checksums."""
    return attributes["svct_format"] == 1


def states_acquisition(record: dict[str, Any]) -> bool:
    """Sinograms that svct 0.1.0 exported state only their angles and their noise."""
    return "center" in record


def former_fingerprints(folder: Path) -> list[str]:
    """How links up to format 3 identify a plain Zarr array, whose files' names they left out.

    Later ones added the names of its chunks, if some chunks were absent.
    """
    files = files_in([folder])
    digest = digest_of(files)
    contents_only = digest.hexdigest()[:16]
    names = (file.relative_to(folder).as_posix() for file in files)
    digest.update(repr(sorted(filter(_CHUNK_KEY.fullmatch, names))).encode())
    return [contents_only, digest.hexdigest()[:16]]

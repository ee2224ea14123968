"""The code that exists only to read what earlier releases stored.

Format 2 added the attributes `size` and `values`, and format 3 those of divergent beams and of
truncated or negative objects. Format 4 adds a vector for each view and a curved detector, and
keeps noise levels inside their store. Where an attribute is absent, its default applies.

The one migration of weights needs torch, and is `_upgraded` in priors/files.py.
"""

import json
import math
import re
from pathlib import Path
from typing import Any

from svct_tools.priors.card import inspect_prior
from svct_tools.store.fingerprint import digest_of, files_in
from svct_tools.store.seal import SEAL
from svct_tools.store.work_folder import work_folder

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


def seal_file(store: Path, recipe_id: str) -> Path:
    """A store that came without that list is left unchanged, and the work folder keeps its list."""
    own = store / SEAL
    return own if own.exists() else work_folder() / ".checksums" / f"{recipe_id}.json"


def states_acquisition(record: dict[str, Any]) -> bool:
    """Sinograms that svct 0.1.0 exported state only their angles and their noise."""
    return "center" in record


def own_record(path: Path, kind: str) -> dict[str, Any] | None:
    """The `id` and `recipe` in an undamaged prior or checkpoint from before there were receipts."""
    if kind == "prior":
        card, whole = inspect_prior(path)
        return card if whole and card and "id" in card else None
    if kind == "checkpoint":
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(path, "np") as file:
                return {"id": (file.metadata() or {})["svct_checkpoint"]}
        except (SafetensorError, KeyError):
            return None
    return None


def former_fingerprints(folder: Path) -> list[str]:
    """How links up to format 3 identify a plain Zarr array, whose files' names they left out."""
    files = files_in([folder])
    digest = digest_of(files)
    contents_only = digest.hexdigest()[:16]
    for file in files:
        if file.name in ("zarr.json", ".zarray") and (keys := _keys_if_sparse(file)):
            digest.update(repr(keys).encode())
    return [contents_only, digest.hexdigest()[:16]]


def _keys_if_sparse(metadata_file: Path) -> list[str]:
    """The names of a Zarr array's chunks, if some of its chunks are absent."""
    try:
        metadata = json.loads(metadata_file.read_bytes())
        chunk = metadata.get("chunks") or metadata["chunk_grid"]["configuration"]["chunk_shape"]
        count = math.prod(-(-n // step) for n, step in zip(metadata["shape"], chunk, strict=True))
    except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError):
        return []  # a group, or nothing that Zarr reads
    folder = metadata_file.parent
    names = (file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    keys = sorted(filter(_CHUNK_KEY.fullmatch, names))
    return [] if len(keys) == count else keys

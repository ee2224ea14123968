"""The proof that svct wrote a file, and that nobody has changed it since.

A receipt is a hidden file beside the output. It maps the output's SHA-256 to its kind and recipe,
so it serves every format alike.
"""

import json
import math
from pathlib import Path
from typing import Any

from svct_tools.store.fingerprint import digest_of, files_in
from svct_tools.store.recipe import Recipe
from svct_tools.store.scratch import sidecar_of
from svct_tools.store.seal import read_json


def receipt_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.svct")


def matching_entry(path: Path) -> dict[str, Any]:
    """The part of its receipt that describes the file as it is now. It is empty after an edit."""
    entries = read_json(receipt_of(path))
    checksum = checksum_of(path) if entries and path.is_file() else None
    return {checksum: entries[checksum]} if checksum and checksum in entries else {}


def write_receipt(new: Path, path: Path, kind: str, recipe: Recipe) -> None:
    """Vouch for `path` whenever it holds the same bytes as the scratch file `new`.

    The receipt still covers the file that is there now, so a kill leaves neither without proof.
    """
    entry = {checksum_of(new): {"kind": kind, "id": recipe.id, "recipe": recipe.as_json()}}
    receipt_of(new).write_text(json.dumps(matching_entry(path) | entry) + "\n")
    receipt_of(new).replace(receipt_of(path))


def checksum_of(path: Path) -> str:
    return digest_of(files_in([path, sidecar_of(path)]), max_bytes=math.inf).hexdigest()

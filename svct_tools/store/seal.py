"""A store's seal lists the checksums of its parts as svct wrote them, so that edits are noticed."""

import json
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

SEAL = "svct-checksums.json"


def read_json(file: Path) -> dict[str, Any]:
    """The JSON object in a file, or an empty one if the file is absent or damaged."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def write_json(file: Path, values: Mapping[str, object]) -> None:
    partial = file.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_text(json.dumps(values, indent=0))
        # Where locks do not reach across hosts, one that has completed the store clears this file.
        with suppress(FileNotFoundError):
            partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)

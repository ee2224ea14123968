"""The checksums that a store's parts had when svct wrote them, by which an edit is noticed."""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path

from svct_tools.store.work_folder import work_folder

SEAL = "svct-checksums.json"


def seal_file(store: Path, recipe_id: str) -> Path:
    """A store that came without a seal is left as it is, and the work folder keeps one for it."""
    own = store / SEAL
    return own if own.exists() else work_folder() / ".checksums" / f"{recipe_id}.json"


def read_seal(file: Path) -> dict[str, str]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def write_json(file: Path, values: Mapping[str, object]) -> None:
    partial = file.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_text(json.dumps(values, indent=0))
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)

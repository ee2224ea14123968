"""The record that `svct export` writes with sinograms."""

from pathlib import Path
from typing import Any

from svct_tools.errors import SvctError
from svct_tools.formats.export.files import read_record
from svct_tools.physics.responses import RESPONSES
from svct_tools.store.metadata import bad_value


def sinograms_record(path: Path) -> dict[str, Any] | None:
    """The record of exported sinograms, or None for any other file. A PNG has lost its values."""
    found = None if path.suffix.lower() == ".png" else read_record(path)
    if not found or found["metadata"].get("kind") != "sinograms":
        return None
    record = found["metadata"] | {"pixel_size": found.get("pixel_size_mm")}
    if key := bad_value(record):
        raise SvctError(f"The record of {path} has no valid {key!r}. Correct it, or export again.")
    return record


def unit_length(record: dict[str, Any]) -> float:
    """What exported measurements are multiplied by, to be in the units of the scan's file."""
    response = RESPONSES[record.get("values") or "integrals"]
    return (record["pixel_size"] or 1) ** response.length_power

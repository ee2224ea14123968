"""The adapters that other packages register. Nothing here imports torch."""

from typing import TYPE_CHECKING, Any

from svct_tools.errors import SvctError
from svct_tools.plugins import registered, source_digest

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "svct.priors"


def find_entry(name: str) -> "EntryPoint":
    """`name` may come from a file, so it only ever picks among what is installed for this."""
    entries = registered(ENTRY_POINT_GROUP)
    if name not in entries:
        raise SvctError(
            f"There is no adapter {name!r} (installed: {', '.join(entries) or 'none'}). "
            f"Install the package that registers it under {ENTRY_POINT_GROUP}."
        )
    return entries[name]


def adapter_digest(card: dict[str, Any]) -> str | None:
    """A hash of the code that computes this prior, if that code is a plug-in's."""
    return source_digest(find_entry(card["network"]["name"])) if card["arch"] == "plugin" else None

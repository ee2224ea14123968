"""The adapters that other packages register. Nothing here imports torch."""

from pathlib import Path
from typing import TYPE_CHECKING

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.source import Source

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "svct.priors"


def find_entry(name: str) -> "EntryPoint":
    """`name` may come from a file, so it only ever picks among what is installed for this."""
    from importlib.metadata import entry_points

    entries = {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in entries:
        raise SvctError(
            f"There is no adapter {name!r} (installed: {', '.join(entries) or 'none'}). "
            f"Install the package that registers it under {ENTRY_POINT_GROUP}."
        )
    return entries[name]


def plugin_source(adapter: str, path: Path) -> Source:
    """The adapter's own file is an input too, so that correcting it leads to a new prior."""
    from importlib.util import find_spec

    try:
        module = find_spec(find_entry(adapter).module)
    except ImportError:
        module = None  # Loading it will say why.
    code = [Path(module.origin)] if module and module.origin else []
    return Source("plugin", path.resolve().stem, path, (path, *code), {"name": adapter})

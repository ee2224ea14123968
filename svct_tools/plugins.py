"""Find what other packages register, and identify their code. Nothing here imports torch."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

INSTALL_FOLDERS = {"site-packages", "dist-packages"}


def registered(group: str) -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=group)}


def source_digest(entry: "EntryPoint", *modules: str) -> str:
    """A hash of a plug-in's Python files, so that editing one leads to a new result.

    It covers the packages of the entry point and of `modules`, and whatever they import that is
    the user's own: part of the same distribution, or not installed as a library.
    """
    own = {module.partition(".")[0] for module in (entry.module, *modules)}
    pending, sources = list(own), dict[str, list[bytes]]()
    if entry.dist:
        own |= {file.parts[0].removesuffix(".py") for file in entry.dist.files or []}
    while pending:
        name = pending.pop()
        if name in sources or name in sys.stdlib_module_names or name == __package__:
            continue
        places = [p for p in _places(name) if name in own or not INSTALL_FOLDERS & {*p.parts}]
        files = (file for p in places for file in (sorted(p.rglob("*.py")) if p.is_dir() else [p]))
        sources[name] = [file.read_bytes() for file in files if file.is_file()]
        pending += (imported for source in sources[name] for imported in _imports(source))
    texts = [source for name in sorted(sources) for source in sources[name]]
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:16]


def _places(name: str) -> Iterator[Path]:
    """The folders of a top-level package, or the file of a module. Neither is imported."""
    try:
        spec = find_spec(name)
    except ValueError:  # It is in sys.modules, but was not loaded from a file.
        return
    if spec and spec.submodule_search_locations:
        yield from map(Path, spec.submodule_search_locations)
    elif spec and spec.origin:
        yield Path(spec.origin)


@cache
def _imports(source: bytes) -> set[str]:
    """The top-level names that a file imports, wherever in it they stand."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return {name.partition(".")[0] for name in names}

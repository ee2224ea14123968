"""The mark by which svct knows its own figures."""

from pathlib import Path

from svct_tools.store.found import Found, found_at


def found_figure(path: Path) -> Found | None:
    return found_at(path, "picture", thorough=False)

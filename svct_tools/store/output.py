"""Where an output goes, and whether it may replace what is there."""

import glob
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.store.recipe import Recipe


def work_folder() -> Path:
    return Path(os.environ.get("SVCT_WORK") or "svct-work")


@dataclass(frozen=True)
class Output:
    """The user's `-o` and `--force`."""

    path: Path | None = None
    force: bool = False

    def place(self, name: str, recipe: Recipe, suffix: str) -> Path:
        if self.path is not None:
            return self.path
        readable = re.sub(r"[^\w.+-]+", "_", name).encode()[:80].decode(errors="ignore")
        return work_folder() / f"{readable}-{recipe.id}{suffix}"

    def spare(self, inputs: Iterable[Path]) -> None:
        """Refuse to write over a file that is being read, which has no recipe to tell it by."""
        if self.path and self.path.resolve() in map(Path.resolve, inputs):
            raise _is_input(self.path)

    def holds(self, path: Path, recipe: Recipe, identify: Callable[[Path], str | None]) -> bool:
        """Whether `path` already has this recipe. If not, it is free to write, or this raises.

        `identify` gives the recipe of what is there, or None if svct did not make it.
        """
        if not path.exists():
            return False
        found = identify(path)
        if found == recipe.id:
            return True
        if found is None:
            raise SvctError(
                f"{path} exists and is not this kind of svct output, so even --force leaves it "
                "alone. Choose another -o, or remove it yourself."
            )
        if found in recipe.inputs.values():
            raise _is_input(path)
        if not self.force:
            raise SvctError(
                f"{path} was made from a different recipe (other inputs or options). "
                "Choose another -o, or give --force to replace it."
            )
        return False


def _is_input(path: Path) -> SvctError:
    return SvctError(f"{path} is an input of this command. Choose another -o.")


def scratch_name(path: Path) -> Path:
    """An unused, hidden name in the same folder, from which a rename is atomic."""
    return path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")


def remove_scratch(path: Path) -> None:
    """Remove what processes that were killed inside `published(path)` left behind."""
    for scratch in path.parent.glob(f".{'[0-9a-f]' * 8}-{glob.escape(path.name)}"):
        scratch.unlink(missing_ok=True)


@contextmanager
def published(path: Path) -> Iterator[Path]:
    """Yields a scratch file, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_name(path)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)

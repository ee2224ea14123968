"""The one rule for what a command may replace, and when. Every kind of output goes through it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svct_tools.console import warn
from svct_tools.errors import SvctError
from svct_tools.store.ancestors import ancestors
from svct_tools.store.difference import difference
from svct_tools.store.links import Link
from svct_tools.store.locks import locked
from svct_tools.store.recipe import Recipe, fingerprints
from svct_tools.store.refusal import Refusal
from svct_tools.store.scratch import put, remove_scratch, scratch
from svct_tools.store.store import Store, is_store


@dataclass(frozen=True)
class Found:
    """An output of svct. One that is `broken` is of no use as it is, and may have lost its `id`.

    `others` names what svct did not put in its folder.
    """

    id: str | None
    recipe: Mapping[str, Any] | None = None
    broken: bool = False
    edited: bool = False
    others: Sequence[str] = ()


# What is at a path, or just the id of its recipe, or None if it is not this kind of output.
Identify = Callable[[Path], Found | str | None]

IS_ANCESTOR = (
    "is an input of this command, or something that an input was made from, so even --force "
    "leaves it alone. Choose another -o."
)


class Displaced(SvctError):
    """Something else took the path during the work, whose result is now aside."""


def aside_of(path: Path, recipe: Recipe) -> Path:
    """Where a result stays while it cannot have its path."""
    return path.with_name(f"new-{recipe.id[:8]}-{path.name}")


class Claim:
    """A command's leave to put `recipe` at `path`. Making one raises if there is none.

    `held` says whether the recipe is there already. `sources` are the command's inputs.
    """

    def __init__(
        self, path: Path, recipe: Recipe, identify: Identify, force: bool, sources: Iterable[Link]
    ) -> None:
        self.path, self.recipe, self._identify, self._force = path, recipe, identify, force
        self._sources = list(sources)
        # A store that is reached through a symbolic link stays on its own disk.
        self.place = path.absolute() if path.is_file() else path.resolve()
        self.first_found = self._look()
        self.held = self._judge(self.first_found)
        remove_scratch(self.place)
        if self.held:
            self._warn_if_outdated()

    @property
    def aside(self) -> Path:
        return aside_of(self.place, self.recipe)

    def lock(self) -> AbstractContextManager[bool]:
        self.place.parent.mkdir(parents=True, exist_ok=True)
        return locked(self.place.with_name(f".{self.place.name}.lock"))

    def judge_again(self) -> bool:
        """`held`, as things are now. The answer lasts as long as the lock does."""
        return self._judge(self._look())

    @contextmanager
    def published(self, refresh: bool = False) -> Iterator[Path]:
        """Yields a scratch file, which is offered for the path if the block succeeds."""
        with scratch(self.place) as new:
            yield new
            with self.lock():
                self.offer(new, refresh)

    def offer(self, new: Path, refresh: bool = False) -> None:
        """Under the lock, move a complete result to the path, or else aside.

        If the same recipe has got there first it stays, unless `refresh` is set.
        """
        try:
            held = self.judge_again()
        except SvctError as refusal:
            if new != self.aside:
                put(new, self.aside)
            raise Displaced(f"{refusal}\nThis run's result is kept in {self.aside}.") from None
        if refresh or not held:
            put(new, self.place)

    def _look(self) -> Found | None:
        if not self.path.exists():
            return None
        found = self._identify(self.path)
        if found is None:
            raise Refusal(
                self.path,
                "exists and is not this kind of svct output, so even --force leaves it alone. "
                "Choose another -o, or remove it yourself.",
            )
        return Found(found) if isinstance(found, str) else found

    def _judge(self, found: Found | None) -> bool:
        if found is None:
            return False
        if found.id == self.recipe.id and not (found.broken or found.edited):
            return True
        if objection := self._objection(found):
            raise Refusal(self.path, objection)
        return False

    def _objection(self, found: Found) -> str | None:
        lineage = {*self.recipe.inputs.values(), *ancestors(self._sources)}
        # Another program's files are known by their contents, and so are priors.
        if lineage and not lineage.isdisjoint([found.id, *fingerprints([self.path])]):
            return IS_ANCESTOR
        if found.edited:
            return (
                "was edited after svct made it, so even --force leaves it alone. "
                "Rename it, or remove it yourself."
            )
        if found.others:
            return (
                f"holds {', '.join(found.others[:3])}, which svct did not put there, so even "
                "--force leaves it alone. Move that out, or choose another -o."
            )
        if found.broken and found.id in (None, self.recipe.id):
            return None
        reason = f"was made from a different recipe ({difference(found.recipe, self.recipe)})"
        if self.first_found is None or self.first_found.id != found.id:
            return f"appeared while this command ran, and {reason}. Give each command its own -o."
        if not self._force:
            return f"{reason}. Choose another -o, or give --force to replace it."
        return None

    def _warn_if_outdated(self) -> None:
        """Dates are the only trace of an edit to a store that svct had not yet sealed."""
        made = (self.path / "zarr.json" if self.path.is_dir() else self.path).stat().st_mtime_ns
        for link in self._sources:
            if link.id in self.recipe.inputs.values() and link.places and is_store(link.places[0]):
                source = Store(link.places[0])
                if not source.is_sealed and source.was_written_across(made):
                    warn(
                        f"{source.path} was written to after {self.path} was made from it. "
                        "If you edited it, delete what was made from it and run this again."
                    )

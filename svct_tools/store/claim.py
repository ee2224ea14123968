"""The one rule for what a command may replace, and when. Every kind of output goes through it."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from svct_tools.errors import Refusal, SvctError
from svct_tools.store.ancestors import ancestors
from svct_tools.store.difference import difference
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.found import STORE, Found, found_at
from svct_tools.store.links import Link
from svct_tools.store.locks import locked
from svct_tools.store.receipt import receipt_of, write_receipt
from svct_tools.store.recipe import Recipe
from svct_tools.store.scratch import put, remove_scratch, scratch

IS_ANCESTOR = (
    "is an input of this command, or something that an input was made from, so even --force "
    "leaves it alone. Choose another -o."
)


class Displaced(SvctError):
    """Something else took the path during the work, so the result was kept under another name."""


def aside_of(path: Path, recipe: Recipe) -> Path:
    """Where a result stays while it cannot have its path."""
    return path.with_name(f"new-{recipe.id[:8]}-{path.name}")


class Claim:
    """Permission to put the result of `recipe` at `path`. Making one raises if that is not allowed.

    An output replaces only one of its own `kind`, such as "store" or "prior". `sources` are the
    command's inputs. `held` says whether the path has this recipe already.
    """

    def __init__(
        self, path: Path, recipe: Recipe, kind: str, force: bool, sources: Iterable[Link]
    ) -> None:
        self.path, self.recipe, self._kind, self._force = path, recipe, kind, force
        self._sources = list(sources)
        # A store that is reached through a symbolic link stays on its own disk.
        self.place = path.absolute() if path.is_file() else path.resolve()
        self.aside = aside_of(self.place, recipe)
        self._first_found = found_at(path, kind, thorough=False)
        self.held = self._judge(self._first_found)
        if not self.held:
            _require_writable(self.place)
        remove_scratch(self.place)

    def lock(self) -> AbstractContextManager[bool]:
        self.place.parent.mkdir(parents=True, exist_ok=True)
        return locked(self.place.with_name(f".{self.place.name}.lock"))

    def judge_again(self) -> bool:
        """Whether the path has this recipe now. The answer lasts as long as the lock does."""
        replacing = self._first_found is not None and not self.held
        return self._judge(found_at(self.path, self._kind, thorough=replacing))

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
                while self.aside.exists():
                    self.aside = aside_of(self.aside, self.recipe)
                self._put(new, self.aside)
            raise Displaced(f"{refusal}\nThis run's result is kept in {self.aside}.") from None
        if refresh or not held:
            self._put(new, self.place)

    def remove(self) -> None:
        """Delete the file and its receipt, unless it is one that this claim may not replace."""
        with self.lock(), suppress(Refusal):
            self.judge_again()
            self.place.unlink(missing_ok=True)
            receipt_of(self.place).unlink(missing_ok=True)

    def _put(self, new: Path, path: Path) -> None:
        if self._kind != STORE:
            write_receipt(new, path, self._kind, self.recipe)
        put(new, path)

    def _judge(self, found: Found | None) -> bool:
        if found is None:
            return False
        if found.id == self.recipe.id:
            return True
        if objection := self._objection(found):
            raise Refusal(self.path, objection)
        return False

    def _objection(self, found: Found) -> str | None:
        if found.protected:
            return (
                f"{found.protected}, so even --force leaves it alone. "
                "Choose another -o, or move or delete that yourself."
            )
        lineage = {*self.recipe.inputs.values(), *ancestors(self._sources)}
        # A file that served as an input is known by its contents, and not by its recipe.
        if lineage and not lineage.isdisjoint([found.id, fingerprint([self.path])]):
            return IS_ANCESTOR
        reason = f"was made from a different recipe ({difference(found.recipe, self.recipe)})"
        if self._first_found is None or self._first_found.id != found.id:
            return f"appeared while this command ran, and {reason}. Give each command its own -o."
        if not self._force:
            return f"{reason}. Choose another -o, or give --force to replace it."
        return None


def _require_writable(path: Path) -> None:
    """Fail before the work, and not after it."""
    folder = next(filter(Path.exists, path.parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        code = errno.EACCES if folder.is_dir() else errno.ENOTDIR
        raise OSError(code, os.strerror(code), str(folder))

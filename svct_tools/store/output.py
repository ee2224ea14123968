"""Where an output goes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from svct_tools.errors import Refusal, SvctError
from svct_tools.store.ancestors import ancestors
from svct_tools.store.claim import IS_ANCESTOR, Claim
from svct_tools.store.links import Link
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store, is_store
from svct_tools.store.work_folder import work_folder


@dataclass(frozen=True)
class Output:
    """The user's `-o` and `--force`."""

    path: Path | None = None
    force: bool = False

    def place(self, name: str, recipe: Recipe, suffix: str) -> Path:
        readable = re.sub(r"[^\w.+-]+", "_", name).encode()[:80].decode(errors="ignore")
        path = self.path or work_folder() / f"{readable}-{recipe.id}{suffix}"
        if re.search("[\r\n]", str(path)):
            raise SvctError(f"A pipe would take {str(path)!r} for two paths. Choose another -o.")
        return path

    def claim(self, path: Path, recipe: Recipe, kind: str, sources: Iterable[Link] = ()) -> Claim:
        return Claim(path, recipe, kind, self.force, sources)

    def spare(self, inputs: Iterable[Path]) -> None:
        """Refuse an `-o` that is one of these files. A recipe has only one hash for them all."""
        if not (self.path and self.path.exists()):
            return
        files = list(inputs)
        lineage = ancestors(Store(file).link for file in filter(is_store, files))
        if any(file.exists() and file.samefile(self.path) for file in files) or (
            is_store(self.path) and Store(self.path).recipe_id in lineage
        ):
            raise Refusal(self.path, IS_ANCESTOR)

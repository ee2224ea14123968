"""What lies at an output's path, and whether svct can prove that it is its own and unchanged."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svct_tools.priors.card import inspect_prior
from svct_tools.store.migrations import may_lack_seal
from svct_tools.store.receipt import matching_entry, receipt_of
from svct_tools.store.store import Store, is_store

STORE = "store"

_FOREIGN = "exists and is not this kind of svct output"
_EDITED = "was edited or damaged after svct made it"
_UNPROVEN = "exists, and svct has no proof that it is its own work and unchanged"


@dataclass(frozen=True)
class Found:
    """`id` is the hash of the recipe whose result this is. An edited or foreign file has none.

    `protected` says why it may never be replaced.
    """

    id: str | None = None
    recipe: Mapping[str, Any] | None = None
    protected: str | None = None


def found_at(path: Path, kind: str, thorough: bool) -> Found | None:
    """None means that the path is free. With `thorough`, every value of a store is checked."""
    if not path.exists():
        return None
    if kind == STORE and is_store(path):
        return _found_store(Store(path), thorough)
    if kind == STORE and path.is_dir() and not (any(path.iterdir()) or path.samefile(Path.cwd())):
        return None
    if kind != STORE and path.is_file():
        return _found_file(path.resolve(), kind)
    return Found(protected=_FOREIGN)


def _found_store(store: Store, thorough: bool) -> Found:
    if store.edits() or not (store.is_sealed or may_lack_seal(store.attributes)):
        return Found(protected=_EDITED)
    if chunk := store.damaged_chunk(thorough):
        return Found(protected=f"{_EDITED} ({chunk.relative_to(store.path)} fails its checksum)")
    protected = None if store.is_sealed else _UNPROVEN
    if remnants := [file for part in store.parts for file in part.remnants()]:
        protected = f"{_EDITED} ({remnants[0].relative_to(store.path)} is cut short)"
    if added := store.additions():
        protected = f"holds {', '.join(added[:3])}, which svct did not put there"
    return Found(store.recipe_id, store.attributes["recipe"], protected)


def _found_file(path: Path, kind: str) -> Found:
    match list(matching_entry(path).values()):
        case [{"kind": saved_kind, "id": saved_id, "recipe": recipe}]:
            return Found(saved_id, recipe) if saved_kind == kind else Found(protected=_FOREIGN)
    if receipt_of(path).exists():
        return Found(protected=_EDITED)
    if kind == "prior":  # Its own checksum stands in for a receipt.
        card, whole = inspect_prior(path)
        if card and whole:
            return Found(card.get("id"), card.get("recipe"), None if "crc32" in card else _UNPROVEN)
    return Found(protected=_UNPROVEN)

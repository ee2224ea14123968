"""The description of a store that is yet to be made, and its creation."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from svct_tools.console import say
from svct_tools.store.claim import Claim
from svct_tools.store.found import STORE
from svct_tools.store.links import Link
from svct_tools.store.recipe import Recipe
from svct_tools.store.scratch import scratch
from svct_tools.store.store import FORMAT, NOISE, Store, is_store

TARGET_CHUNKS = 256
DIMENSIONS = {
    "images": ("slice", "y", "x"),
    "sinograms": ("slice", "view", "detector"),
    "noise": ("slice", "view", "detector"),
    "reconstructions": ("slice", "sample", "y", "x"),
    "features": ("slice", "feature"),
}


@dataclass(frozen=True)
class Plan:
    """`name` starts the default file name, and `history` is that of the main input."""

    name: str
    kind: str
    shape: tuple[int, ...]
    recipe: Recipe
    links: Mapping[str, Link] = field(default_factory=dict)
    history: Sequence[str] = ()
    together: int = 1
    """Rows that cost as much to make as any one of them, and so go to one shard."""
    with_noise: bool = False
    """Whether a store inside this one holds the standard deviation of each value."""
    frames: Sequence[int] = ()
    """For a series, the numbers of its frames. Then `shape` is that of one frame."""

    @property
    def chunk_rows(self) -> int:
        """Small chunks lose little to an interruption, and large ones spare a quota of files."""
        row_bytes, slices = 4 * math.prod(self.shape[1:]), self.shape[0]
        count = slices * (len(self.frames) or 1)
        fewest = min(16, 2**20 // row_bytes)
        rows = min(max(fewest, count // TARGET_CHUNKS), 2**24 // row_bytes)
        rows = min(count, 2 ** int(math.log2(max(rows, 1))))
        return rows - rows % slices if rows > slices else rows


def store_at(path: Path, recipe_id: str) -> Store | None:
    with suppress(FileNotFoundError):  # Another writer may move it at any moment.
        if is_store(path) and (store := Store(path)).recipe_id == recipe_id:
            return store
    return None


def create(plan: Plan, attributes: Mapping[str, Any], claim: Claim) -> Store:
    """The store to fill. It is created, in one rename, unless it has been begun already.

    While an older store is at its path, it is filled beside that one.
    """
    with claim.lock():
        path = claim.place
        if not claim.judge_again() and (is_store(path) or claim.aside.exists()):
            path = claim.aside
            say(f"{claim.path} is replaced only once {path} is complete.")
        if not _is_begun(path, plan):
            with scratch(path) as new:
                _create_array(new, plan, attributes, path)
                try:
                    new.rename(path)  # It replaces an empty folder, but no other.
                except OSError:
                    if not _is_begun(path, plan):  # by a host that cannot see this one's lock
                        raise
        store = Store(path)
        store.seal()
    return store


def _is_begun(path: Path, plan: Plan) -> bool:
    return Claim(path, plan.recipe, STORE, force=False, sources=()).held


def _create_array(new: Path, plan: Plan, attributes: Mapping[str, Any], path: Path) -> None:
    import zarr
    from zarr.codecs import Crc32cCodec

    slices, axes = plan.shape[0], slice(0 if plan.frames else 1, None)
    chunks = (-(-plan.chunk_rows // slices), min(plan.chunk_rows, slices), *plan.shape[1:])
    zarr.create_array(
        new,
        shape=(len(plan.frames), *plan.shape)[axes],
        chunks=chunks[axes],
        dimension_names=("t", *DIMENSIONS[plan.kind])[axes],
        dtype="float32",
        fill_value=math.nan,
        compressors=Crc32cCodec(),
        chunk_key_encoding={"name": "default", "separator": "."},
        attributes={
            "svct_format": FORMAT,
            "kind": plan.kind,
            "id": plan.recipe.id,
            "recipe": plan.recipe.as_json(),
            "history": [*plan.history, str(plan.recipe)],
            "links": {role: link.as_json(path) for role, link in plan.links.items()},
            **({"with_noise": True} if plan.with_noise else {}),
            **({"frames": list(plan.frames)} if plan.frames else {}),
            **attributes,
        },
    )
    if plan.with_noise:
        recipe = replace(plan.recipe, inputs={plan.kind: plan.recipe.id})
        noise = replace(plan, kind="noise", recipe=recipe, links={}, with_noise=False)
        _create_array(new / NOISE, noise, {}, path / NOISE)
    Store(new).seal()

"""The one loop that fills every store: batching, progress, resuming and sharing out."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.console import Advance, is_leader, progress, say, warn
from svct_tools.errors import SvctError
from svct_tools.store.claim import Claim
from svct_tools.store.cost import add_cost
from svct_tools.store.found import STORE
from svct_tools.store.locks import locked
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan, create, store_at
from svct_tools.store.shard import Shard, torchrun_shard
from svct_tools.store.store import Store

if TYPE_CHECKING:
    import numpy as np

    Values = np.ndarray | tuple[np.ndarray, np.ndarray]

ALONE = Shard(0, 1)


@dataclass(frozen=True)
class Work:
    """How to make rows of a store.

    `compute(rows, advance)` gives the values of up to `batch_size` ascending row numbers. Each
    must depend on its row number alone. For a plan `with_noise`, it gives a pair: the values and
    their standard deviations. In a series, `divmod(row, plan.shape[0])` is the frame's index and
    the slice. Slow work may call `advance` with the rows done so far, in fractions. `finish` runs
    once this process has completed the store; under torchrun, on rank 0 alone. `compute` may add
    to `spent`, which is then kept with the store.
    """

    compute: Callable[[Sequence[int], Advance], "Values"]
    batch_size: int
    attributes: Mapping[str, Any] = field(default_factory=dict)
    finish: Callable[[Store], None] | None = None
    spent: Mapping[str, float] = field(default_factory=dict)


def fill(
    plan: Plan, start: Callable[[], Work], output: Output, shard: Shard | None = None
) -> Path | None:
    """Make or resume a store. Returns its path, or None while other shards are still missing.

    `start` loads what the work needs, and is not called if nothing is left to do.
    """
    path = output.place(plan.name, plan.recipe, ".zarr")
    claim = output.claim(path, plan.recipe, STORE, plan.links.values())
    store, work = store_at(path if claim.held else claim.aside, plan.recipe.id), None
    missing = store.missing() if store else []
    if store is None or (shard or ALONE).share(missing, partial(store.run_of, rows=plan.together)):
        work = start()
        store = create(plan, work.attributes, claim)
        # Whether a store that has gone was finished by another writer is settled next.
        with suppress(_Gone):
            _write_share(store, work, shard, plan.together)
    if work or not (missing or claim.held):
        missing = _settle(store, claim, work.spent if work else {})
    if missing:
        say(f"This shard is done. Chunks of {path} left to the others: {len(missing)}")
        return None
    if work and work.finish and is_leader():
        work.finish(Store(path))
    return path


class _Gone(Exception):
    """The store is no longer where this writer was filling it."""


def _settle(filled: Store, claim: Claim, spent: Mapping[str, float]) -> list[int]:
    """Seal the store and, if it is complete, give it its place. Returns the missing chunks."""
    with claim.lock():
        store = store_at(filled.path, filled.recipe_id) or store_at(claim.place, filled.recipe_id)
        if store is None:
            raise SvctError(
                f"{filled.path} was removed or replaced while this command was filling it. "
                "Give each command its own -o."
            )
        missing = store.missing()
        store.seal()
        add_cost(store.path, store.row_count, spent)
        if not missing:
            store.remove_leftovers()
            if store.path == claim.aside:
                claim.offer(store.path, refresh=True)
    return missing


def _write_share(store: Store, work: Work, shard: Shard | None, together: int) -> None:
    run, count = partial(store.run_of, rows=together), max(1, work.batch_size // store.chunk_rows)

    def groups(chunks: list[int]) -> list[list[int]]:
        if together > 1:
            return [list(group) for _, group in groupby(chunks, run)]
        return [chunks[first : first + count] for first in range(0, len(chunks), count)]

    todo = (shard or torchrun_shard() or ALONE).share(store.missing(), run)
    command = store.attributes["recipe"]["command"]
    with progress(command, sum(len(store.rows(chunk)) for chunk in todo)) as advance:
        try:
            _write_chunks(store, groups(todo), work, advance, wait=False)
            # What is left is in other hands. Wait for it, and take it over if they have died.
            left = (shard or ALONE).share(store.missing(), run)
            _write_chunks(store, groups(left), work, advance, wait=True)
        except (OSError, SvctError):
            _require_present(store)
            if store.missing():  # If not, a writer that finished first cleared this one's files.
                raise


def _require_present(store: Store) -> None:
    if not store_at(store.path, store.recipe_id):
        raise _Gone


def _write_chunks(
    store: Store, groups: list[list[int]], work: Work, advance: Advance, wait: bool
) -> None:
    import numpy as np

    for group in _claimed(store, groups, wait):
        rows = [row for chunk in group for row in store.rows(chunk)]
        values = np.empty((len(store.parts), len(rows), *store.row_shape), np.float32)
        for first in range(0, len(rows), work.batch_size):
            batch = slice(first, first + work.batch_size)
            values[:, batch] = _compute(work, rows[batch], advance)
        for part, own in zip(store.parts, values, strict=True):
            _check_finite(part.kind, rows, own)
        _require_present(store)
        for part, own in zip(store.parts, values, strict=True):
            for chunk in group:
                first = rows.index(store.rows(chunk).start)
                _write_chunk(part, chunk, own[first : first + len(store.rows(chunk))])


def _write_chunk(store: Store, chunk: int, values: "np.ndarray") -> None:
    if store.has(chunk):  # Without locks, another writer may have been quicker.
        return
    file = store.chunk_file(chunk)
    remnant = file.with_name(f"{file.name}.kept-{uuid.uuid4().hex[:8]}")
    with suppress(FileNotFoundError):  # Zarr would read a chunk that is cut short, and fail.
        file.rename(remnant)
    store.write(chunk, values)
    if remnant.exists() and file.read_bytes().startswith(remnant.read_bytes()):
        remnant.unlink()
    elif remnant.exists():
        say(f"{file} was too short, and is made again. What it held is kept in {remnant.name}.")


def _check_finite(kind: str, rows: Sequence[int], values: "np.ndarray") -> None:
    """No command writes NaN in silence. Only a diverged sample is kept, so that it is counted."""
    import numpy as np

    # An infinite noise level marks a measurement that has no weight.
    valid = values >= 0 if kind == "noise" else np.isfinite(values)
    bad = np.argwhere(~valid.reshape(*values.shape[:2], -1).all(axis=2))
    if not len(bad):
        return
    if kind != "reconstructions":
        raise SvctError(
            f"Item {rows[bad[0, 0]]} of the {kind} came out with NaN or infinite values, and was "
            "not stored. Check the range of the input's values."
        )
    warn(
        f"{len(bad)} of the samples of items {rows[bad[0, 0]]} to {rows[bad[-1, 0]]} diverged to "
        "NaN or infinity. They are stored, so that they can be counted."
    )


def _compute(work: Work, rows: Sequence[int], advance: Advance) -> "Values":
    reported = 0.0

    def report(amount: float) -> None:
        nonlocal reported
        reported += amount
        advance(amount)

    values = work.compute(rows, report)
    advance(len(rows) - reported)
    return values


def _claimed(store: Store, groups: list[list[int]], wait: bool) -> Iterator[list[int]]:
    """The unwritten chunks of each group, locked until the next group is asked for."""
    for chunks in groups:
        with ExitStack() as locks:
            group = [
                chunk
                for chunk in chunks
                if locks.enter_context(locked(store.path / f".{chunk}.lock", wait))
                and store.lacks(chunk)
            ]
            if group:
                yield group

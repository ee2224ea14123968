"""Images in other people's formats -> an images store."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from svct_tools.console import Advance, say
from svct_tools.formats.images.slices import find_images
from svct_tools.store.fill import Work, fill
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.store import Store, is_store


def import_images(
    paths: Sequence[Path], size: int, window: tuple[float, float] | None, output: Output
) -> Path | None:
    for store in filter(is_store, paths):
        Store(store).require_complete()
    source = find_images(paths, size, window)
    output.spare(source.files)
    for note in source.notes:
        say(note)
    say(f"images: {source.count:,}, groups: {len(set(source.groups)):,}")
    options = {"size": size, "window": "{:.9g}:{:.9g}".format(*source.window), "revision": 1}
    inputs = {"files": fingerprint(source.files), "groups": _digest(source.groups)}
    recipe = Recipe("import", options, inputs)

    def compute(rows: Sequence[int], advance: Advance) -> np.ndarray:
        return np.concatenate([source.read(row, row + 1) for row in rows])

    # The name is not the input's, which is often a patient's.
    plan = Plan("imported", "images", (source.count, size, size), recipe)
    return fill(plan, lambda: Work(compute, 16, source.as_attributes()), output)


def _digest(groups: Sequence[int]) -> str:
    """The same files in other folders may belong to other patients."""
    return Recipe("groups", {"groups": groups}).id

"""Synthetic images -> an images store."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from svct_tools.console import Advance
from svct_tools.data.arrays import Array, open_array, read_rows
from svct_tools.errors import SvctError
from svct_tools.seeds import derive_seed
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe

if TYPE_CHECKING:
    import numpy as np


def phantoms(
    kind: str,
    count: int,
    size: int,
    seed: int,
    output: Output,
    volume: bool = False,
    real_images: Path | None = None,
) -> Path | None:
    if real_images and kind != "assorted":
        raise SvctError(f"{kind} phantoms are wholly synthetic. --images is for assorted.")
    real = open_array(real_images, "images") if real_images else None

    def start() -> Work:
        import numpy as np

        from svct_tools.phantoms.assorted import random_assorted
        from svct_tools.phantoms.kinds import KINDS, VOLUMES

        if kind not in KINDS:
            raise SvctError(f"There are no {kind!r} phantoms. Choose from {', '.join(KINDS)}.")
        if volume and kind not in VOLUMES:
            raise SvctError(f"{kind} phantoms are flat. --volume is for {', '.join(VOLUMES)}.")

        draw, credits = KINDS[kind], [f"Synthetic images: svct phantoms {kind}"]
        if real:
            draw = partial(random_assorted, real_image=_picker(real))
            credits += real.attributes.get("credits", [])

        def image(row: int) -> np.ndarray:
            if volume:
                return VOLUMES[kind](derive_seed(seed, "phantoms", "volume"), size, row, count)
            return draw(np.random.default_rng(derive_seed(seed, "phantoms", row)), size)

        def compute(rows: Sequence[int], advance: Advance) -> np.ndarray:
            return np.stack([image(row) for row in rows])

        return Work(compute, 16, {"credits": credits})

    options = {"kind": kind, "n": count, "size": size, "seed": seed, "volume": volume or None}
    recipe = Recipe("phantoms", options, {"images": real.id} if real else {})
    return fill(Plan(kind, "images", (count, size, size), recipe), start, output)


def _picker(images: Array) -> "Callable[[np.random.Generator], np.ndarray]":
    """A function that picks a patient at random, and then one of their slices."""
    import numpy as np

    groups = np.array(images.attributes.get("groups") or range(len(images)))
    patients = np.unique(groups)

    def pick(rng: np.random.Generator) -> np.ndarray:
        row = rng.choice(np.flatnonzero(groups == rng.choice(patients)))
        return read_rows(images, [row])[0]

    return pick

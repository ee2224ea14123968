"""Synthetic images -> an images store."""

from collections.abc import Sequence
from pathlib import Path

from svct_tools.console import Advance
from svct_tools.errors import SvctError
from svct_tools.seeds import derive_seed
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe


def phantoms(
    kind: str, count: int, size: int, seed: int, output: Output, volume: bool = False
) -> Path | None:
    def start() -> Work:
        import numpy as np

        from svct_tools.phantoms.kinds import KINDS, VOLUMES

        if kind not in KINDS:
            raise SvctError(f"There are no {kind!r} phantoms. Choose from {', '.join(KINDS)}.")
        if volume and kind not in VOLUMES:
            raise SvctError(f"{kind} phantoms are flat. --volume is for {', '.join(VOLUMES)}.")

        def image(row: int) -> np.ndarray:
            if volume:
                return VOLUMES[kind](derive_seed(seed, "phantoms", "volume"), size, row, count)
            return KINDS[kind](np.random.default_rng(derive_seed(seed, "phantoms", row)), size)

        def compute(rows: Sequence[int], advance: Advance) -> np.ndarray:
            return np.stack([image(row) for row in rows])

        return Work(compute, 16, {"credits": [f"Synthetic images: svct phantoms {kind}"]})

    options = {"kind": kind, "n": count, "size": size, "seed": seed, "volume": volume or None}
    recipe = Recipe("phantoms", options)
    return fill(Plan(kind, "images", (count, size, size), recipe), start, output)

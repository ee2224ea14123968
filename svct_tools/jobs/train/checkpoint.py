"""The state of an unfinished training run, in a file beside the prior that it will become."""

from pathlib import Path

from safetensors.torch import load_file, save
from torch import Tensor

from svct_tools.store.claim import Displaced, aside_of
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

KIND = "checkpoint"


class Checkpoint:
    """Another recipe's unfinished run is guarded as its finished prior would be.

    If such a run takes the name while this one trains, this one's state goes aside.
    """

    def __init__(self, prior: Path, recipe: Recipe, output: Output) -> None:
        path = prior.with_name(f"{prior.name}.checkpoint")
        displaced = aside_of(path, recipe)
        self._recipe = recipe
        self._claim = output.claim(displaced if displaced.exists() else path, recipe, KIND)

    def load(self) -> dict[str, Tensor] | None:
        if not self._claim.held:
            return None
        # Tensors mapped from a file are not aligned as fresh ones are, so their sums round apart.
        return {name: tensor.clone() for name, tensor in load_file(self._claim.path).items()}

    def save(self, state: dict[str, Tensor]) -> None:
        try:
            with self._claim.published(refresh=True) as scratch:
                scratch.write_bytes(save(state))
        except Displaced:
            self._claim = Output().claim(self._claim.aside, self._recipe, KIND)

    def remove(self) -> None:
        self._claim.remove()

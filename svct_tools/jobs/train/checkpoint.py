"""The state of an unfinished training run, in a file beside the prior that it will become."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from svct_tools.store.output import Output, published, remove_scratch
from svct_tools.store.recipe import Recipe


class Checkpoint:
    def __init__(self, prior: Path, recipe: Recipe) -> None:
        self.path, self.recipe = prior.with_name(f"{prior.name}.checkpoint"), recipe

    def load(self, output: Output) -> dict[str, Tensor] | None:
        """Another recipe's unfinished run is guarded as its finished prior would be."""
        if not output.holds(self.path, self.recipe, _recipe_id):
            return None
        # Tensors mapped from a file are not aligned as fresh ones are, so their sums round apart.
        return {name: tensor.clone() for name, tensor in load_file(self.path).items()}

    def save(self, state: dict[str, Tensor]) -> None:
        with published(self.path) as scratch:
            scratch.write_bytes(save(state, {"svct_checkpoint": self.recipe.id}))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        remove_scratch(self.path)


def _recipe_id(path: Path) -> str | None:
    try:
        with safe_open(path, "pt") as file:
            return (file.metadata() or {}).get("svct_checkpoint")
    except (SafetensorError, OSError):
        return None

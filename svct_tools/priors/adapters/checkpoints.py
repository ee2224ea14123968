"""Read other people's weights without running their code."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.adapter import Adapter
from svct_tools.priors.adapters.source import first_line


class LoadedNetwork(NamedTuple):
    """What a reader returns. `config` is JSON, from which its `build` makes the network again."""

    adapter: Adapter
    config: dict[str, Any]
    notes: tuple[str, ...] = ()


class _Skipped:
    """Stands in for something in a pickle that is not needed, and does nothing."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


# score_sde's warm-up leaves a NumPy number as the optimiser's learning rate, for which torch
# would refuse the whole file. Even those are not built.
_NUMPY = ("numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar", "numpy.dtype")


def read_checkpoint(path: Path) -> Mapping[str, Any]:
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals([(_Skipped, name) for name in _NUMPY]):
            contents = torch.load(path, "cpu", weights_only=True)
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # A damaged pickle can fail in any way.
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise SvctError(
                f"{path} holds Python objects beside its tensors, and loading them could run "
                "code. If you trust it, load it yourself and save its state dicts alone."
            ) from None
        reason = "" if isinstance(error, pickle.UnpicklingError) else f" ({first_line(error)})"
        raise SvctError(
            f"{path} is cut off, or is not a file of weights{reason}. Copy or download it again."
        ) from None
    if not isinstance(contents, Mapping):
        raise SvctError(f"{path} holds no named weights. Give a checkpoint, or --adapter.")
    return contents


def fill_network(network: nn.Module, weights: Mapping[str, Any], path: Path) -> None:
    """Every weight must be there in its shape, and none be left over."""
    wanted = network.state_dict()
    for name in {**wanted, **weights}:
        found, expected = _shape(weights.get(name)), _shape(wanted.get(name))
        if found != expected or name not in wanted:
            raise SvctError(
                f"{path} does not fit the network: {name} is {found}, and should be {expected}. "
                "Check the file, or describe the network with svct_tools.Adapter."
            )
    network.load_state_dict(weights)


def _shape(weight: object) -> str:
    return str(tuple(weight.shape)) if isinstance(weight, Tensor) else "absent"

"""A network whose code is in another package: `function(checkpoint or None) -> Adapter`."""

from pathlib import Path
from typing import Any

from torch import nn

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.adapter import Adapter
from svct_tools.priors.adapters.checkpoints import LoadedNetwork
from svct_tools.priors.adapters.entry_points import find_entry
from svct_tools.priors.adapters.source import Source, first_line


def build(config: dict[str, Any]) -> nn.Module:
    return _call(config["name"], None).network


def read(source: Source, size: int | None) -> LoadedNetwork:
    return LoadedNetwork(_call(source.config["name"], source.weights), source.config)


def _call(name: str, checkpoint: Path | None) -> Adapter:
    entry = find_entry(name)
    try:
        adapter = entry.load()(checkpoint)
    except (SvctError, MemoryError):
        raise
    except Exception as error:
        raise SvctError(
            f"The adapter {name} failed on {checkpoint}: {first_line(error)}. "
            f"Call {entry.value} in Python to see where."
        ) from error
    if not isinstance(adapter, Adapter):
        raise SvctError(
            f"The adapter {name} returned a {type(adapter).__name__}. "
            f"Make {entry.value} return a svct_tools.Adapter."
        )
    return adapter

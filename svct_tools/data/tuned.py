"""Read and apply the file that `svct tune` writes."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from svct_tools.console import warn
from svct_tools.errors import SvctError
from svct_tools.sampling.settings import Settings

FIELDS = {"id", "method", "views", "sampler", "steps", "weight", "nmc"}


def read_tuned(path: Path) -> dict[str, Any]:
    """What `tune` wrote there, or nothing."""
    try:
        result = json.loads(path.read_bytes())
        return result if result.keys() >= FIELDS else {}
    except (OSError, ValueError, AttributeError):
        return {}


def with_weight(settings: Settings, weight: str | None, views: int) -> Settings:
    """Apply `--weight`: a number, or a file that `tune` made."""
    if weight is None:
        return settings
    try:
        return replace(settings, weight=float(weight))
    except ValueError:
        tuned = read_tuned(Path(weight))
    if not tuned:
        raise SvctError(f"--weight {weight!r} is neither a number nor a file made by `svct tune`.")
    if tuned["method"] != settings.method:
        raise SvctError(
            f"{weight} is a weight for --method {tuned['method']}, not {settings.method}."
        )
    settings = replace(settings, weight=tuned["weight"]).resolved(views)
    case = {"views": views, "sampler": settings.sampler, "steps": settings.steps}
    if any(tuned[name] != value for name, value in case.items()):
        warn(
            "this weight was tuned for {views} views and {steps} {sampler} steps. Tune again, or "
            "leave out --weight for a default that suits this case.".format(**tuned)
        )
    return settings

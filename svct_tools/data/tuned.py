"""Read and apply the file that `svct tune` writes."""

import json
from pathlib import Path
from typing import Any

from svct_tools.console import warn
from svct_tools.errors import SvctError
from svct_tools.methods.settings import Settings

FIELDS = {"id", "method", "views", "sampler", "steps", "weight", "nmc"}


def read_tuned(path: Path) -> dict[str, Any]:
    """What `tune` wrote there, or nothing."""
    try:
        result = json.loads(path.read_bytes())
        sound = isinstance(result.get("weight"), int | float) and isinstance(
            result.get("set", {}), dict
        )
        return result if sound and result.keys() >= FIELDS else {}
    except (OSError, ValueError, AttributeError):
        return {}


def with_weight(settings: Settings, weight: str | None, views: int) -> Settings:
    """Apply `--weight`: a number, or a file that `tune` made."""
    if weight is None:
        return settings
    try:
        return _given_once(settings, {"weight": float(weight)}, "--weight")
    except ValueError:
        tuned = read_tuned(Path(weight))
    if not tuned:
        raise SvctError(f"--weight {weight!r} is neither a number nor a file made by `svct tune`.")
    if tuned["method"] != settings.method:
        raise SvctError(
            f"{weight} is a weight for --method {tuned['method']}, not {settings.method}."
        )
    # A file that names no option holds a weight, as a number on the command line does.
    value = {tuned.get("option", "weight"): tuned["weight"]}
    alone = Settings(settings.method, options=tuned.get("set", {}) | value).resolved(views)
    settings = _given_once(settings, dict(alone.options), weight).resolved(views)
    case = {"views": views, "sampler": settings.sampler, "steps": settings.steps}
    if any(tuned[name] != value for name, value in case.items()):
        steps = " and {steps} {sampler} steps".format(**tuned) if tuned["sampler"] else ""
        warn(
            f"this weight was tuned for {tuned['views']} views{steps}. Tune again, or leave out "
            "--weight for a default that suits this case."
        )
    return settings


def _given_once(settings: Settings, options: dict[str, Any], source: str) -> Settings:
    for name in options.keys() & settings.options.keys():
        given = settings.parsed(name, settings.options[name])
        if given != options[name]:
            raise SvctError(
                f"--set gives {name}={given}, but {source} is for {name}={options[name]}. "
                "Leave one of them out."
            )
    return settings.with_options(**options)

"""Read and apply the file that `svct tune` writes."""

import json
from pathlib import Path
from typing import Any

from svct_tools.console import warn
from svct_tools.errors import SvctError
from svct_tools.methods.settings import Settings

FIELDS = {"id", "method", "views", "sampler", "steps", "set", "option", "weight", "nmc"}


def read_tuned(path: Path) -> dict[str, Any]:
    """The record that `tune` wrote to this file, or an empty one for any other file."""
    try:
        result = json.loads(path.read_bytes())
        sound = isinstance(result.get("weight"), int | float) and isinstance(
            result.get("set"), dict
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
    options = tuned["set"] | {tuned["option"]: tuned["weight"]}
    settings = _given_once(settings, options, weight).resolved(views)
    case = {"views": views, "sampler": settings.sampler, "steps": settings.steps}
    if any(tuned[name] != value for name, value in case.items()):
        steps = " and {steps} {sampler} steps".format(**tuned) if tuned["sampler"] else ""
        warn(
            f"this weight was tuned for {tuned['views']} views{steps}. Tune again, or leave out "
            "--weight for a default that suits this case."
        )
    return settings


def _given_once(settings: Settings, options: dict[str, Any], source: str) -> Settings:
    """Add options from `source`, unless `--set` contradicts them."""
    for name in options.keys() & settings.options.keys():
        given = settings.parsed(name, settings.options[name])
        if given != options[name]:
            raise SvctError(
                f"--set gives {name}={given}, but {source} is for {name}={options[name]}. "
                "Leave one of them out."
            )
    return settings.with_options(**options)

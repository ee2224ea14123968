"""How an existing output's recipe differs from the one that was asked for, in words."""

import json
from collections.abc import Mapping
from typing import Any

from svct_tools.store.recipe import Recipe, flag, is_revision

MAX_LISTED = 4
MAX_VALUE_LENGTH = 24


def difference(saved: Mapping[str, Any] | None, recipe: Recipe) -> str:
    """`saved` is the `Recipe.as_json` that an output holds, if it holds one."""
    if not saved:
        return "other inputs or options"
    asked = json.loads(json.dumps(recipe.as_json()))
    if saved["command"] != asked["command"]:
        return f"it is from `svct {saved['command']}`"
    old, new = _by_key(saved["options"]), _by_key(asked["options"])
    options = _differing(old, new)
    reasons = [
        f"{flag(name)} was {_short(old.get(name))} and is now {_short(new.get(name))}"
        for name in options
        if not is_revision(name)
    ]
    reasons += [
        f"its input {role} differs" for role in _differing(saved["inputs"], asked["inputs"])
    ]
    if len(reasons) > MAX_LISTED:
        reasons[MAX_LISTED:] = [f"and {len(reasons) - MAX_LISTED} more"]
    for name in filter(is_revision, options):
        revised = name.removesuffix("revision").rstrip("_") or "method"
        if revised not in options:  # The revisions of two methods say nothing of each other.
            return "; ".join([_revised(old.get(name), new.get(name)), *reasons])
    return "; ".join(reasons) or "other inputs or options"


def _revised(old: Any, new: Any) -> str:
    if isinstance(old, str) or isinstance(new, str):  # a hash of source code
        return "the plug-in's code has changed"
    return f"{'a later' if (old or 0) > (new or 0) else 'an earlier'} svct made it in another way"


def _by_key(options: Mapping[str, Any]) -> dict[str, Any]:
    """Each `--set` as an option of its own."""
    rest = dict(options)
    return {f"set {key}": value for key, value in rest.pop("set", {}).items()} | rest


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [name for name in {**new, **old} if old.get(name) != new.get(name)]


def _short(value: Any) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[:MAX_VALUE_LENGTH]}..."

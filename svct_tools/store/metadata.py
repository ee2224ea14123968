"""What a zarr.json must hold before svct acts on it, since people and programs edit these files."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from svct_tools.physics.responses import RESPONSES

Check = Callable[[Any], bool]


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _count(value: Any) -> bool:
    return type(value) is int and value > 0


def _list_of(check: Check, fewest: int = 1) -> Check:
    return lambda value: isinstance(value, list) and len(value) >= fewest and all(map(check, value))


def _dict_of(check: Check) -> Check:
    return lambda value: isinstance(value, dict) and all(map(check, value.values()))


def _link(value: Any) -> bool:
    return _dict_of(_text)(value) and "id" in value and ("name" in value or "relative" in value)


def _cone(value: Any) -> bool:
    rows, slices = value["rows"], value["slices"]
    numbered = all(map(_list_of(lambda index: type(index) is int), (rows, slices)))
    ordered = numbered and rows == sorted(set(rows)) and set(slices) <= set(rows)
    return ordered and _number(value["middle"])


_LAYOUT: dict[str, Check] = {
    "shape": _list_of(_count, 2),
    "data_type": lambda name: name == "float32",
    "chunk_grid": lambda grid: _list_of(_count)(grid["configuration"]["chunk_shape"]),
    "codecs": lambda codecs: [codec["name"] for codec in codecs] == ["bytes", "crc32c"],
}
_REQUIRED: dict[str, Check] = {
    "kind": _text,
    "id": lambda value: _text(value) and value.isalnum(),
    "recipe": lambda recipe: (
        isinstance(recipe["options"], dict)
        and _text(recipe["command"])
        and _dict_of(_text)(recipe["inputs"])
    ),
    "history": _list_of(_text),
    "links": _dict_of(_link),
}
_OPTIONAL: dict[str, Check] = {
    "sigma_y": lambda value: _number(value) and value >= 0,
    "angles": _list_of(_number),
    "size": _count,
    "field": _count,
    "sign": lambda value: value in (1, -1),
    "values": lambda value: value in RESPONSES,
    "dead": _list_of(lambda value: type(value) is int, 0),
    "noise_file": lambda file: _text(file["name"]) and _text(file["id"]) and file["typical"] > 0,
    "smooth_share": lambda value: _number(value) and 0 <= value <= 1,
    "groups": _list_of(_number),
    "positions": _list_of(_number),
    "cone": _cone,
    "bin": _count,
    "volume": lambda volume: _number(volume["stretch"]) and volume["stretch"] > 0,
    "window": _list_of(_number, 2),
    "credits": _list_of(_text, 0),
    "findings": _dict_of(lambda finding: _text(finding["line"])),
    **dict.fromkeys(("source", "spacing"), lambda value: _number(value) and value > 0),
    **dict.fromkeys(("center", "scale", "pixel_size", "photons"), _number),
}


def bad_key(metadata: Mapping[str, Any]) -> str | None:
    """The first key of a store's zarr.json that is missing, or is not what svct would write."""
    attributes = metadata["attributes"]
    key = _failing(metadata, _LAYOUT) or _failing(attributes, _REQUIRED) or bad_value(attributes)
    if key is None and (cone := attributes.get("cone")):
        fits = len(cone["rows"]) == metadata["shape"][0] and attributes.get("source")
        key = None if fits else "cone"
    if key is None and (positions := attributes.get("positions")):
        return None if len(positions) == metadata["shape"][0] else "positions"
    return key


def bad_value(attributes: Mapping[str, Any]) -> str | None:
    """The same for the attributes that may be left out, which a plain Zarr array can have too."""
    given = {key: check for key, check in _OPTIONAL.items() if attributes.get(key) is not None}
    return _failing(attributes, given)


def _failing(values: Mapping[str, Any], checks: Mapping[str, Check]) -> str | None:
    for key, check in checks.items():
        try:
            if not check(values[key]):
                return key
        except (KeyError, TypeError):
            return key
    return None

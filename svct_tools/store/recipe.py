"""What an output is made from: its inputs' identities, and every option that changes it."""

import hashlib
import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Recipe:
    command: str
    options: Mapping[str, Any]
    inputs: Mapping[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return hashlib.sha256(json.dumps(self.as_json(), sort_keys=True).encode()).hexdigest()[:16]

    def as_json(self) -> dict[str, Any]:
        # An option that is None was not given, or does not apply.
        options = {name: value for name, value in self.options.items() if value is not None}
        return asdict(self) | {"options": options}

    def __str__(self) -> str:
        """A line of history. It has no paths, which can name patients."""
        words = ["svct", self.command]
        for name, value in self.as_json()["options"].items():
            if is_revision(name):
                continue
            if name == "kind":  # the argument of `phantoms`
                words.append(value)
            elif name == "set" and isinstance(value, Mapping):
                for key, setting in value.items():
                    words += ["--set", f"{key}={setting}"]
            elif isinstance(value, bool):
                words.append(flag(name if value else f"no_{name}"))
            elif isinstance(value, list | tuple) and len(value) > 8:
                words += [flag(name), f"({len(value)} values)"]
            elif isinstance(value, list | tuple):
                words += [flag(name), ",".join(map(str, value)) or "none"]
            else:
                words += [flag(name), str(value)]
        return shlex.join(words)


def flag(option: str) -> str:
    name, space, key = option.partition(" ")
    return ("-" if len(name) == 1 else "--") + name.replace("_", "-") + space + key


def is_revision(option: str) -> bool:
    """Such an option says which version of the code made a result, and no user can give it."""
    return option.endswith("revision")

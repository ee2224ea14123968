"""What `import-prior` has been pointed at. Nothing here imports torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SIZES = range(8, 513)
RANK = 96


@dataclass(frozen=True)
class Source:
    """`arch` says who reads `weights`, and `files` are all that the result depends on.

    `config` is what was found beside the weights, and `notes` what had to be assumed.
    """

    arch: str
    name: str
    weights: Path
    files: tuple[Path, ...]
    config: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def first_line(error: object) -> str:
    """Of another library's message, short enough to stand inside ours."""
    return str(error).strip().partition("\n")[0][:160].rstrip(".:") or type(error).__name__

"""What was learnt about a scan, in words for the user and in values for the record."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Finding:
    """`value` fits in JSON. `given` is true if an option or the file stated it."""

    name: str
    value: Any
    given: bool
    line: str


@dataclass
class Notes:
    """The findings and warnings so far."""

    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    corrections: set[str] = field(default_factory=set)
    """Rules that changed the result, and that svct 0.1.0 lacked. Its stores then do not serve."""

    def correct(self, rule: str, applied: bool) -> None:
        self.corrections |= {rule} if applied else set()

    def add(self, name: str, value: Any, text: str, option: str, *, given: bool) -> None:
        source = "given" if given else "estimated"
        self.findings.append(Finding(name, value, given, f"{text} ({source}; {option})"))

    def warn(self, warning: str | None) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)

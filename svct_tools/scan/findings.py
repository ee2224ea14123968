"""What was learnt about a scan, in words for the user and in values for the record."""

from dataclasses import dataclass
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Finding:
    """`value` fits in JSON. `given` is true if the `option` or the file stated it."""

    name: str
    value: Any
    text: str
    option: str
    given: bool = False

    @property
    def line(self) -> str:
        return f"{self.text} ({'given' if self.given else 'estimated'}; {self.option})"


Found = list[Finding | str]
"""What a step returns beside its result. A string is a warning."""


class Report:
    """The findings and warnings of all steps so far."""

    def __init__(self) -> None:
        self.findings: dict[str, Finding] = {}
        self.warnings: list[str] = []

    def add(self, found: Found) -> None:
        self.findings |= {item.name: item for item in found if isinstance(item, Finding)}
        self.warnings += [item for item in found if isinstance(item, str)]

    def take(self, step: tuple[Result, Found]) -> Result:
        """Keep what a step found, and hand on its result."""
        result, found = step
        self.add(found)
        return result

    def as_attributes(self) -> dict[str, Any]:
        findings = {
            name: {"value": finding.value, "given": finding.given, "line": finding.line}
            for name, finding in self.findings.items()
        }
        return {"findings": findings, "warnings": self.warnings}

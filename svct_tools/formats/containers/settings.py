"""The INI files in which scanners keep their settings."""

import configparser
import math
from dataclasses import dataclass
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import read_text, reading


@dataclass(frozen=True)
class IniFile:
    """Keys are found in any section, whatever their case and spacing."""

    path: Path
    values: dict[str, str]

    def text(self, key: str) -> str:
        return self.values.get(_folded(key), "")

    def number(self, key: str) -> float | None:
        """With a decimal point or comma. These files never group thousands."""
        if not (text := self.text(key)):
            return None
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise SvctError(f"{self.path} has {key}={text[:30]}, not a number. Correct it.")
        return value

    def size(self, key: str, factor: float = 1) -> float | None:
        """A length or a count, times `factor`. Scanners write 0 if they do not know it."""
        value = self.number(key)
        if value is not None and value < 0:
            raise SvctError(f"{self.path} has {key}={value:g}, which is negative. Correct it.")
        return value * factor if value else None


def read_settings(path: Path) -> IniFile:
    parser = configparser.ConfigParser(
        delimiters=("=",), strict=False, allow_no_value=True, interpolation=None
    )
    # Indented lines would continue the line above, and lines above the first section be refused.
    lines = [line.strip() for line in read_text(path).splitlines()]
    with reading(path, "INI"):
        parser.read_file(["[top]", *(line for line in lines if not line.startswith("="))])
    values: dict[str, str] = {}
    for section in parser.sections():
        for key, value in parser[section].items():
            values.setdefault(_folded(key), (value or "").strip('"'))
    return IniFile(path, values)


def _folded(key: str) -> str:
    return "".join(key.lower().split())

"""An error about one path, which a caller that chose the path itself can put in its own words."""

from pathlib import Path

from svct_tools.errors import SvctError


class Refusal(SvctError):
    def __init__(self, path: Path, predicate: str) -> None:
        super().__init__(f"{path} {predicate}")
        self.path = path

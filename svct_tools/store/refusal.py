"""An error about one path. It keeps the path, so that a caller can reword the message."""

from pathlib import Path

from svct_tools.errors import SvctError


class Refusal(SvctError):
    def __init__(self, path: Path, predicate: str) -> None:
        super().__init__(f"{path} {predicate}")
        self.path = path

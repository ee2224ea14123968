"""The exceptions that users are meant to see."""

from pathlib import Path


class SvctError(Exception):
    """Bad input or failed work. The message names the cause and the remedy."""


class Refusal(SvctError):
    """An error about one path, which it keeps so that a caller can reword the message."""

    def __init__(self, path: Path, predicate: str) -> None:
        super().__init__(f"{path} {predicate}")
        self.path = path

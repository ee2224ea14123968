"""How a file ends when it has not been cut short."""

from pathlib import Path

PNG_END = b"IEND\xaeB`\x82"


def ends_with(path: Path, ending: bytes) -> bool:
    return tail(path, len(ending)) == ending


def tail(path: Path, length: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - length))
        return file.read()

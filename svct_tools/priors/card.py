"""Find a prior and read what it says about itself, without importing torch."""

import json
import zlib
from pathlib import Path
from typing import IO, Any

from svct_tools.errors import SvctError

FORMAT = 2
SHIPPED = Path(__file__).with_name("shipped")
SUFFIX = ".safetensors"
_LONGEST_HEADER = 10**8  # as safetensors has it


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob(f"*{SUFFIX}"))


def find_prior(name: str | Path) -> Path:
    """The shipped prior of this name, or else this file. `./ct` is a file."""
    if name in shipped_names():
        return SHIPPED / f"{name}{SUFFIX}"
    if not Path(name).is_file():
        raise SvctError(
            f"There is no prior {str(name)!r}. Give a file made by `svct train` or "
            f"`svct import-prior`, or one of: {', '.join(shipped_names())}."
        )
    return Path(name)


def read_card(path: Path) -> dict[str, Any]:
    """The card of a prior that is whole, as far as its length and its checksum tell."""
    card, whole = inspect_prior(path)
    if card is None:
        raise SvctError(
            f"{path} is cut off, or is not a prior made by `svct train`. Copy or train it again."
        )
    if card["format"] not in range(1, FORMAT + 1):
        raise SvctError(
            f"{path} has format {card['format']}, and this svct reads up to format {FORMAT}. "
            "Upgrade svct-tools."
        )
    if not whole:
        raise SvctError(
            f"{path} is cut off or damaged: its weights are not those that were saved. "
            "Copy or train it again."
        )
    return card


def inspect_prior(path: Path) -> tuple[dict[str, Any] | None, bool]:
    """The card, if there is one, and whether the tensors are whole.

    safetensors itself would not give the card of a file that is cut off.
    """
    try:
        with path.open("rb") as file:
            tensors = _header(file)
            card = json.loads(tensors.pop("__metadata__")["svct"])
            end = max((tensor["data_offsets"][1] for tensor in tensors.values()), default=0)
            whole = path.stat().st_size == file.tell() + end
            if whole and "crc32" in card:
                whole = card["crc32"] == tensors_checksum(file)
        return (card, whole) if card["format"] else (None, False)
    except (OSError, KeyError, ValueError, TypeError, AttributeError, IndexError):
        return None, False


def tensors_checksum(file: IO[bytes]) -> int:
    """The CRC-32 of all that follows the header of a safetensors file."""
    file.seek(0)
    _header(file)
    checksum = 0
    while block := file.read(2**20):
        checksum = zlib.crc32(block, checksum)
    return checksum


def _header(file: IO[bytes]) -> Any:
    length = int.from_bytes(file.read(8), "little")
    if length > _LONGEST_HEADER:
        raise ValueError("not a safetensors file")
    return json.loads(file.read(length))

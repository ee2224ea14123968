"""What the readers share: arrays known from their headers, and errors that name the file."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.errors import SvctError


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into a message."""
    try:
        yield
    except (SvctError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise SvctError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise SvctError(
            f"{path} is cut off, damaged or not in {kind} format ({detail}).\n"
            "Copy or save it again."
        ) from error


def require_content(path: Path) -> None:
    if not path.exists():
        raise SvctError(f"{path} does not exist.")
    if path.is_file() and path.stat().st_size == 0:
        raise SvctError(f"{path} is empty. Copy or save it again.")


def require_length(path: Path, needed: int) -> None:
    """Refuse a file that is shorter than its header promises."""
    size = path.stat().st_size
    if size < needed:
        raise SvctError(f"{path} is cut off: it has {size:,} of {needed:,} bytes. Copy it again.")


def suffix_of(path: Path) -> str:
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def natural_key(path: Path) -> list[str | int]:
    """Sorts `2.tif` before `10.tif`."""
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def words_of(name: str) -> list[str]:
    """`anglesRad_2` -> angles, rad."""
    return re.findall(r"[a-z]+|°", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def describe(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) or "one number"


@dataclass(frozen=True, eq=False)
class FileArray:
    """An array in a file. `open` gives something to slice, and runs only once data is wanted.

    `corrections` names each rule that makes the values differ from those that svct 0.1.0 read
    from the same file. They belong in a recipe, so that an output made then is not reused.
    """

    path: Path
    kind: str
    shape: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], Any]
    notes: tuple[str, ...] = ()
    corrections: tuple[str, ...] = ()
    pixel_size: float | None = None
    """In mm, if the header states it."""

    @cached_property
    def _opened(self) -> Any:
        return self.open()

    def __getitem__(self, key: Any) -> np.ndarray:
        with reading(self.path, self.kind):
            values = np.asarray(self._opened[key])
        # A copy in native byte order, which torch insists on.
        return values.astype(values.dtype.newbyteorder("="))

    def require_real(self) -> None:
        if self.dtype.kind == "c":
            raise SvctError(
                f"{self.path} holds complex numbers. Save their phase, magnitude or real part."
            )
        if self.dtype.kind == "O":
            raise SvctError(
                f"{self.path} holds pickled objects, which are never loaded. "
                "Save a plain array of numbers."
            )
        if self.dtype.kind not in "biuf":
            raise SvctError(f"{self.path} holds text or records ({self.dtype}), not numbers.")
        if 0 in self.shape:
            raise SvctError(f"{self.path} holds an empty array ({describe(self.shape)}).")


@dataclass(frozen=True)
class Frames:
    """Frames that are read one at a time, sliced as one array with frames on its first axis.

    `read(i, key)` gives `frame_i[key]`, so that one detector row of a stack of projections
    never needs the whole stack in memory.
    """

    shape: tuple[int, ...]
    read: Callable[[int, tuple], np.ndarray]

    def __getitem__(self, key: Any) -> np.ndarray:
        parts = list(key) if isinstance(key, tuple) else [key]
        for at, part in enumerate(parts):
            if part is Ellipsis:
                parts[at : at + 1] = [slice(None)] * (len(self.shape) - len(parts) + 1)
                break
        first, *rest = parts or [slice(None)]
        chosen = np.arange(self.shape[0])[first]
        if chosen.ndim == 0:
            return self.read(int(chosen), tuple(rest))
        if chosen.size == 0:
            return self.read(0, tuple(rest))[None][:0]
        # Copied, since a view of one row would keep its whole frame alive.
        return np.stack([np.array(self.read(int(i), tuple(rest))) for i in chosen])

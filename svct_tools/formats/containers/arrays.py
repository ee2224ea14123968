"""What the readers share: arrays known from their headers, and errors that name the file."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.errors import SvctError


class NotTextError(SvctError):
    """A file that should be text is not."""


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


def entries_of(folder: Path) -> list[Path]:
    """A folder's files and folders without the hidden ones, with `2.tif` before `10.tif`."""

    def natural_key(path: Path) -> list[str | int]:
        parts = re.split(r"(\d+)", path.name.lower())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)]

    with reading(folder, "folder"):
        shown = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(shown, key=natural_key)


def read_text(path: Path) -> str:
    """Read a file as UTF-8. Text in a Windows code page loses only its accents."""
    with reading(path, "text"):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise NotTextError(f"{path} is UTF-16 or binary, and svct reads UTF-8. Save it as UTF-8.")
    return text


def words_of(name: str) -> list[str]:
    """`anglesRad_2` -> angles, rad."""
    return re.findall(r"[a-z]+|°", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def describe(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) or "one number"


@dataclass(eq=False)
class FileArray:
    """An array in a file. `open` gives something to slice, and runs only once data is wanted."""

    path: Path
    kind: str
    shape: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], Any]
    notes: tuple[str, ...] = ()
    pixel_size: float | None = None
    """In mm, if the header states it."""
    convert: Callable[[np.ndarray], np.ndarray] | None = None
    """Turns stored numbers into values of `dtype`, where they differ."""
    slice_step: float | None = None
    """The distance between a stack's images in mm, if the header states it."""

    @cached_property
    def _opened(self) -> Any:
        return self.open()

    def __getitem__(self, key: Any) -> np.ndarray:
        with reading(self.path, self.kind):
            opened = self._opened
            if isinstance(opened, np.memmap):  # The pages of a lasting map count as our memory.
                del self._opened
            values = np.asarray(opened[key])
        values = self.convert(values) if self.convert else values
        # A copy in native byte order, which torch insists on.
        return values.astype(values.dtype.newbyteorder("="))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_list(self) -> bool:
        """Whether it is one number or a list, even if stored as a matrix, as MATLAB does."""
        return self.size == max(self.shape, default=1)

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

"""Writing images for other programs, and recognising the files that svct wrote."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svct_tools.errors import SvctError
from svct_tools.formats.export.layout import as_nchw, png_grid

if TYPE_CHECKING:
    import numpy as np

SUFFIXES = (".tif", ".tiff", ".npy", ".nii", ".nii.gz", ".png")
MAX_PNG_PIXELS = 8192**2


def is_export_path(path: Path | str) -> bool:
    return str(path).lower().endswith(SUFFIXES)


def check_export_path(path: Path) -> None:
    if not is_export_path(path):
        raise SvctError(f"Cannot write {path}: its name must end in {', '.join(SUFFIXES)}.")


def check_export(path: Path, shape: tuple[int, ...]) -> None:
    """Refuse an export that its format cannot hold. This is quick, so call it before the work."""
    check_export_path(path)
    count, channels, height, width = as_nchw(shape)
    tiles = math.prod(png_grid(shape)) * channels
    if _suffix(path) == ".png" and tiles * height * width > MAX_PNG_PIXELS:
        raise SvctError(
            f"Cannot write {path}: {count * channels:,} x {height:,} x {width:,} pixels are past "
            f"the limit of {MAX_PNG_PIXELS:,} for one PNG. Write .tif, .npy or .nii.gz."
        )


def levels_path(path: Path, identity: str) -> Path:
    """Where the noise levels of exported sinograms go. Other levels get another name."""
    cut = -len(_suffix(path))
    return path.with_name(f"{path.name[:cut]}.noise-{identity[:8]}{path.name[cut:]}")


def write_images(
    path: Path,
    frames: Iterable["np.ndarray"],
    shape: tuple[int, ...],
    *,
    pixel_size: float | None = None,
    slice_step: float = 1,
    metadata: dict[str, Any],
    channels: Sequence[str] | None = None,
    publisher: AbstractContextManager[Path] | None = None,
) -> None:
    """Write the 2-D `frames` of an (H, W), (N, H, W) or (N, C, H, W) array, given in C order.

    The suffix picks the format. `pixel_size` is in mm, slices lie `slice_step` pixels apart, and
    `channels` names the C axis. A `publisher` gives a scratch file to write instead, and moves it
    to `path` once it is complete.
    """
    from svct_tools.formats.export.writers import FORMATS, Export

    if len(shape) not in (2, 3, 4) or 0 in shape:
        raise ValueError(f"images have 2 to 4 axes, none empty, not {shape}")
    if channels is not None and len(channels) != (shape[1] if len(shape) == 4 else 1):
        raise ValueError(f"the channels {channels} do not match the shape {shape}")
    shape = tuple(map(int, shape))
    check_export(path, shape)
    checked = _checked(frames, shape)
    export = Export(path, checked, shape, pixel_size, slice_step, channels, metadata)
    try:
        with publisher or nullcontext(path) as scratch:
            FORMATS[_suffix(path)].write(scratch, export)
            next(checked, None)  # A writer stops at its last frame, before the count is checked.
    except OSError as error:
        raise SvctError(f"Cannot write {path}: {error.strerror or error}.") from error


def read_metadata(path: Path) -> dict[str, Any] | None:
    """The `metadata` that `write_images` was given, or None if svct did not write this file."""
    record = read_record(path)
    return None if record is None else record["metadata"]


def read_record(path: Path) -> dict[str, Any] | None:
    """That `metadata`, with the layout and the pixel size beside it."""
    from svct_tools.formats.containers.arrays import reading
    from svct_tools.formats.export.writers import FORMATS

    if not is_export_path(path) or not path.is_file():
        return None
    try:
        with reading(path, "svct"):
            record = FORMATS[_suffix(path)].read_record(path)
            ours = record["software"] == "svct"
            return record | {"metadata": dict(record["metadata"])} if ours else None
    except SvctError:
        return None


def _suffix(path: Path) -> str:
    return next(suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix))


def _checked(frames: Iterable["np.ndarray"], shape: tuple[int, ...]) -> Iterator["np.ndarray"]:
    import numpy as np

    for _, frame in zip(range(math.prod(shape[:-2])), frames, strict=True):
        if frame.shape != shape[-2:]:
            raise ValueError(f"a frame of {frame.shape} in images of {shape}")
        yield np.ascontiguousarray(frame, "<f4")

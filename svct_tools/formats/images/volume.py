"""A run of slices as a file holds them, before any window or resizing."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, describe, reading
from svct_tools.formats.containers.contents import Contents

MAX_IMAGE_SIDE = 8192
AIR_HU = -1024.0
HIGHEST_AIR_HU = -900

SliceReader = Callable[[int], np.ndarray]


class NoImagesError(SvctError):
    """A sound file that holds no images. Inside a folder it is skipped."""


@dataclass(frozen=True, eq=False)
class Volume:
    """`open()` gives a function from a slice's number to its (rows, columns) values.

    `patients` has one for each slice, and serves only to number the groups. `aspect` is a pixel's
    height over its width. `other_unit` is one that the file names in the place of Hounsfield's.
    `pixel_size` is a pixel's width, and `positions` are the slices' places along the axis, in mm.
    """

    files: tuple[Path, ...]
    kind: str
    shape: tuple[int, int, int]
    dtype: np.dtype
    open: Callable[[], SliceReader]
    patients: Sequence[Hashable]
    hounsfield: bool = False
    aspect: float = 1.0
    credit: str | None = None
    notes: tuple[str, ...] = ()
    other_unit: str | None = None
    pixel_size: float | None = None
    positions: np.ndarray | None = None

    def __post_init__(self) -> None:
        if max(self.shape[1:]) > MAX_IMAGE_SIDE:
            raise SvctError(
                f"{self.files[0]} has images of {describe(self.shape[1:])} pixels; "
                f"the limit is {MAX_IMAGE_SIDE} a side. Reduce or crop them first."
            )

    def slices(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        """Open the file and read these slices, which have to be finite."""
        with reading(self.files[0], self.kind):
            read = self.open()
            for index in indices:
                if not np.isfinite(values := read(index)).all():
                    raise SvctError(
                        f"Slice {index} of {self.files[0]} has NaN or infinite values. "
                        "Replace them first."
                    )
                yield values


def array_volume(array: FileArray) -> Volume:
    """The images of an (H, W), (N, H, W) or (N, 1, H, W) array.

    A stack is one patient, and so are the single images of one folder.
    """
    path, shape = array.path, array.shape
    if len(shape) < 2 or shape[1:-2] not in ((), (1,)) or 1 in shape[-2:]:
        raise NoImagesError(
            f"{path} holds an array of {describe(shape)}, not images. "
            "Save rows x columns, or slices x rows x columns."
        )
    array.require_real()
    if len(shape) == 3 and shape[2] in (3, 4) and shape[1] > 4:
        raise SvctError(
            f"{path} is {describe(shape)}, with colours or slices on its last axis. "
            "Save grey images as slices x rows x columns."
        )
    single = len(shape) == 2

    def open_slices() -> SliceReader:
        opened = replace(array)  # A copy, so that the file is closed along with the reader.
        return lambda i: opened[... if single else i].reshape(shape[-2:])

    return Volume(
        files=(path,),
        kind=array.kind,
        shape=(1 if single else shape[0], shape[-2], shape[-1]),
        dtype=array.dtype,
        open=open_slices,
        patients=[path.parent] if single else [path] * shape[0],
        notes=array.notes,
        pixel_size=array.pixel_size,
        positions=np.arange(shape[0]) * array.slice_step if array.slice_step else None,
    )


def archive_volume(contents: Contents) -> Volume:
    """The images among named arrays: `hu` (Hounsfield units), `images`, or the only candidate."""
    path, arrays = contents.path, contents.arrays
    names: list[str] = [name for name in ("hu", "images") if name in arrays]
    names = names[:1] or [name for name, array in arrays.items() if len(array.shape) >= 2]
    if not names:
        contents.refuse_pickles()
        raise NoImagesError(f"{path} holds no array with two or more axes.")
    if len(names) > 1:
        raise SvctError(
            f"{path} holds several arrays ({', '.join(names)}). "
            "Name the one to import `images`, or `hu` if it is in Hounsfield units."
        )

    credit, licence = contents.texts.get("credit"), contents.texts.get("licence")
    keys = ("pixel_mm", "z_mm", "series")
    widths, places, series = (arrays[x][...].ravel() if x in arrays else np.zeros(1) for x in keys)
    volume = array_volume(arrays[names[0]])
    patients = [contents.texts.get("patient") or path] * volume.shape[0]
    if "patient" in arrays and arrays["patient"].shape == volume.shape[:1]:
        patients = arrays["patient"][...].tolist()
    return replace(
        volume,
        pixel_size=float(widths[0]) if len(set(widths)) == len(set(series)) == 1 else None,
        positions=places,
        hounsfield=names[0] == "hu",
        patients=patients,
        credit=f"{credit} ({licence})" if credit and licence else credit or licence,
    )

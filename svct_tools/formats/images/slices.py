"""Other people's images, as square float32 slices in [0, 1]."""

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import describe
from svct_tools.formats.images.image_files import find_volumes
from svct_tools.formats.images.resize import fit_square
from svct_tools.formats.images.volume import AIR_HU, MAX_IMAGE_SIDE, Volume
from svct_tools.formats.images.window import Window, choose_window, is_hounsfield


class ImageSource:
    """Slices from many files, read on demand with one volume open at a time.

    `groups` numbers each slice's patient from 0, in order of appearance. `window` is the pair of
    values that became 0 and 1. `credits` and `notes` name no patient and no file; the paths in
    `files` may.
    """

    def __init__(
        self, volumes: Sequence[Volume], size: int, window: Window, notes: Sequence[str]
    ) -> None:
        numbers: dict[Hashable, int] = {}
        patients = [patient for volume in volumes for patient in volume.patients]
        self.groups = [numbers.setdefault(patient, len(numbers)) for patient in patients]
        self.count = len(self.groups)
        self.files = [path for volume in volumes for path in volume.files]
        self.credits = list(dict.fromkeys(volume.credit for volume in volumes if volume.credit))
        self.size = size
        self.window = window
        self.notes = list(notes)
        self._volumes = volumes
        self._next = -1
        self._images: Iterator[np.ndarray] = iter(())

    def read(self, start: int, stop: int) -> np.ndarray:
        """Slices start to stop, as float32 (n, size, size) in [0, 1]."""
        indices = range(self.count)[start:stop]
        if indices.start != self._next:
            self._images = self._images_from(indices.start)
        self._next = indices.stop
        images = list(islice(self._images, len(indices)))
        return np.array(images, np.float32).reshape(-1, self.size, self.size)

    def as_attributes(self) -> dict[str, Any]:
        """What a store keeps of the files. Only a single series has one spacing."""
        kept = {"groups": self.groups, "window": self.window, "credits": self.credits}
        is_one_series = len(self._volumes) == 1 and not any(self.groups)
        spacing = _spacing(self._volumes[0], self.size) if is_one_series else {}
        return kept | spacing | {"hounsfield": is_hounsfield(self._volumes)}

    def _images_from(self, start: int) -> Iterator[np.ndarray]:
        for volume in self._volumes:
            indices, start = range(max(start, 0), volume.shape[0]), start - volume.shape[0]
            if indices:
                yield from (self._convert(values, volume) for values in volume.slices(indices))

    def _convert(self, values: np.ndarray, volume: Volume) -> np.ndarray:
        low, high = self.window
        # Scanners pad with values far below air, which must not bleed into the field of view.
        values = np.maximum(values.astype(np.float64), min(low, AIR_HU))
        scaled = ((values - low) / (high - low)).astype(np.float32)
        return fit_square(scaled, self.size, volume.aspect).clip(0, 1)


def find_images(paths: Sequence[Path], size: int, window: Window | None = None) -> ImageSource:
    """The images in these files and folders. Pixels are read only to choose a missing window."""
    if not 1 <= size <= MAX_IMAGE_SIDE:
        raise SvctError(f"--size must be from 1 to {MAX_IMAGE_SIDE}, not {size}.")
    if window is not None and not -math.inf < window[0] < window[1] < math.inf:
        raise SvctError(f"--window needs LOW below HIGH, not {window[0]:g}:{window[1]:g}.")
    volumes, skipped = find_volumes(paths)
    notes = [f"skipped {reason}: {count:,}" for reason, count in skipped.items()]
    if not volumes:
        where = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
        raise SvctError(
            "; ".join([f"No images in {where}", *notes])
            + ".\nGive DICOM, NIfTI, TIFF, PNG, JPEG, .npy, .npz or Zarr."
        )
    window, reason = choose_window(volumes) if window is None else (window, "")
    mapping = f"{window[0]:g} to {window[1]:g} mapped to [0, 1] and clipped"
    notes.append(f"values taken as {reason}: {mapping} (--window overrides)" if reason else mapping)
    if shapes := sorted({volume.shape[1:] for volume in volumes} - {(size, size)}):
        sizes = ", ".join(map(describe, shapes)) if len(shapes) <= 3 else f"{len(shapes)} sizes"
        notes.append(f"slices resized from {sizes} to {size} x {size}")
    if any(abs(volume.shape[1] * volume.aspect - volume.shape[2]) >= 1 for volume in volumes):
        notes.append("slices padded with 0 to a square")
    notes += dict.fromkeys(note for volume in volumes for note in volume.notes)
    return ImageSource(volumes, size, (float(window[0]), float(window[1])), notes)


def _spacing(volume: Volume, size: int) -> dict[str, Any]:
    """A resized pixel's width in mm, and the slices' places in such pixels, if both are stated."""
    count, rows, columns = volume.shape
    places = np.zeros(1) if count == 1 else volume.positions
    spacing = (volume.pixel_size or 0) * max(rows * volume.aspect, columns) / size
    if places is None or len(set(places)) != count or not 0 < spacing < math.inf:
        return {}
    places = (places - places[0]) / spacing
    return {"spacing": spacing, "positions": (-places if places[-1] < 0 else places).tolist()}

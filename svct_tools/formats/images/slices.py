"""Other people's images, as square float32 slices in [0, 1]."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import describe, reading
from svct_tools.formats.images.image_files import find_volumes
from svct_tools.formats.images.resize import fit_square
from svct_tools.formats.images.volume import AIR_HU, MAX_IMAGE_SIDE, SliceReader, Volume
from svct_tools.formats.images.window import Window, choose_window, finite_slice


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
        self.groups: list[int] = []
        for volume in volumes:
            self.groups += [numbers.setdefault(volume.patient, len(numbers))] * volume.shape[0]
        self.count = len(self.groups)
        self.files = [path for volume in volumes for path in volume.files]
        self.credits = list(dict.fromkeys(volume.credit for volume in volumes if volume.credit))
        self.corrections = sorted({rule for volume in volumes for rule in volume.corrections})
        self.size = size
        self.window = window
        self.notes = list(notes)
        self._volumes = volumes
        self._starts = np.cumsum([0, *(volume.shape[0] for volume in volumes)])
        self._open: tuple[Volume, SliceReader] | None = None

    def read(self, start: int, stop: int) -> np.ndarray:
        """Slices start to stop, as float32 (n, size, size) in [0, 1]."""
        indices = range(self.count)[start:stop]
        images = np.empty((len(indices), self.size, self.size), np.float32)
        for image, index in zip(images, indices, strict=True):
            number = int(np.searchsorted(self._starts, index, side="right")) - 1
            image[:] = self._convert(self._volumes[number], index - int(self._starts[number]))
        return images

    def _convert(self, volume: Volume, index: int) -> np.ndarray:
        with reading(volume.files[0], volume.kind):
            if self._open is None or self._open[0] is not volume:
                self._open = None  # Free the last volume before loading the next.
                self._open = volume, volume.open()
            values = finite_slice(volume, index, self._open[1](index))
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
    notes += _resizing_notes(volumes, size)
    notes += dict.fromkeys(note for volume in volumes for note in volume.notes)
    return ImageSource(volumes, size, (float(window[0]), float(window[1])), notes)


def _resizing_notes(volumes: Sequence[Volume], size: int) -> list[str]:
    resized: Counter[str] = Counter()
    padded = 0
    for volume in volumes:
        count, rows, columns = volume.shape
        if (rows, columns) != (size, size):
            resized[describe((rows, columns))] += count
        if abs(rows * volume.aspect - columns) >= 1:
            padded += count
    notes = []
    if resized:
        shapes = ", ".join(resized) if len(resized) <= 3 else f"{len(resized)} sizes"
        notes.append(f"slices resized from {shapes} to {size} x {size}: {resized.total():,}")
    if padded:
        notes.append(f"slices padded with 0 to a square: {padded:,}")
    return notes

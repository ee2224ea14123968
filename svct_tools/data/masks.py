"""A region that a user drew, in any format that svct reads, a slice at a time."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import numpy as np

from svct_tools.console import say, warn
from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import describe, require_content, suffix_of
from svct_tools.formats.images.dicom import is_dicom
from svct_tools.formats.images.image_files import find_volumes
from svct_tools.formats.images.volume import Volume, array_volume
from svct_tools.formats.scans.any_container import is_folder, open_container

# It divides 0 from 1, 255 or a label, and the unlikely from the likely in a map of probabilities.
INSIDE = 0.5
# JPEG leaves ripples in the black around a white shape.
JPEG, INSIDE_JPEG = (".jpg", ".jpeg"), 127.5
IMAGES = (".nii", ".nii.gz", ".png", ".tif", ".tiff", *JPEG)
_FORMATS = "Give the mask as PNG, TIFF, NIfTI, DICOM, .npy, .npz, .h5, .mat, .mrc, .csv or Zarr."


def read_mask(path: Path, shape: tuple[int, int, int]) -> Iterator[np.ndarray]:
    """Which pixels are inside, for each slice of (N, H, W). One image serves for all."""
    volumes = _volumes(path)
    count = sum(volume.shape[0] for volume in volumes)
    for volume in volumes:
        if count not in (1, shape[0]) or volume.shape[1:] != shape[1:]:
            found = volume.shape[1:] if count == 1 else (count, *volume.shape[1:])
            raise SvctError(
                f"The mask {path} is {describe(found)}. Give one of {describe(shape[1:])}, or of "
                f"{describe(shape)} with the slices first.\n`svct export` writes images to draw on."
            )
    share = np.mean([inside.mean() for inside in _slices(volumes)])
    if not share:
        raise SvctError(f"The mask {path} is empty. Mark the region with 1, or in white.")
    if share == 1:
        warn(f"the mask {path} holds every pixel. Outside the region it must be 0, or black.")
    else:
        say(f"Mask: {100 * share:.3g}% of the pixels")
    return repeat(next(_slices(volumes)), shape[0]) if count == 1 else _slices(volumes)


def _volumes(path: Path) -> list[Volume]:
    require_content(path)
    if is_folder(path) or suffix_of(path) in IMAGES or (path.is_file() and is_dicom(path)):
        if not (volumes := find_volumes([path])[0]):
            raise SvctError(f"The mask {path} holds no images.\n{_FORMATS}")
        return volumes
    try:
        arrays = open_container(path).arrays
    except SvctError as error:
        raise SvctError(f"{str(error).splitlines()[0]}\n{_FORMATS}") from None
    names = [name for name in arrays if name.split("/")[-1].lower() == "mask"]
    names = names or [name for name, array in arrays.items() if not array.is_list]
    if len(names) != 1:
        raise SvctError(f"{path} holds {len(names)} arrays of images. Save one, named `mask`.")
    return [array_volume(arrays[names[0]])]


def _slices(volumes: list[Volume]) -> Iterator[np.ndarray]:
    for volume in volumes:
        level = INSIDE_JPEG if suffix_of(volume.files[0]) in JPEG else INSIDE
        yield from (values > level for values in volume.slices(range(volume.shape[0])))

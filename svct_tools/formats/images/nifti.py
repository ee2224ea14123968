"""NIfTI volumes in any orientation, as axial slices that look like DICOM's."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.formats.containers.arrays import FileArray, reading, require_length, suffix_of
from svct_tools.formats.containers.units import millimetres_in
from svct_tools.formats.images.volume import NoImagesError, SliceReader, Volume


def nifti_volume(path: Path) -> Volume:
    """Columns run to the patient's left, rows to the back, and slices from feet to head."""
    import nibabel
    from nibabel import orientations

    with reading(path, "NIfTI"):
        image: Any = nibabel.load(path)
        header, proxy = image.header, image.dataobj
        dtype = header.get_data_dtype()
        FileArray(path, "NIfTI", image.shape, dtype, lambda: proxy).require_real()
        if suffix_of(path) == ".nii":
            require_length(path, proxy.offset + math.prod(image.shape) * dtype.itemsize)
        notes = []
        turn = lps = orientations.axcodes2ornt("LPS")
        if header["sform_code"] or header["qform_code"]:
            turn = orientations.io_orientation(image.affine)
        else:
            notes.append("NIfTI with no orientation, read in the order stored")
        turn = orientations.ornt_transform(turn, lps)
    stored_shape = (*image.shape, 1, 1)[:3]
    if sum(length > 1 for length in stored_shape) < 2:
        raise NoImagesError(f"{path} holds a line of values, not images.")
    if math.prod(image.shape[3:]) > 1:
        notes.append("4-D NIfTI: only the first volume is read")

    # The stored axis behind slices, rows and columns. A single plane stays one image.
    stored_axes = np.argsort(turn[:, 0])
    order = sorted((2, 1, 0), key=lambda axis: stored_shape[stored_axes[axis]] > 1)
    count, rows, columns = (stored_shape[stored_axes[axis]] for axis in order)
    depth, height, width = nibabel.affines.voxel_sizes(image.affine)[stored_axes[order]]
    unit = header.get_xyzt_units()[0]
    # With no unit the sizes are in mm, unless they are the 1 that programs write for none.
    mm = millimetres_in(unit) or (None if depth == height == width == 1 else 1.0)
    scaled = (proxy.slope, proxy.inter) != (1, 0)

    def open_slices() -> SliceReader:
        # Unscaled, a compressed volume takes its stored size in memory and a plain one is mapped.
        stored = proxy.get_unscaled()
        first = stored[(..., *[0] * (stored.ndim - 3))].reshape(stored_shape)
        slices = orientations.apply_orientation(first, turn).transpose(order)
        return lambda i: slices[i] * float(proxy.slope) + float(proxy.inter)

    return Volume(
        files=(path,),
        kind="NIfTI",
        shape=(count, rows, columns),
        dtype=np.dtype(float) if scaled else dtype,
        open=open_slices,
        patients=[path] * count,
        aspect=round(float(height / width), 4),
        notes=tuple(notes),
        pixel_size=mm and float(width) * mm,
        positions=np.arange(count) * float(depth) * mm if mm else None,
    )

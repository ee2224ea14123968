"""Choosing the reader for a file by its suffix."""

from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import suffix_of
from svct_tools.formats.containers.binary import BINARY_SUFFIXES, headerless, is_binary
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.mrc import MRC_SUFFIXES, open_mrc
from svct_tools.formats.containers.numpy_files import open_npy, open_npz
from svct_tools.formats.containers.pictures import open_picture
from svct_tools.formats.containers.tiff import open_tiff
from svct_tools.formats.containers.zarr_files import is_zarr, open_zarr
from svct_tools.formats.scans.angles import TILT_SUFFIXES
from svct_tools.formats.scans.text_sinogram import open_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc")


def is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def open_container(path: Path) -> Contents:
    """A file or a Zarr folder."""
    if path.is_dir():
        return open_zarr(path)
    match suffix := suffix_of(path):
        case ".npy":
            return Contents(path, {"": open_npy(path)})
        case ".npz":
            return open_npz(path)
        case ".tif" | ".tiff":
            return Contents(path, {"": open_tiff(path)})
        case ".png":
            return Contents(path, {"": open_picture(path)})
        case ".h5" | ".hdf5" | ".hdf" | ".he5" | ".nx" | ".nxs":
            from svct_tools.formats.containers.hdf5 import open_hdf5

            return open_hdf5(path)
        case ".mat":
            from svct_tools.formats.containers.matlab import open_mat

            return open_mat(path)
    if suffix in MRC_SUFFIXES:
        return Contents(path, {"": open_mrc(path)})
    if is_table(path):
        return open_text(path)
    raise _refusal(path)


def is_table(path: Path) -> bool:
    suffix = suffix_of(path)
    return suffix in TEXT_SUFFIXES and not (suffix == ".dat" and is_binary(path))


def _refusal(path: Path) -> SvctError:
    suffix = suffix_of(path)
    if suffix in (*BINARY_SUFFIXES, ".dat"):
        return headerless(path)
    if suffix in (".dcm", ".nii", ".nii.gz", ".jpg", ".jpeg"):
        return SvctError(
            f"{path} is in a format for images, not sinograms. "
            "To simulate a scan of it, run `svct import FILE | svct project`."
        )
    if suffix in TILT_SUFFIXES:
        return SvctError(f"{path} holds only angles. Name the stack that goes with it.")
    return SvctError(
        f"{path} is not a kind of sinogram file that svct reads.\nGive .npy, .npz, .tif, .png, "
        ".mrc, .h5, .nxs, .mat, .csv, .txt, Zarr, a folder of TIFFs, its .xtekct or SkyScan .log."
    )

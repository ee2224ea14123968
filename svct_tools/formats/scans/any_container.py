"""Choosing the reader for a file by its suffix."""

from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import NotTextError, require_content, suffix_of
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.fits import FITS_SUFFIXES, open_fits
from svct_tools.formats.containers.mrc import MRC_SUFFIXES, open_mrc
from svct_tools.formats.containers.numpy_files import open_npy, open_npz
from svct_tools.formats.containers.pictures import open_picture
from svct_tools.formats.containers.tiff import TIFF_SUFFIXES, open_tiff
from svct_tools.formats.containers.zarr_files import is_zarr, open_zarr
from svct_tools.formats.scans.angles import TILT_SUFFIXES
from svct_tools.formats.scans.text_sinogram import open_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc")
BINARY_SUFFIXES = (".raw", ".bin", ".img", ".vol", ".f32", ".u16")
ARRAY_READERS = {
    ".npy": open_npy,
    ".png": open_picture,
    **dict.fromkeys(TIFF_SUFFIXES, open_tiff),
    **dict.fromkeys(FITS_SUFFIXES, open_fits),
    **dict.fromkeys(MRC_SUFFIXES, open_mrc),
}
"""For the formats that hold one array, with no name."""


def is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def open_container(path: Path) -> Contents:
    """Open a file or a Zarr folder."""
    require_content(path)
    if path.is_dir():
        return open_zarr(path)
    match suffix := suffix_of(path):
        case ".npz":
            return open_npz(path)
        case ".h5" | ".hdf5" | ".hdf" | ".he5" | ".nx" | ".nxs":
            from svct_tools.formats.containers.hdf5 import open_hdf5

            return open_hdf5(path)
        case ".mat":
            from svct_tools.formats.containers.matlab import open_mat

            return open_mat(path)
        case ".dat":
            try:
                return open_text(path)
            except NotTextError:
                raise _headerless(path, "is not UTF-8 text, and has") from None
        case ".dcm" | ".nii" | ".nii.gz" | ".jpg" | ".jpeg":
            raise SvctError(
                f"{path} is in a format for images, not sinograms. "
                "To simulate a scan of it, run `svct import FILE | svct project`."
            )
    if suffix in ARRAY_READERS:
        return Contents(path, {"": ARRAY_READERS[suffix](path)})
    if suffix in TEXT_SUFFIXES:
        return open_text(path)
    if suffix in BINARY_SUFFIXES:
        raise _headerless(path, "is binary, with")
    if suffix in TILT_SUFFIXES:
        raise SvctError(f"{path} holds only angles. Name the stack that goes with it.")
    raise SvctError(
        f"{path} is not a kind of file that svct reads.\nGive .npy, .npz, .tif, .png, .fits, .mrc, "
        ".h5, .nxs, .mat, .csv, .txt, Zarr, a folder of frames, its .xtekct or SkyScan .log."
    )


def _headerless(path: Path, kind: str) -> SvctError:
    return SvctError(
        f"{path} {kind} no header to give its type and shape. Convert it to .npy, with your own "
        "type (such as 'float32' or 'uint16') and sizes:\n"
        f"numpy.save({str(path.with_suffix('.npy'))!r}, numpy.fromfile({str(path)!r}, 'float32')"
        ".reshape(VIEWS, -1, DETECTORS))"
    )

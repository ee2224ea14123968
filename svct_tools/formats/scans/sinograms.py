"""Opening a sinogram file of any format."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import require_content, suffix_of
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.numpy_files import open_npy, open_npz
from svct_tools.formats.containers.pictures import open_picture
from svct_tools.formats.containers.tiff import open_tiff
from svct_tools.formats.containers.zarr_files import is_zarr, open_zarr
from svct_tools.formats.export.files import read_metadata, read_record, states_acquisition
from svct_tools.formats.scans.named_scan import scan_from
from svct_tools.formats.scans.raw_scan import Exported, RawScan
from svct_tools.formats.scans.scan_folder import open_folder
from svct_tools.formats.scans.text_sinogram import open_text
from svct_tools.store.metadata import bad_value


def open_scan(path: Path, array: str | None = None) -> RawScan:
    """The sinogram or stack in a file or folder. `array` chooses among several.

    Only headers and angles are read, except from text. Slice the result with integers and
    ascending slices, which every format supports.
    """
    require_content(path)
    contents = _contents(path)
    own = [] if path.is_dir() and not is_zarr(path) else [path]
    raw = replace(scan_from(contents, array), files=tuple(dict.fromkeys(own + contents.elsewhere)))
    return _with_record(raw, path)


def _with_record(raw: RawScan, path: Path) -> RawScan:
    """Sinograms from `svct export` state their geometry and noise. A PNG holds only their looks."""
    found = None if suffix_of(path) == ".png" else read_record(path)
    if not found or found["metadata"].get("kind") != "sinograms":
        return raw
    record, pixel_size = found["metadata"], found.get("pixel_size_mm")
    if key := bad_value(record | {"pixel_size": pixel_size}):
        raise SvctError(
            f"The record of {path} has no valid {key!r}. Put it right, or export again."
        )
    levels, files, notes = None, raw.files, raw.notes
    if stated := record.get("noise_file"):
        beside = path.with_name(Path(stated["name"]).name)
        if (read_metadata(beside) or {}).get("id") == stated["id"]:
            levels, files = _contents(beside).arrays[""], (*files, beside)
        else:
            notes += (f"Keep {beside.name} beside {path.name}: without it, noise counts as even.",)
    return replace(
        raw,
        axes="svd"[-len(raw.data.shape) :],
        angles=np.array(record["angles"]) if record.get("angles") else None,
        angle_unit="radians",
        sigma_y=record.get("sigma_y") or None,
        exported=Exported(record, pixel_size, levels, states_acquisition(record)),
        files=files,
        notes=notes,
    )


def _contents(path: Path) -> Contents:
    if path.is_dir():
        return open_zarr(path) if is_zarr(path) else open_folder(path)
    match suffix_of(path):
        case ".npy":
            return Contents(path, {"": open_npy(path)})
        case ".npz":
            return open_npz(path)
        case ".tif" | ".tiff":
            return Contents(path, {"": open_tiff(path)})
        case ".png":
            return Contents(path, {"": open_picture(path)})
        case ".csv" | ".tsv" | ".txt" | ".dat" | ".asc":
            return open_text(path)
        case ".h5" | ".hdf5" | ".hdf" | ".he5" | ".nx" | ".nxs":
            from svct_tools.formats.containers.hdf5 import open_hdf5

            return open_hdf5(path)
        case ".mat":
            from svct_tools.formats.containers.matlab import open_mat

            return open_mat(path)
        case ".dcm" | ".nii" | ".nii.gz" | ".jpg" | ".jpeg":
            raise SvctError(
                f"{path} is in a format for images, not sinograms. "
                "To simulate a scan of it, run `svct import FILE | svct project`."
            )
    raise SvctError(
        f"{path} is not a kind of sinogram file that svct reads.\n"
        "Give .npy, .npz, .tif, .png, .h5, .nxs, .mat, .csv, .txt, Zarr or a folder of TIFFs."
    )

"""Exported files: their names, their limits, and the record that svct leaves in them."""

import gzip
import json
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from svct_tools.errors import SvctError
from svct_tools.formats.export.axis import Axis
from svct_tools.store.scratch import sidecar_of

# These are one layout of HDF5, in which the arrays have names and coordinates.
NETCDF_SUFFIXES = (".vtkhdf", ".nc")
SUFFIXES = (".tif", ".tiff", ".npy", ".nii", ".nii.gz", ".png", *NETCDF_SUFFIXES)
MAX_PNG_PIXELS = 8192**2
TIFF_RECORD_TAG = 65000


def is_export_path(path: Path | str) -> bool:
    return str(path).lower().endswith(SUFFIXES)


def is_netcdf_path(path: Path | None) -> bool:
    return str(path).lower().endswith(NETCDF_SUFFIXES)


def check_export_path(path: Path) -> None:
    if not is_export_path(path):
        raise SvctError(f"Cannot write {path}: its name must end in {', '.join(SUFFIXES)}.")


def check_export(
    path: Path, shape: tuple[int, ...], positions: Sequence[float] = (), series: bool = False
) -> None:
    """Refuse an export that its format cannot hold. This is quick, so call it before the work.

    In a `series`, `shape` is that of a frame. `positions` are those of the slices.
    """
    check_export_path(path)
    if series and export_suffix(path) == ".png":
        raise SvctError(
            f"Cannot write {path}: a PNG cannot hold a series. Write .vtkhdf, .nc, .tif, .npy or "
            ".nii.gz, or draw it with `svct show`."
        )
    if export_suffix(path) == ".vtkhdf" and positions[1:] and not Axis(sorted(positions)).step:
        raise SvctError(
            f"Cannot write {path}: VTK needs evenly spaced slices. Choose --slices such as ::4, "
            "or write .nc, which holds the position of each."
        )
    count, channels, height, width = as_nchw(shape)
    tiles = math.prod(png_grid(shape)) * channels
    if export_suffix(path) == ".png" and tiles * height * width > MAX_PNG_PIXELS:
        raise SvctError(
            f"Cannot write {path}: {count * channels:,} x {height:,} x {width:,} pixels are past "
            f"the limit of {MAX_PNG_PIXELS:,} for one PNG. Write .tif, .npy or .nii.gz."
        )


def as_nchw(shape: tuple[int, ...]) -> tuple[int, ...]:
    """An (H, W), (N, H, W) or (N, C, H, W) shape with all four axes."""
    return (*(*shape[:-2], 1, 1)[:2], *shape[-2:])


def png_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of items that make a PNG about square."""
    count, channels, _, _ = as_nchw(shape)
    across = min(count, math.ceil(math.sqrt(count / channels)))
    return math.ceil(count / across), across


def levels_path(path: Path, identity: str) -> Path:
    """Where the noise levels of exported sinograms go. Other levels get another name."""
    cut = -len(export_suffix(path))
    return path.with_name(f"{path.name[:cut]}.noise-{identity[:8]}{path.name[cut:]}")


def read_metadata(path: Path) -> dict[str, Any] | None:
    """The `metadata` of the `Export` that was written, or None if svct did not write this file."""
    record = read_record(path)
    return None if record is None else record["metadata"]


def read_record(path: Path) -> dict[str, Any] | None:
    """That `metadata`, with the layout and the pixel size beside it."""
    from svct_tools.formats.containers.arrays import reading

    if not is_export_path(path) or not path.is_file():
        return None
    try:
        with reading(path, "svct"):
            record = json.loads(_record_text(path))
            ours = record["software"] == "svct"
            return record | {"metadata": dict(record["metadata"])} if ours else None
    except SvctError:
        return None


def export_suffix(path: Path) -> str:
    return next(suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix))


def crc32_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _record_text(path: Path) -> str | bytes:
    match export_suffix(path):
        case ".tif" | ".tiff":
            from svct_tools.formats.containers.tiff import quiet_tiff

            with quiet_tiff(path) as tiff:
                return tiff.pages.first.tags[TIFF_RECORD_TAG].value
        case ".png":
            from PIL import Image

            from svct_tools.formats.containers.pictures import PNG_KEY

            with Image.open(path, formats=("PNG",)) as picture:
                return picture.info[PNG_KEY]
        case ".vtkhdf" | ".nc":
            import h5py

            with path.open("rb") as stream, h5py.File(stream) as hdf5:
                return hdf5.attrs["svct"]
        case ".npy":
            text = sidecar_of(path).read_text()
            if json.loads(text)["crc32"] != crc32_of(path):
                raise ValueError("the sidecar describes another array")
            return text
    import nibabel

    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        second = int.from_bytes(file.read(4), "little") == nibabel.Nifti2Header.sizeof_hdr
        file.seek(0)
        kind = nibabel.Nifti2Header if second else nibabel.Nifti1Header
        return kind.from_fileobj(file, check=False).extensions[0].get_content()

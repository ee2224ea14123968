"""Writing images for other programs, in the format that a file's name asks for."""

import gzip
import json
import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from svct_tools.console import warn
from svct_tools.formats.containers.pictures import PNG_KEY, PNG_WHITE
from svct_tools.formats.export.axis import Axis
from svct_tools.formats.export.files import (
    TIFF_RECORD_TAG,
    as_nchw,
    crc32_of,
    export_suffix,
    png_grid,
)
from svct_tools.store.scratch import sidecar_of

# A classic TIFF ends at 4 GiB, of which its tags need some.
CLASSIC_TIFF_BYTES = 2**32 - 2**26

_NIFTI1_MAX_LENGTH = 2**15 - 1
# In mm. TIFF holds a resolution as the ratio of two 32-bit numbers.
_SPACINGS = (1e-9, 1e9)


@dataclass(frozen=True)
class Export:
    """The 2-D `images`, in C order, of an (H, W), (N, H, W) or (N, C, H, W) array.

    `pixel_size` is in mm, slices lie `slice_step` pixels apart, and `channels` names the C axis.
    `axes` has the coordinates z, y and x. A series has t before those, and first in its `shape`.
    """

    images: Iterable[np.ndarray]
    shape: tuple[int, ...]
    metadata: dict[str, Any]
    pixel_size: float | None = None
    slice_step: float = 1
    channels: Sequence[str] | None = None
    axes: Mapping[str, Axis] = field(default_factory=dict)
    unit: str = ""

    @property
    def is_series(self) -> bool:
        return "t" in self.axes

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.shape[self.is_series :]

    def write(self, path: Path) -> None:
        """The suffix picks the format."""
        _WRITERS[export_suffix(path)](path, self)

    def float32_images(self) -> Iterator[np.ndarray]:
        for image in self.images:
            with np.errstate(over="ignore"):  # A sample that diverged may become infinite.
                single = np.asarray(image, "<f4")
            yield single

    def image_bytes(self) -> Iterator[bytes]:
        """Given arrays, a writer would go through NumPy, whose errors do not say "disk full"."""
        return (image.tobytes() for image in self.float32_images())

    def spacing(self) -> float | None:
        """The pixel size, if a header can hold it."""
        if self.pixel_size and not _SPACINGS[0] <= self.pixel_size <= _SPACINGS[1]:
            warn(
                f"the file cannot state a pixel size of {self.pixel_size:g} mm, so only "
                "svct's record has it. Check that --pixel-size is in mm."
            )
            return None
        return self.pixel_size

    def time_step(self) -> float | None:
        """The seconds from one frame to the next, if a header can hold them."""
        times = self.axes.get("t", Axis(()))
        if times.values[1:] and (times.step or 0) <= 0:
            warn("the frames are not evenly spaced, so only svct's record has their times.")
            return None
        return times.step if times.unit else None

    def record(self, **more: Any) -> str:
        """What svct says about the file, as ASCII JSON."""
        layout = {"shape": self.shape, "channels": self.channels, "pixel_size_mm": self.pixel_size}
        return json.dumps({"software": "svct", **layout, **more, "metadata": self.metadata})


def _write_tiff(path: Path, export: Export) -> None:
    """An ImageJ hyperstack; past 4 GiB, which that cannot hold, an OME BigTIFF."""
    import tifffile

    big = 4 * math.prod(export.shape) > CLASSIC_TIFF_BYTES
    size, record = export.spacing(), export.record()
    axes = "T" * export.is_series + {2: "YX", 3: "ZYX", 4: "ZCYX"}[len(export.frame_shape)]
    tags: dict[str, Any] = {"axes": axes}
    interval = export.time_step()
    unit, width = "mm" if size else "pixel", size or 1
    depth, calibrated = width * export.slice_step, size or export.slice_step != 1
    if big:
        for axis, length in {"X": width, "Y": width, "Z": depth}.items() if calibrated else ():
            tags |= {f"PhysicalSize{axis}": length, f"PhysicalSize{axis}Unit": unit}
        if interval:
            tags |= {"TimeIncrement": interval, "TimeIncrementUnit": "s"}
        if export.channels:
            tags["Channel"] = {"Name": list(export.channels)}
    else:
        tags |= {"Info": record, "mode": "grayscale"}
        if calibrated:
            tags |= {"unit": unit, "spacing": depth}
        if interval:
            tags["finterval"] = interval
        if export.metadata.get("unit"):
            tags["vunit"] = json.dumps(export.unit)[1:-1]  # ImageJ reads the same escapes.
        if export.channels:
            tags["Labels"] = list(export.channels) * math.prod(export.shape[:-3])
    with tifffile.TiffWriter(path, bigtiff=big, ome=big, imagej=not big, byteorder="<") as tiff:
        tiff.write(
            export.image_bytes(),
            shape=export.shape,
            dtype="<f4",
            photometric="minisblack",
            rowsperstrip=export.shape[-2],
            resolution=(1 / size, 1 / size) if size else None,
            resolutionunit="NONE",
            metadata=tags,
            extratags=[(TIFF_RECORD_TAG, "s", 0, record, True)],
        )


def _write_npy(path: Path, export: Export) -> None:
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": export.shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(export.image_bytes())
    # The checksum ties the sidecar to this array, and not to a later one of the same name.
    sidecar_of(path).write_text(export.record(crc32=crc32_of(path)) + "\n")


def _write_nii(path: Path, export: Export) -> None:
    with path.open("wb") as file:
        _stream_nifti(file, export)


def _write_nii_gz(path: Path, export: Export) -> None:
    # Channels are written out of order, which gzip cannot do.
    with tempfile.TemporaryFile(dir=path.parent) as plain, path.open("wb") as file:
        _stream_nifti(plain, export)
        plain.seek(0)
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
            shutil.copyfileobj(plain, packed)


def _stream_nifti(file: IO[bytes], export: Export) -> None:
    """(W, H, N) or (W, H, N, C), in LPS orientation. A series has time as its fourth axis."""
    import nibabel

    count, channels, height, width = as_nchw(export.frame_shape)
    frames = export.shape[0] if export.is_series else 1
    fits = max(export.shape) <= _NIFTI1_MAX_LENGTH
    header = (nibabel.Nifti1Header if fits else nibabel.Nifti2Header)(endianness="<")
    header.set_data_dtype("<f4")
    if export.is_series:
        header.set_data_shape((width, height, count, frames, channels)[: 4 + (channels > 1)])
    else:
        header.set_data_shape((width, height, count, channels)[: max(3, len(export.shape))])
    spacing = export.spacing()
    size = spacing or 1
    affine = np.diag([-size, -size, size * export.slice_step, 1])
    header.set_qform(affine, code="aligned")
    header.set_sform(affine, code="aligned")
    if interval := export.time_step():
        header["pixdim"][4], header["toffset"] = interval, export.axes["t"].values[0]
    header.set_xyzt_units("mm" if spacing else "unknown", "sec" if interval else "unknown")
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", export.record().encode()))
    header.write_to(file)
    for index, image in enumerate(export.image_bytes()):
        item, channel = divmod(index, channels)
        file.seek(header.get_data_offset() + (channel * frames * count + item) * len(image))
        file.write(image)


def _write_netcdf(path: Path, export: Export) -> None:
    from svct_tools.formats.export.netcdf import write_netcdf

    count = as_nchw(export.frame_shape)[1]
    unnamed = [f"sample_{number}" for number in range(count)] if count > 1 else ["value"]
    names = export.channels or unnamed
    write_netcdf(path, export.float32_images(), names, export.axes, export.unit, export.record())


def _write_png(path: Path, export: Export) -> None:
    """Items in a grid, with an item's channels side by side.

    Each channel has its own range, or a standard deviation would be black beside its mean.
    """
    from PIL import Image, PngImagePlugin

    count, channels, height, width = as_nchw(export.shape)
    down, across = png_grid(export.shape)
    images = np.array(list(export.float32_images())).reshape(count, channels, height, width)
    tiles = np.zeros((down * across, channels, height, width), np.uint16)
    ranges = []
    for channel in range(channels):
        values = images[:, channel]
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
        scaled = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)
        tiles[:count, channel] = (scaled * PNG_WHITE).round()
        ranges.append([low, high])
    grid = tiles.reshape(down, across * channels, height, width).swapaxes(1, 2)
    text = PngImagePlugin.PngInfo()
    text.add_text(PNG_KEY, export.record(ranges=ranges))
    Image.fromarray(grid.reshape(down * height, -1)).save(path, "PNG", pnginfo=text)


_WRITERS = {
    ".tif": _write_tiff,
    ".tiff": _write_tiff,
    ".npy": _write_npy,
    ".nii": _write_nii,
    ".nii.gz": _write_nii_gz,
    ".png": _write_png,
    ".vtkhdf": _write_netcdf,
    ".nc": _write_netcdf,
}

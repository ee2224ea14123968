"""TIFF files of one page or many, as grey arrays."""

import logging
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, Frames, reading, require_length
from svct_tools.formats.containers.pictures import COLOUR_NOTE, to_grey
from svct_tools.formats.containers.tiff_levels import find_levels
from svct_tools.formats.containers.units import millimetres_in, square_pixel

TIFF_SUFFIXES = (".tif", ".tiff")


def open_tiff(path: Path, as_picture: bool = False) -> FileArray:
    """An uncompressed stack is mapped into memory, and any other decoded page by page.

    `as_picture` takes colours and inverted greys as they look. Otherwise they are refused.
    """
    with reading(path, "TIFF"), quiet_tiff(path) as tiff:
        pages = [page for page in tiff.pages if not page.is_reduced]
        _require_whole(path, tiff, pages)
        first, series = pages[0], tiff.series[0]
        _require_decoder(path, first)
        if any(page.shape != first.shape for page in pages):
            raise SvctError(f"{path} has pages of different sizes. Save one stack in a file.")
        # Pages that were appended one by one are a series each.
        one_series = series.size >= len(pages) * first.size
        shape = series.shape if one_series else (len(pages), *first.shape)
        offset = series.dataoffset if one_series else None
        dtype = first.dtype.newbyteorder(tiff.byteorder)
        # tifffile may mark any axis of 3 or 4 as colour, but pictures are never float.
        colour = first.axes.endswith("S") and dtype.kind == "u"
        levels = find_levels(path, tiff, pages, as_picture)
        pixel_size, slice_step = _spacing(tiff)
    starts = [page.offset for page in pages]
    if colour:
        shape, offset = shape[:-1], None
    if offset is not None:
        require_length(path, offset + math.prod(shape) * dtype.itemsize)

    def decode(chosen: list[int]) -> np.ndarray:
        with quiet_tiff(path) as tiff:
            # Seeking to a page avoids walking through all those before it.
            values = np.stack([_page_at(tiff, start).asarray() for start in chosen])
        return to_grey(values, path, as_picture) if colour else values

    def open_pages() -> Any:
        if offset is not None:
            return np.memmap(path, dtype, "r", offset, shape)
        if len(shape) > 2 and shape[0] == len(starts):
            return Frames(shape, lambda i, key: decode([starts[i]]).reshape(shape[1:])[key])
        return decode(starts).reshape(shape)

    notes = levels.notes + ((COLOUR_NOTE,) if colour else ())
    return FileArray(
        path, "TIFF", shape, levels.dtype, open_pages, notes, pixel_size, levels.convert, slice_step
    )


@contextmanager
def quiet_tiff(path: Path) -> Iterator[Any]:
    """Open a TIFF without tifffile's log of its faults, which we report ourselves."""
    import tifffile

    log = logging.getLogger("tifffile")
    disabled, log.disabled = log.disabled, True
    try:
        with tifffile.TiffFile(path) as tiff:
            yield tiff
    finally:
        log.disabled = disabled


def _spacing(tiff: Any) -> tuple[float | None, float | None]:
    """Of pixels and of pages in mm, from OME's or ImageJ's metadata. Dots per inch do not count."""
    try:
        if tiff.is_ome:
            stated = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels")[0].attrib
            width, height, depth = (float(stated.get(f"PhysicalSize{x}", 0)) for x in "XYZ")
            unit = stated.get("PhysicalSizeXUnit", "um")
        else:
            stated = tiff.imagej_metadata or {}
            width, height = (1 / count for count in tiff.pages[0].resolution)
            depth, unit = float(stated.get("spacing", 0)), str(stated["unit"])
    except (LookupError, ValueError, ZeroDivisionError, ElementTree.ParseError):
        return None, None
    return square_pixel(width, height, unit), depth * (millimetres_in(unit) or 0) or None


def _page_at(tiff: Any, offset: int) -> Any:
    import tifffile

    tiff.filehandle.seek(offset)
    return tifffile.TiffPage(tiff, index=0)


def _require_whole(path: Path, tiff: Any, pages: list[Any]) -> None:
    """tifffile reads a cut-off stack as a shorter one. A whole one ends its chain of pages in 0."""
    if not pages:
        raise SvctError(f"{path} is cut off: it has no pages. Copy it again.")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    (following,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if following or promised * pages[0].size > tiff.series[0].size:
        raise SvctError(f"{path} is cut off: some of its pages are missing. Copy it again.")
    require_length(path, pages[-1].dataoffsets[-1] + pages[-1].databytecounts[-1])


def _require_decoder(path: Path, page: Any) -> None:
    from tifffile import TIFF

    if page.compression not in TIFF.DECOMPRESSORS or page.predictor not in TIFF.UNPREDICTORS:
        name = getattr(page.compression, "name", page.compression)
        raise SvctError(f"{path} is compressed with {name}, which needs `pip install imagecodecs`.")

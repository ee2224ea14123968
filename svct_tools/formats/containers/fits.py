"""FITS files, as the cameras of neutron beamlines write them."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, reading, require_length

FITS_SUFFIXES = (".fits", ".fit", ".fts")
_BLOCK, _CARD = 2880, 80
_TYPES = {"8": "u1", "16": ">i2", "32": ">i4", "64": ">i8", "-32": ">f4", "-64": ">f8"}


def open_fits(path: Path) -> FileArray:
    """The first image in the file, with its rows in the order stored."""
    with reading(path, "FITS"), path.open("rb") as file:
        while (header := dict(_cards(file)))["NAXIS"] == "0":
            pass  # An empty first part is followed at once by the next header.
        if header.get("XTENSION", "IMAGE") != "IMAGE":
            raise SvctError(f"{path} holds a table or a compressed image. Unpack it with funpack.")
        shape = tuple(int(header[f"NAXIS{axis}"]) for axis in range(int(header["NAXIS"]), 0, -1))
        stored, offset = np.dtype(_TYPES[header["BITPIX"]]), file.tell()
        scale, zero = float(header.get("BSCALE", 1)), float(header.get("BZERO", 0))
    require_length(path, offset + math.prod(shape) * stored.itemsize)
    shape = shape[1:] if shape[:-2] == (1,) else shape
    mapped = partial(np.memmap, path, stored, "r", offset, shape)
    return FileArray(
        path, "FITS", shape, np.dtype(float), mapped, convert=lambda x: x * scale + zero
    )


def _cards(file: IO[bytes]) -> Iterator[tuple[str, str]]:
    """The keys and values of one header. Its data begin with the next block."""
    while (card := file.read(_CARD).decode("latin-1"))[:8] != "END     ":
        if not card or "\0" in card:
            raise ValueError("its header has no end")
        yield card[:8].strip(), card[10:].split("/")[0].strip(" '")
    file.seek(-file.tell() % _BLOCK, 1)

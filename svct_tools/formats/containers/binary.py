"""Numbers with no header, which cannot be read without being told their type and shape."""

import codecs
import re
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import reading

BINARY_SUFFIXES = (".raw", ".bin", ".img", ".vol", ".f32", ".u16")
_SAMPLE_BYTES = 2**16
_has_control_codes = re.compile(rb"[\x00-\x08]").search


def is_binary(path: Path) -> bool:
    with reading(path, "text"), path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return bool(_has_control_codes(start)) and not (is_utf16 and _is_plain_utf16(start))


def _is_plain_utf16(start: bytes) -> bool:
    """Saturated readings can begin like its mark, but a table is ASCII for the most part."""
    text = start.decode("utf-16", errors="replace")
    return 2 * sum(map(str.isascii, text)) > len(text)


def headerless(path: Path) -> SvctError:
    saved = path.with_suffix(".npy")
    return SvctError(
        f"{path} is binary, with no header to give its type and shape. Convert it to .npy, with "
        "your own type (such as 'float32' or 'uint16') and sizes:\n"
        f"numpy.save({str(saved)!r}, numpy.fromfile({str(path)!r}, 'float32')"
        ".reshape(VIEWS, -1, DETECTORS))"
    )

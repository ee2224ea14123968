"""The marks by which svct knows its own figures."""

from pathlib import Path

from svct_tools.formats.export.endings import PNG_END, tail
from svct_tools.store.claim import Found

FIGURE_CREATOR = "svct show "

# A paper that includes one of our figures carries that figure's creator too. But matplotlib
# includes no other PDFs, and begins its own with this comment.
_MATPLOTLIB_COMMENT = b"\n%\xac\xdc \xab\xba\n"
# A PDF's creator is at its end. This comment, of the same length, outlives a cut.
_SVCT_COMMENT = b"\n%\xf3\xf6 \xe3\xf4\n"
_PDF_VERSION_BYTES = len(b"%PDF-1.4")
_ENDINGS = (PNG_END, b"%%EOF", b"</svg>")
_ID_LENGTH = 16
_SEARCHED_BYTES = 2**16


def marked(figure: bytes) -> bytes:
    """What matplotlib wrote, with svct's comment if it is a PDF."""
    is_pdf = figure.startswith(_MATPLOTLIB_COMMENT, _PDF_VERSION_BYTES)
    return figure.replace(_MATPLOTLIB_COMMENT, _SVCT_COMMENT, 1) if is_pdf else figure


def found_figure(path: Path) -> Found | None:
    """A figure that `svct show` drew, or None for any other file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(_SEARCHED_BYTES)
    searched = start
    if start.startswith(b"%PDF"):
        if not start.startswith((_SVCT_COMMENT, _MATPLOTLIB_COMMENT), _PDF_VERSION_BYTES):
            return None
        searched = tail(path, _SEARCHED_BYTES)
    recipe_id = searched.partition(FIGURE_CREATOR.encode())[2][:_ID_LENGTH].decode("latin-1")
    broken = not tail(path, 16).rstrip().endswith(_ENDINGS)
    if len(recipe_id) == _ID_LENGTH and recipe_id.isalnum():
        return Found(recipe_id, broken=broken)
    is_our_pdf = start.startswith(_SVCT_COMMENT, _PDF_VERSION_BYTES)
    return Found(None, broken=True) if is_our_pdf and broken else None

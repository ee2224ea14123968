"""Flats and darks that lie near a scan, in files or folders of their own."""

import re
from contextlib import suppress
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import entries_of, suffix_of
from svct_tools.formats.export.results import is_result
from svct_tools.formats.scans.any_container import ARRAY_READERS
from svct_tools.formats.scans.frame_files import by_kind, frames_in, holds_frames, runs_of, stack
from svct_tools.formats.scans.names import Reference, names_result, reference_named, words_in
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.formats.scans.reference_frames import suits, with_frames

_is_qualifier = re.compile(
    r"before|after|pre|post|start|begin|end|initial|final|current|(field|frame|image|img)s?"
).fullmatch
_names_views = re.compile(r"tomo|ct|raw|data|sample|(proj|projection|radio|view)s?").fullmatch
_names_corrected = re.compile(r"corr|corrected|norm|normali[sz]ed").fullmatch


def views_folder(folder: Path) -> Path:
    """`folder` itself, unless it holds flats or darks and a folder with the views."""
    entries = entries_of(folder)
    scans = [path for path in entries if holds_frames(path) and _is_scan(path)]
    if not scans or not any(_kind(path) and _holds_data(path) for path in entries):
        return folder
    scans = [path for path in scans if any(map(_names_views, words_in(path.name)))] or scans
    # A parent may hold a photograph or two.
    own = runs_of([p for p in entries if suffix_of(p) in ARRAY_READERS and not _kind(p, False)])
    most = max(len(entries_of(path)) for path in scans)
    if any(len(run) >= most for run in own.values()):
        return folder
    if len(scans) > 1:
        names = ", ".join(path.name for path in scans[:8])
        raise SvctError(f"{folder} holds several folders of projections: {names}.\nName one.")
    return scans[0]


def reference_files(path: Path, kind: Reference) -> list[Path]:
    """The flats or darks in a file or folder that is known to hold them, perhaps among others."""
    files = frames_in(path) if path.is_dir() else [path]
    return by_kind(files)[kind] or files


def with_nearby(raw: RawScan, scan: Path, kind: Reference) -> RawScan:
    """Look inside and next to `scan`, a file or a folder, for flats or darks that `raw` lacks."""
    scan = scan.resolve()
    if getattr(raw, kind) is not None or not _is_scan(scan):
        return raw
    if kind == "darks" and raw.flats is None and scan.is_file():
        return raw  # Beside a lone file, df.tif may be another contrast.
    sources: list[Path] = []
    advice = f"give --{kind}."
    with suppress(SvctError):  # Files that the user did not name are no reason to refuse the scan.
        sources, is_shared = _sources(scan, raw.files[0], kind)
        files = [file for source in sources for file in reference_files(source, kind)]
        if files and suits(frames := stack(scan.parent, files, stacks=True), raw.data, kind):
            if is_shared or frames.shape == raw.data.shape:
                raw = raw.noting(f"{sources[0]} is used. If it is another scan's, {advice}")
            return with_frames(raw, kind, frames, files)
    # A folder `ref` may hold anything, and a lone sinogram is often corrected already.
    if scan.is_dir() and any(_kind(source, short=False) for source in sources):
        problem = f"{sources[0]} does not suit the views in size or level, and is not used"
        return raw.noting(f"{problem}. If it holds the {kind}, {advice}")
    return raw


def _sources(scan: Path, first_view: Path, kind: Reference) -> tuple[list[Path], bool]:
    """The files and folders to pool, and whether they might be another scan's."""
    if scan.is_dir():
        inside = _labelled(scan, kind)
        if found := [path for path in inside if path.is_dir() and not _words(inside[path])]:
            return found, False
    labels, own = _labelled(scan.parent, kind), _tokens(scan) | set(words_in(first_view.stem))
    if own == _words(own):  # Numbers tell scans apart only if this one has one.
        labels = {path: _words(label) for path, label in labels.items()}
    if found := [path for path, label in labels.items() if label and label <= own]:
        return found, False
    found = [path for path, label in labels.items() if not _words(label)]
    others = (path for path in entries_of(scan.parent) if path != scan)
    is_shared = bool(found) and any(
        path.is_dir() == scan.is_dir() and _holds_data(path) and _is_scan(path) for path in others
    )
    if is_shared:  # Then flats_2 is for scan_2 alone.
        found = [path for path in found if not labels[path]]
    return found, is_shared


def _labelled(folder: Path, kind: Reference) -> dict[Path, set[str]]:
    """The folder's flats or darks, and whose they are: `bone_2_Flat_Before` has bone and 2."""
    return {
        path: {word for word in _tokens(path) if not (reference_named(word) or _is_qualifier(word))}
        for path in entries_of(folder)
        if _kind(path) == kind and _holds_data(path)
    }


def _words(label: set[str]) -> set[str]:
    return set(filter(str.isalpha, label))


def _tokens(path: Path) -> set[str]:
    """The words and numbers of a name, without the long number that counts a file's frames."""
    name = path.name if path.is_dir() else re.sub(r"\d{3,}$", "", path.stem)
    return {*words_in(name), *re.findall(r"\d+", name)}


def _holds_data(path: Path) -> bool:
    return suffix_of(path) in ARRAY_READERS or holds_frames(path)


def _is_derived(path: Path) -> bool:
    words = _tokens(path)
    is_rearranged = path.is_dir() and any(word.startswith(("sino", "slice")) for word in words)
    return is_rearranged or any(names_result(word) or _names_corrected(word) for word in words)


def _kind(path: Path, short: bool = True) -> Reference | None:
    kind = reference_named(*words_in(path.name), short=short)
    return None if kind and _is_derived(path) else kind


def _is_scan(path: Path) -> bool:
    return not (_kind(path) or _is_derived(path) or is_result(path))

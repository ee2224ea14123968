"""Projections, flats and darks that lie in folders of their own."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, words_of
from svct_tools.formats.export.results import is_result
from svct_tools.formats.scans.frame_files import (
    entries_of,
    frames_in,
    holds_frames,
    named_as,
    stack,
)
from svct_tools.formats.scans.names import Reference, any_reference, full_reference
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.formats.scans.reference_frames import suits

_is_qualifier = re.compile(
    r"before|after|pre|post|start|begin|end|initial|final|current|(field|frame|image|img)s?"
).fullmatch
_names_projections = re.compile(r"tomo|ct|raw|data|sample|(proj|projection|radio|view)s?").fullmatch
_names_derived = re.compile(
    r"rec|recon\w*|corr|corrected|norm|normali[sz]ed|(sino|sinogram|slice|preview|thumbnail)s?"
).fullmatch


def projections_folder(folder: Path) -> Path:
    """`folder` itself, unless it is the parent of a scan's projections and its flats or darks."""
    children = _frame_folders(folder)
    scans = _scans(children)
    if not scans or not any(map(_kind, children)):
        return folder
    named = [child for child in scans if any(map(_names_projections, words_of(child.name)))]
    scans = named or scans
    # A parent may hold a photograph or two.
    if len(frames_in(folder)) >= max(len(entries_of(child)) for child in scans):
        return folder
    if len(scans) > 1:
        names = ", ".join(child.name for child in scans[:8])
        raise SvctError(f"{folder} holds several folders of projections: {names}.\nName one.")
    return scans[0]


def with_sisters(raw: RawScan, folder: Path, kinds: Collection[Reference]) -> RawScan:
    """Flats and darks that `raw` lacks, from folders inside its own or next to it."""
    folder = folder.resolve()
    if _kind(folder) or _is_derived(folder):
        return raw
    for kind in kinds:
        if getattr(raw, kind) is None:
            raw = _with_kind(raw, folder, kind)
    return raw


def _with_kind(raw: RawScan, folder: Path, kind: Reference) -> RawScan:
    sources, is_shared = _sources(folder, kind)
    paths = [path for source in sources for path in named_as(frames_in(source), kind)]
    if not paths:
        return raw
    frames, names = _suitable(raw, paths, kind), " and ".join(map(str, sources))
    if frames is None:
        if not any(full_reference(*_tokens(source)) for source in sources):
            return raw  # A folder `ref` may hold anything.
        note = f"the frames in {names} do not suit the views in size or level, and are not used"
        return replace(raw, notes=(*raw.notes, f"{note}. If they are the {kind}, give --{kind}."))
    notes = frames.notes
    if is_shared:
        notes += (f"the {kind} in {names} are used. If they are another scan's, give --{kind}.",)
    raw = replace(raw, flats=frames) if kind == "flats" else replace(raw, darks=frames)
    return replace(raw, files=(*raw.files, *paths), notes=raw.notes + notes)


def _suitable(raw: RawScan, paths: list[Path], kind: Reference) -> FileArray | None:
    """Files that the user did not name are no reason to refuse the scan."""
    try:
        frames = stack(paths[0].parent, paths, kind)
        return frames if suits(frames, raw.data, kind) else None
    except SvctError:
        return None


def _sources(folder: Path, kind: Reference) -> tuple[list[Path], bool]:
    """The folders to pool, and whether they might be another scan's."""
    if inside := [path for path in _reference_folders(folder, kind) if _is_bare(path)]:
        return inside, False
    sisters = _reference_folders(folder.parent, kind)
    own = set(_tokens(folder))
    if named := [path for path in sisters if _label(path) and _label(path) <= own]:
        return named, False
    bare = [path for path in sisters if _is_bare(path)]
    if not bare or len(_scans(_frame_folders(folder.parent))) <= 1:
        return bare, False
    # Among several scans, flats_2 goes with scan_2.
    return [path for path in bare if not _label(path)], True


def _frame_folders(parent: Path) -> list[Path]:
    return [path for path in entries_of(parent) if holds_frames(path) and not is_result(path)]


def _reference_folders(parent: Path, kind: Reference) -> list[Path]:
    return [path for path in entries_of(parent) if _kind(path) == kind and holds_frames(path)]


def _scans(folders: list[Path]) -> list[Path]:
    return [path for path in folders if not _kind(path) and not _is_derived(path)]


def _is_derived(folder: Path) -> bool:
    return any(map(_names_derived, words_of(folder.name)))


def _tokens(folder: Path) -> list[str]:
    words = " ".join(words_of(folder.name)).replace("open beam", "openbeam").split()
    return words + re.findall(r"\d+", folder.name)


def _kind(folder: Path) -> Reference | None:
    return None if _is_derived(folder) else any_reference(*_tokens(folder))


def _label(folder: Path) -> set[str]:
    """What the name says of whose frames these are: `bone_2_Flat_Before` -> bone, 2."""
    return {word for word in _tokens(folder) if not (any_reference(word) or _is_qualifier(word))}


def _is_bare(folder: Path) -> bool:
    return all(map(str.isdigit, _label(folder)))

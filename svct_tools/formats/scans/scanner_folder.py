"""A laboratory scanner's folder: numbered TIFFs with a settings file, among much else."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, describe, suffix_of, words_of
from svct_tools.formats.containers.limits import check_size
from svct_tools.formats.scans.frame_files import TIFF_SUFFIXES, entries_of, group, stack
from svct_tools.formats.scans.names import REFERENCES, any_reference
from svct_tools.formats.scans.nikon_angles import find_angle_file, read_angle_file
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.formats.scans.scanners import Scanner, is_settings, read_scanner

_AT_ZERO = 0.05
"""In degrees. A list that starts this near to 0 counts from the scan's first angle."""


def find_settings(folder: Path) -> Path | None:
    """The folder's settings file. Reconstruction leaves copies, which state the same scan."""
    found = [path for path in entries_of(folder) if is_settings(path)]
    found = [path for path in found if not _is_reconstructed(path.stem)] or found
    scanners = {path: read_scanner(path) for path in found}
    if len(set(scanners.values())) > 1:
        tiffs = _tiffs(folder)
        found = [path for path in found if _named_run(tiffs, path, scanners[path])] or found
    if len({scanners[path] for path in found}) > 1:
        names = ", ".join(path.name for path in found[:8])
        raise SvctError(f"{folder} holds settings that differ: {names}.\nName one as the input.")
    return min(found, key=lambda path: len(path.name), default=None)


def open_scanner(settings: Path, taken: Collection[Path] = ()) -> tuple[RawScan, bool]:
    """The scan, and whether the scanner has applied its flats and darks already."""
    scanner, folder = read_scanner(settings), settings.parent
    inner = folder / PureWindowsPath(scanner.subfolder).name
    tiffs = (_tiffs(inner) if inner.is_dir() else []) or _tiffs(folder)
    tiffs = [path for path in tiffs if not taken or path.resolve() not in taken]
    run = _named_run(tiffs, settings, scanner) or _only_run(tiffs, settings)
    views, notes = _views(run, scanner, settings)
    data = stack(folder, list(views.values()))
    if len(views) < 2:
        raise SvctError(f"{folder} holds one projection of {settings.name}. Copy the others too.")
    data.require_real()
    check_size(str(folder), data.shape, "vsd")
    raw = RawScan(str(folder), data, "vsd", notes=data.notes + notes, lengths=scanner.lengths)
    raw = replace(raw, files=(*views.values(), settings), corrections=data.corrections)
    raw = _with_angles(raw, np.array(list(views)), scanner, settings)
    raw = _with_width(raw, scanner, settings)
    others = sorted(set(tiffs) - set(run.values()))
    return _with_references(raw, data, scanner, others), bool(scanner.is_corrected)


def _tiffs(folder: Path) -> list[Path]:
    return [path for path in entries_of(folder) if suffix_of(path) in TIFF_SUFFIXES]


def _is_reconstructed(name: str) -> bool:
    return bool(re.search(r"_rec(?![a-z])", name, re.I))


def _named_run(tiffs: list[Path], settings: Path, scanner: Scanner) -> dict[int, Path]:
    """By number. Previews and reconstructions add letters to the scan's prefix."""
    digits = [r"\d+"] if scanner.digits is None else [rf"\d{{{scanner.digits}}}", r"\d+"]
    for prefix in filter(None, (scanner.prefix, re.sub("(?i)_rec$", "", settings.stem))):
        for number in digits:
            pattern = re.compile(rf"{re.escape(prefix)}[_ -]?({number})", re.I)
            matches = [(pattern.fullmatch(path.stem), path) for path in tiffs]
            if run := {int(match[1]): path for match, path in matches if match}:
                return run
    return {}


def _only_run(tiffs: list[Path], settings: Path) -> dict[int, Path]:
    """For projections that were renamed."""
    runs: dict[str, dict[int, Path]] = defaultdict(dict)
    for path in tiffs:
        match = re.fullmatch(r"(.*?)(\d+)", path.stem)
        if match and not _is_reconstructed(match[1]) and not any_reference(*words_of(match[1])):
            runs[match[1].lower()][int(match[2])] = path
    found = [run for run in runs.values() if len(run) > 1]
    if len(found) == 1:
        return found[0]
    if found:
        names = ", ".join(next(iter(run.values())).name for run in found[:8])
        raise SvctError(
            f"Several runs of TIFFs lie beside {settings}, and none has its name: {names}.\n"
            "Keep one scan in a folder."
        )
    sliced = any(_is_reconstructed(path.stem) for path in tiffs)
    raise SvctError(
        f"{settings} has no numbered TIFF projections beside it"
        f"{', only reconstructed slices' if sliced else ''}.\n"
        "Keep it in the folder of the scan's projections."
    )


def _views(
    run: dict[int, Path], scanner: Scanner, settings: Path
) -> tuple[dict[int, Path], tuple[str, ...]]:
    """By their place in the scan, so that a lost file moves no other's angle."""
    first, stated = min(run), scanner.views
    if stated and max(run) <= stated and len(run) < stated:
        first = min(first, 1)
    stated = stated or max(run) - first + 1
    views = {number - first: run[number] for number in sorted(run) if number - first < stated}
    notes: tuple[str, ...] = ()
    if len(views) < stated:
        notes += (f"only {len(views)} of the {stated} projections of {settings.name} are there",)
    # One more is usual: it repeats the first, to show whether the sample has moved.
    if (extra := len(run) - len(views)) > 1:
        notes += (f"{extra} files past the {stated} projections of {settings.name} are left out",)
    return views, notes


def _with_angles(raw: RawScan, places: np.ndarray, scanner: Scanner, settings: Path) -> RawScan:
    angles = None if scanner.step is None else scanner.start + scanner.step * places
    is_nikon = suffix_of(settings) == ".xtekct"
    if is_nikon and (file := find_angle_file(settings, scanner.prefix)):
        listed = read_angle_file(file)
        if places[-1] >= len(listed):
            raise SvctError(
                f"{file} has {len(listed)} angles for {places[-1] + 1} projections.\n"
                "Copy it again, or remove it to use the scan's even steps."
            )
        angles = listed[places] + (scanner.start if abs(listed[0]) < _AT_ZERO else 0)
        raw = replace(raw, files=(*raw.files, file))
    return raw if angles is None else replace(raw, angles=angles, angle_unit="degrees")


def _with_width(raw: RawScan, scanner: Scanner, settings: Path) -> RawScan:
    """Frames may have been binned or cropped since the settings were written."""
    (rows, columns), shape, width = scanner.frame, raw.data.shape[1:], raw.lengths.detector
    if not columns or not width or columns == shape[1]:
        return raw
    factor = int(columns // shape[1])
    binned = factor > 1 and bool(rows) and (rows or 0) // factor == shape[0]
    note = (
        f"the frames are {describe(shape)}, but {settings.name} has {columns:g} columns, so they "
        f"are taken as {f'binned by {factor}' if binned else 'cropped'}. If not, give --pixel-size."
    )
    lengths = replace(raw.lengths, detector=width * factor if binned else width)
    return replace(raw, lengths=lengths, notes=(*raw.notes, note))


def _with_references(
    raw: RawScan, data: FileArray, scanner: Scanner, others: list[Path]
) -> RawScan:
    groups = group([raw.files[0], *others])
    found = {kind: [path for path in groups.get(kind, []) if path in others] for kind in REFERENCES}
    if not scanner.is_corrected:
        flats, darks = (stack(data.path, v, k) if v else None for k, v in found.items())
        files = (*raw.files, *found["flats"], *found["darks"])
        return replace(raw, flats=flats, darks=darks, files=files)
    if any(found.values()):
        note = (
            "the scanner has corrected these frames, so the flats and darks beside them are not "
            "used. If it has not, give --flats and --darks."
        )
        raw = replace(raw, notes=(*raw.notes, note))
    # The level is that of the scanner's own 16 bits, and not of frames converted since.
    if scanner.white and data.dtype.kind == "u" and data.dtype.itemsize == 2:
        raw = replace(raw, flats=np.broadcast_to(np.float32(scanner.white), data.shape[1:]))
    return raw

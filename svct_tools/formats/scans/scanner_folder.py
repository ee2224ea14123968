"""A laboratory scanner's folder: numbered TIFFs with a settings file, among much else."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import describe, entries_of, read_text, suffix_of
from svct_tools.formats.containers.tiff import TIFF_SUFFIXES
from svct_tools.formats.scans.frame_files import by_kind, is_reconstructed, runs_of, stack
from svct_tools.formats.scans.names import REFERENCES
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.formats.scans.reference_frames import with_frames
from svct_tools.formats.scans.scanners import ScanSettings, is_settings, read_scanner

_ANGLE_ROW = re.compile(
    r"^ *(\d+):? *[ \t:;] *([-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?)(?![^\s;])", re.M
)
"""A projection's number and its angle, in Nikon's lists. A time may follow."""
_AT_ZERO = 0.05
"""In degrees. A list that starts this near to 0 counts from the scan's first angle."""


def find_settings(folder: Path) -> Path | None:
    """The folder's settings file. Reconstruction leaves copies, which state the same scan."""
    entries = entries_of(folder)
    found = [path for path in entries if is_settings(path)]
    found = [path for path in found if not is_reconstructed(path.stem)] or found
    scanners = {path: read_scanner(path) for path in found}
    if len(set(scanners.values())) > 1:
        found = [path for path in found if _named_run(entries, path, scanners[path])] or found
    if len({scanners[path] for path in found}) > 1:
        names = ", ".join(path.name for path in found[:8])
        raise SvctError(f"{folder} holds settings that differ: {names}.\nName one as the input.")
    # Without its log, a Bruker scan would pass for a parallel beam over half a turn.
    for log in [] if found else [path for path in entries if suffix_of(path) == ".log"]:
        if _numbered(entries, log.stem) and not read_text(log).strip():
            raise SvctError(
                f"{log} is empty, but is named like the scanner's log of these frames.\n"
                "Copy it again, or remove it and state the angles and the beam with options."
            )
    return min(found, key=lambda path: len(path.name), default=None)


def open_scanner(settings: Path, taken: Collection[Path]) -> tuple[RawScan, bool]:
    """The scan, and whether the scanner has applied its flats and darks already."""
    scanner, folder = read_scanner(settings), settings.parent
    inner = folder / PureWindowsPath(scanner.subfolder).name
    tiffs = (_tiffs(inner, taken) if inner.is_dir() else []) or _tiffs(folder, taken)
    run = _named_run(tiffs, settings, scanner) or _only_run(tiffs, settings)
    views, notes = _views(run, scanner, settings)
    if len(views) < 2:
        raise SvctError(f"{folder} holds one projection of {settings.name}. Copy the others too.")
    data = stack(folder, list(views.values()))
    raw = RawScan(str(folder), data, "vsd", notes=data.notes + notes, lengths=scanner.lengths)
    raw = replace(raw, files=(*views.values(), settings))
    raw = _with_angles(raw, np.array(list(views)), scanner, settings)
    raw = _with_frame_size(raw, scanner, settings)

    kinds = by_kind(tiffs)
    for kind in REFERENCES:
        files = sorted(set(kinds[kind]) - set(run.values()))
        if files and scanner.is_corrected:
            note = f"the scanner has corrected these frames, so the {kind} beside them are not used"
            raw = raw.noting(f"{note}. If it has not, give --{kind}.")
        elif files:
            raw = with_frames(raw, kind, stack(folder, files, stacks=True), files)
    # The level is that of the scanner's own 16 bits, and not of frames converted since.
    if scanner.white and data.dtype.kind == "u" and data.dtype.itemsize == 2:
        raw = replace(raw, flats=np.broadcast_to(np.float32(scanner.white), data.shape[1:]))
    return raw, scanner.is_corrected


def _tiffs(folder: Path, taken: Collection[Path]) -> list[Path]:
    tiffs = [path for path in entries_of(folder) if suffix_of(path) in TIFF_SUFFIXES]
    return [path for path in tiffs if not taken or path.resolve() not in taken]


def _numbered(paths: list[Path], prefix: str, digits: str = "+") -> dict[int, Path]:
    """The TIFFs that are named by this prefix and a number, by that number."""
    pattern = re.compile(rf"{re.escape(prefix)}[_ -]?(\d{digits})\.tiff?", re.I)
    return {int(match[1]): path for path in paths if (match := pattern.fullmatch(path.name))}


def _named_run(paths: list[Path], settings: Path, scanner: ScanSettings) -> dict[int, Path]:
    """The projections. Previews and reconstructions add letters to the scan's prefix."""
    prefixes = filter(None, (scanner.prefix, re.sub("(?i)_rec$", "", settings.stem)))
    lengths = [f"{{{scanner.digits:.0f}}}", "+"] if scanner.digits else ["+"]
    runs = (_numbered(paths, prefix, digits) for prefix in prefixes for digits in lengths)
    return next(filter(None, runs), {})


def _only_run(tiffs: list[Path], settings: Path) -> dict[int, Path]:
    """The projections, where they were renamed."""
    others = [path for path in by_kind(tiffs)[None] if not is_reconstructed(path.stem)]
    runs = [_numbered(run, run[0].stem.rstrip("0123456789")) for run in runs_of(others).values()]
    runs = [run for run in runs if len(run) > 1]
    if len(runs) == 1:
        return runs[0]
    if runs:
        names = ", ".join(run[min(run)].name for run in runs[:8])
        raise SvctError(
            f"Several runs of TIFFs lie beside {settings}, and none has its name: {names}.\n"
            "Keep one scan in a folder."
        )
    sliced = any(is_reconstructed(path.stem) for path in tiffs)
    raise SvctError(
        f"{settings} has no numbered TIFF projections beside it"
        f"{', only reconstructed slices' if sliced else ''}.\n"
        "Keep it in the folder of the scan's projections."
    )


def _views(
    run: dict[int, Path], scanner: ScanSettings, settings: Path
) -> tuple[dict[int, Path], tuple[str, ...]]:
    """The views by their place in the scan, so that a lost file moves no other's angle."""
    first, stated = min(run), int(scanner.views or 0)
    if max(run) <= stated and len(run) < stated:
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


def _with_angles(
    raw: RawScan, places: np.ndarray, scanner: ScanSettings, settings: Path
) -> RawScan:
    """A Nikon scanner's list of angles, or even steps. Where they differ, both are stated."""
    even = None if scanner.step is None else scanner.start + scanner.step * places
    if (file := _angle_file(settings, scanner)) is None:
        return replace(raw, angles=even, angle_unit=None if even is None else "degrees")
    # The lines above the table may hold numbers too, which its own rows replace.
    listed = {int(n): float(a.replace(",", ".")) for n, a in _ANGLE_ROW.findall(read_text(file))}
    numbers = places + (0 if 0 in listed else 1)
    if missing := [number for number in numbers if number not in listed]:
        raise SvctError(
            f"{file} has no angle for projection {missing[0]}.\n"
            "Copy it again, or remove it to use the scan's even steps."
        )
    angles = np.array([listed[number] for number in numbers])
    angles += scanner.start if abs(angles[0]) < _AT_ZERO else 0
    raw = replace(raw, angles=angles, angle_unit="degrees", files=(*raw.files, file))
    if even is None or _agree(angles, even):
        return raw
    if _agree(-angles, even):  # The direction of rotation is found from the views in any case.
        return raw.noting(f"{file.name} turns against AngularStep, and is used")
    raw = raw.noting(f"{file.name} contradicts AngularStep in {settings.name}")
    return replace(raw, other_angles={f"AngularStep in {settings.name}": even})


def _angle_file(settings: Path, scanner: ScanSettings) -> Path | None:
    """Nikon's list with the scan's name or with none, or else the only one."""
    names = ("", settings.stem.lower(), scanner.prefix.lower().rstrip("_"))
    for ending in ("_ctdata.txt", ".ang") if suffix_of(settings) == ".xtekct" else ():
        found = [path for path in entries_of(settings.parent) if path.name.lower().endswith(ending)]
        named = [path for path in found if path.name.lower().removesuffix(ending) in names]
        if named or len(found) == 1:
            return (named or found)[0]
    return None


def _agree(listed: np.ndarray, even: np.ndarray) -> bool:
    """Whether they are within a degree of each other, but for their start and whole turns."""
    apart = (listed - listed[0]) - (even - even[0])
    return bool(np.abs((apart + 180) % 360 - 180).max() <= 1)


def _with_frame_size(raw: RawScan, scanner: ScanSettings, settings: Path) -> RawScan:
    """Frames may have been binned or cropped since the settings were written."""
    (rows, columns), lengths = raw.data.shape[1:], raw.lengths
    factor = int((scanner.columns or 0) // columns)
    factor = factor if factor > 1 and (scanner.rows or 0) // factor == rows else 1
    if below := (scanner.rows or rows) / 2 - scanner.line if scanner.line else scanner.offset:
        lengths = replace(lengths, source_row=(rows - 1) / 2 + below / factor)
    if not lengths.detector or scanner.columns in (None, columns):
        return replace(raw, lengths=lengths)
    note = (
        f"the frames are {describe((rows, columns))}, but {settings.name} has {scanner.columns:g} "
        f"columns, so they are taken as {f'binned by {factor}' if factor > 1 else 'cropped'}. "
        "If not, give --pixel-size."
    )
    lengths = replace(lengths, detector=lengths.detector * factor)
    return replace(raw, lengths=lengths).noting(note)

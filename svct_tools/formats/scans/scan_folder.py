"""A folder of frames, with one file for each view or each slice."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.formats.scans.angle_files import in_order, with_named_angles
from svct_tools.formats.scans.frame_files import (
    by_kind,
    frames_in,
    is_reconstructed,
    no_frames,
    runs_of,
    stack,
)
from svct_tools.formats.scans.names import REFERENCES
from svct_tools.formats.scans.raw_scan import Lengths, RawScan
from svct_tools.formats.scans.reference_frames import with_frames

_MAIN_RUN = 0.9
"""A run with more than this share of the files is the scan, and the others are strays."""


def open_folder(folder: Path, array: str | None, taken: Collection[Path]) -> RawScan:
    """`array` names one of several runs. `taken` are files that are known not to be views."""
    kinds = by_kind(frames_in(folder, taken))
    if not kinds[None]:
        raise no_frames(folder)
    others = [path for path in kinds[None] if array or not is_reconstructed(path.stem)]
    others = others or kinds[None]
    views, fields = in_order(_choose_run(folder, others, array))
    data = stack(folder, views)
    lengths = Lengths(data.pixel_size)
    raw = RawScan(str(folder), data, notes=data.notes, files=tuple(views), lengths=lengths)
    if data.kind == "MRC" and len(data.shape) == 3:
        raw = replace(raw, view_axis=0)
    if not array and (strays := sorted(set(others) - set(views))):
        note = (
            f"files named unlike the views, such as {strays[0].name}, are left out: {len(strays)}"
        )
        raw = replace(raw, notes=(*raw.notes, note))
    for kind in REFERENCES:
        if files := kinds[kind]:
            raw = with_frames(raw, kind, stack(folder, files, stacks=True), files)
    return with_named_angles(raw, fields)


def _choose_run(folder: Path, paths: list[Path], wanted: str | None) -> list[Path]:
    runs = runs_of(paths)
    longest = max(runs.values(), key=len)
    if wanted in runs:
        return runs[wanted]
    if len(longest) == 1 and not wanted:  # Frames named by letters, or a single file.
        return paths
    if len(longest) > _MAIN_RUN * len(paths) and not wanted:
        return longest
    listed = ", ".join(f"{name} ({len(run)} files)" for name, run in list(runs.items())[:20])
    raise SvctError(
        f"{folder} holds these runs of frames: {listed}.\nChoose one with --array NAME."
    )

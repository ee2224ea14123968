"""The values of --flats and --darks: a file of any format, or a folder."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, describe, require_content
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.text_table import read_table
from svct_tools.formats.scans.any_container import is_folder, is_table, open_container
from svct_tools.formats.scans.frame_files import frames_in, named_as, stack
from svct_tools.formats.scans.named_scan import nxtomo_frames, scan_from
from svct_tools.formats.scans.names import Reference, any_reference, plain
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.formats.scans.reference_frames import as_frames, fits
from svct_tools.formats.scans.scan_folder import no_frames


@dataclass(frozen=True)
class GivenFrames:
    kind: Reference
    frames: FileArray
    files: tuple[Path, ...]


def open_given(path: Path, kind: Reference) -> GivenFrames:
    require_content(path)
    if is_folder(path):
        if not (files := named_as(frames_in(path), kind)):
            raise no_frames(path)
        return GivenFrames(kind, stack(path, files, kind), tuple(files))
    if is_table(path):
        # A beam's profile may rise steadily, and is then not to be taken for labels.
        contents = Contents(path)
        contents.add_value("", read_table(path).values)
    else:
        contents = open_container(path)
    frames = _choose(contents, kind)
    frames.require_real()
    return GivenFrames(kind, frames, tuple(dict.fromkeys([path, *contents.elsewhere])))


def with_given(raw: RawScan, given: GivenFrames) -> RawScan:
    """In place of any that were found."""
    frames = _shaped(given.frames, raw.data.shape)
    if not fits(frames.shape, raw.data.shape):
        raise SvctError(
            f"--{given.kind} {frames.path} is {describe(given.frames.shape)}, which does not fit "
            f"{raw.name}, of {describe(raw.data.shape)}.\nGive frames of the same size as a view."
        )
    raw = replace(raw, flats=frames) if given.kind == "flats" else replace(raw, darks=frames)
    # The files alone would not tell which of them are the flats.
    rules = (*raw.corrections, *frames.corrections, f"given-{given.kind}-{len(given.files)}")
    return replace(
        raw,
        files=raw.files + given.files,
        notes=tuple(dict.fromkeys(raw.notes + frames.notes)),
        corrections=tuple(sorted(set(rules))),
    )


def _choose(contents: Contents, kind: Reference) -> FileArray:
    """The array that is named for them, or else the file's only one."""
    arrays = {name: array for name, array in contents.arrays.items() if math.prod(array.shape) > 1}
    named = [array for name, array in arrays.items() if any_reference(plain(name)) == kind]
    if named or len(arrays) == 1:
        return (named or list(arrays.values()))[0]
    try:
        frames = nxtomo_frames(contents, kind) or scan_from(contents).data
    except SvctError as error:
        raise SvctError(
            f"Cannot tell which array of {contents.path} holds the {kind}. Name it `{kind}`."
        ) from error
    return FileArray(contents.path, "data", frames.shape, np.dtype(float), lambda: frames)


def _shaped(frames: FileArray, shape: tuple[int, ...]) -> FileArray:
    """Frames come one after another, even where the scan has its views on another axis."""
    frames = as_frames(frames, shape)
    if fits(frames.shape, shape):
        return frames
    # A detector of one row gives frames of (1, D) or (D,).
    sides = tuple(length for length in frames.shape if length > 1)
    forms = ((*sides[:-1], 1, *sides[-1:]), sides)
    if form := next((form for form in forms if fits(form, shape)), None):
        return replace(frames, shape=form, open=lambda: frames[...].reshape(form))
    if len(frames.shape) > 1 and fits(frames.shape[1:], shape):
        return replace(frames, shape=frames.shape[1:], open=lambda: _mean(frames))
    return frames


def _mean(frames: FileArray) -> np.ndarray:
    count = frames.shape[0]
    return np.asarray(sum(frames[i].astype(np.float64) for i in range(count))) / count

"""Opening a scan of any format."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, describe, require_content, suffix_of
from svct_tools.formats.containers.contents import Contents
from svct_tools.formats.containers.mrc import MRC_SUFFIXES
from svct_tools.formats.containers.text_table import read_table
from svct_tools.formats.scans.angles import angle_files_in, tilts_beside, with_angle_file
from svct_tools.formats.scans.any_container import TEXT_SUFFIXES, is_folder, open_container
from svct_tools.formats.scans.export_record import sinograms_record, unit_length
from svct_tools.formats.scans.frame_files import no_frames, open_folder, stack
from svct_tools.formats.scans.named_scan import reference_from, scan_from
from svct_tools.formats.scans.names import REFERENCES, Reference
from svct_tools.formats.scans.nearby_frames import reference_files, views_folder, with_nearby
from svct_tools.formats.scans.raw_scan import Lengths, RawScan
from svct_tools.formats.scans.reference_frames import shaped, with_frames
from svct_tools.formats.scans.scanner_folder import find_settings, open_scanner
from svct_tools.formats.scans.scanners import is_settings


def open_scan(
    path: Path,
    array: str | None = None,
    flats: Path | None = None,
    darks: Path | None = None,
    series: str | None = None,
) -> RawScan:
    """The sinogram or stack in a file or folder. `array` chooses among several, and `flats` and
    `darks` replace any that are found. `series` has its axes, if one of them is time.

    Only headers and angles are read, except from text and from frames whose names leave a doubt.
    Slice the result with integers and ascending slices, which every format supports.
    """
    require_content(path)
    places = zip(REFERENCES, (flats, darks), strict=True)
    given = {kind: _open_given(place, kind) for kind, place in places if place is not None}
    if is_folder(path) or is_settings(path):
        taken = {file.resolve() for _, files in given.values() for file in files}
        raw, place = _from_folder(path, array, taken, series)
    else:
        raw, place = _from_file(path, array, series), path
    if series and len(raw.data.shape) != len(series):
        raise SvctError(
            f"{raw.name} is {describe(raw.data.shape)}, which does not fit --axes {series}."
        )
    for kind in REFERENCES:
        if kind in given:
            raw = _with_given(raw, kind, *given[kind])
        elif place:
            raw = with_nearby(raw, place, kind)
    # Flats and darks are taken with projections, so then each file of a folder is a view.
    sizes = [frames.shape[-2:] for frames in (raw.flats, raw.darks) if frames is not None]
    are_views = is_folder(path) and len(raw.data.shape) == 3 and raw.data.shape[1:] in sizes
    return replace(raw, axes="vsd") if are_views else raw


def _from_file(path: Path, array: str | None, series: str | None) -> RawScan:
    contents = open_container(path)
    raw = replace(scan_from(contents, array, series), files=contents.files)
    if record := sinograms_record(path):
        raw = _with_record(raw, contents.arrays[""], record)
    if suffix_of(path) in MRC_SUFFIXES and len(raw.data.shape) == 3:
        raw = replace(raw, view_axis=0)  # Its tilt axis may lie along either side of a frame.
    return with_angle_file(raw, tilts_beside(path)) if raw.angles is None else raw


def _from_folder(
    path: Path, array: str | None, taken: Collection[Path], series: str | None
) -> tuple[RawScan, Path | None]:
    """The scan of a folder or a settings file, and where its flats and darks may lie."""
    folder, settings = (path, find_settings(path)) if path.is_dir() else (path.parent, path)
    if settings is None and (folder := views_folder(path)) != path:
        settings = find_settings(folder)
    if settings is None:
        lists = angle_files_in(folder) or angle_files_in(path)
        return with_angle_file(open_folder(folder, array, taken, series), lists), folder
    if array:
        raise SvctError(f"{settings} says which files are the views. Leave out --array.")
    raw, is_corrected = open_scanner(settings, taken)
    return raw, None if is_corrected else folder


def _open_given(path: Path, kind: Reference) -> tuple[FileArray, Sequence[Path]]:
    """The value of --flats or --darks, and the files that it is read from."""
    require_content(path)
    if is_folder(path):
        if not (files := reference_files(path, kind)):
            raise no_frames(path)
        return stack(path, files, stacks=True), files
    if suffix_of(path) in TEXT_SUFFIXES:
        # A beam's profile may rise steadily, and is then not to be taken for labels.
        contents = Contents(path)
        contents.add_value("", read_table(path).values)
    else:
        contents = open_container(path)
    return reference_from(contents, kind), contents.files


def _with_given(raw: RawScan, kind: Reference, frames: FileArray, files: Sequence[Path]) -> RawScan:
    frames.require_real()
    if not (fitted := shaped(frames, raw.data.shape)):
        raise SvctError(
            f"--{kind} {frames.path} is {describe(frames.shape)}, which does not fit {raw.name}, "
            f"of {describe(raw.data.shape)}.\nGive frames of the same size as a view."
        )
    return with_frames(raw, kind, fitted, files)


def _with_record(raw: RawScan, values: FileArray, record: dict[str, Any]) -> RawScan:
    """Exports of sinograms state their layout, angles and noise, and have lengths in pixels."""
    unit = unit_length(record)
    even_noise = record.get("sigma_y") and "noise_file" not in record
    steps = np.diff(record.get("positions") or [])
    aspect = abs(float(steps[0])) if steps.size else 1.0
    return replace(
        raw,
        data=replace(values, convert=lambda y: y * unit),
        axes="svd"[-len(values.shape) :],
        angles=np.array(record["angles"]) if record.get("angles") else None,
        angle_unit="radians",
        sigma_y=record["sigma_y"] * unit if even_noise else None,
        lengths=Lengths(record["pixel_size"] or record.get("spacing"), aspect=aspect),
    )

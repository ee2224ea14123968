"""Opening a sinogram file of any format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import FileArray, require_content, suffix_of
from svct_tools.formats.containers.mrc import MRC_SUFFIXES
from svct_tools.formats.export.files import read_metadata, read_record, states_acquisition
from svct_tools.formats.scans.any_container import is_folder, open_container
from svct_tools.formats.scans.frame_files import TIFF_SUFFIXES
from svct_tools.formats.scans.given_frames import open_given, with_given
from svct_tools.formats.scans.named_scan import scan_from
from svct_tools.formats.scans.names import REFERENCES, Reference
from svct_tools.formats.scans.raw_scan import Exported, Lengths, RawScan
from svct_tools.formats.scans.scan_folder import open_folder
from svct_tools.formats.scans.scanner_folder import find_settings, open_scanner
from svct_tools.formats.scans.scanners import is_settings
from svct_tools.formats.scans.sister_folders import projections_folder, with_sisters
from svct_tools.formats.scans.tilts import tilts_beside, tilts_in, with_tilts
from svct_tools.store.metadata import bad_value


def open_scan(
    path: Path, array: str | None = None, flats: Path | None = None, darks: Path | None = None
) -> RawScan:
    """The sinogram or stack in a file or folder. `array` chooses among several, and `flats` and
    `darks` replace any that are found.

    Only headers and angles are read, except from text and from frames whose names leave a doubt.
    Slice the result with integers and ascending slices, which every format supports.
    """
    require_content(path)
    places = dict(zip(REFERENCES, (flats, darks), strict=True))
    given = [open_given(place, kind) for kind, place in places.items() if place is not None]
    if is_folder(path) or is_settings(path):
        taken = {file.resolve() for frames in given for file in frames.files}
        wanted = [kind for kind, place in places.items() if place is None]
        raw = _from_folder(path, array, taken, wanted)
    else:
        raw = _from_file(path, array)
    for frames in given:
        raw = with_given(raw, frames)
    return _with_view_axis(raw)


def _from_file(path: Path, array: str | None) -> RawScan:
    contents = open_container(path)
    files = tuple(dict.fromkeys([path, *contents.elsewhere]))
    raw = _with_record(replace(scan_from(contents, array), files=files), path)
    has_tilts = suffix_of(path) in (*MRC_SUFFIXES, *TIFF_SUFFIXES) and raw.exported is None
    return with_tilts(raw, tilts_beside(path)) if has_tilts else raw


def _from_folder(
    path: Path, array: str | None, taken: Collection[Path], wanted: Collection[Reference]
) -> RawScan:
    """`path` is a folder, or a scanner's settings file in one."""
    folder, settings = (path, find_settings(path)) if path.is_dir() else (path.parent, path)
    if settings is None and (folder := projections_folder(path)) != path:
        settings = find_settings(folder)
    if settings is not None:
        if array:
            raise SvctError(f"{settings} says which files are the views. Leave out --array.")
        raw, is_corrected = open_scanner(settings, taken)
        return raw if is_corrected else with_sisters(raw, folder, wanted)
    contents = open_folder(folder, taken, path)
    raw = replace(scan_from(contents, array), files=tuple(dict.fromkeys(contents.elsewhere)))
    return with_sisters(with_tilts(raw, tilts_in(folder) or tilts_in(path)), folder, wanted)


def _with_view_axis(raw: RawScan) -> RawScan:
    data = raw.data
    if raw.axes or not isinstance(data, FileArray) or len(data.shape) != 3:
        return raw
    if data.kind == "MRC":  # Its tilt axis may lie along either side of a frame.
        return replace(raw, view_axis=0)
    # Flats and darks are taken with projections, so then each file is a view.
    sizes = [frames.shape[-2:] for frames in (raw.flats, raw.darks) if frames is not None]
    return replace(raw, axes="vsd") if is_folder(data.path) and data.shape[1:] in sizes else raw


def _with_record(raw: RawScan, path: Path) -> RawScan:
    """Sinograms from `svct export` state their geometry and noise. A PNG holds only their looks."""
    found = None if suffix_of(path) == ".png" else read_record(path)
    if not found or found["metadata"].get("kind") != "sinograms":
        return raw
    record, pixel_size = found["metadata"], found.get("pixel_size_mm")
    if key := bad_value(record | {"pixel_size": pixel_size}):
        raise SvctError(
            f"The record of {path} has no valid {key!r}. Put it right, or export again."
        )
    levels, files, notes = None, raw.files, raw.notes
    if stated := record.get("noise_file"):
        beside = path.with_name(Path(stated["name"]).name)
        if (read_metadata(beside) or {}).get("id") == stated["id"]:
            levels, files = open_container(beside).arrays[""], (*files, beside)
        else:
            notes += (f"Keep {beside.name} beside {path.name}: without it, noise counts as even.",)
    return replace(
        raw,
        axes="svd"[-len(raw.data.shape) :],
        angles=np.array(record["angles"]) if record.get("angles") else None,
        angle_unit="radians",
        sigma_y=record.get("sigma_y") or None,
        exported=Exported(record, pixel_size, levels, states_acquisition(record)),
        files=files,
        notes=notes,
        lengths=Lengths(),
    )

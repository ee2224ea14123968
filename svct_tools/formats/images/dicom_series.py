"""Sorting DICOM files into volumes."""

from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

import numpy as np

from svct_tools.formats.images.dicom import (
    Role,
    Series,
    Slice,
    list_slices,
    read_dataset,
    read_pixels,
)
from svct_tools.formats.images.dicom_values import HOUNSFIELD, Scale
from svct_tools.formats.images.volume import SliceReader, Volume

_SKIPPED_AS: dict[Role, str] = {
    "other CT": "DICOM slices that are not axial",
    "CT in other units": "DICOM slices that are not in Hounsfield units",
    "not CT": "DICOM images that are not CT",
    "scout": "DICOM scouts",
    "no grey image": "DICOM files with no grey image",
    "no pixels": "DICOM files with a header but no pixels",
}
_PREFERENCE: tuple[Role, ...] = ("axial CT", "other CT", "CT in other units", "not CT")


def dicom_volumes(paths: list[Path], skipped: Counter[str]) -> tuple[list[Volume], bool]:
    """A volume for each series of the most preferred role that is found, and whether that is CT."""
    found: dict[Series, list[Slice]] = defaultdict(list)
    for path in paths:
        slices = list_slices(path)
        if isinstance(slices, str):
            skipped[_SKIPPED_AS[slices]] += 1
            continue
        for series, item in slices:
            found[series].append(item)
    best = min((series.role for series in found), key=_PREFERENCE.index, default=None)
    volumes = []
    for series, items in found.items():
        if series.role == best:
            volumes.append(_volume(series, sorted(items)))
        else:
            skipped[_SKIPPED_AS[series.role]] += len(items)
    return volumes, best not in (None, "not CT")


def _volume(series: Series, items: list[Slice]) -> Volume:
    def open_slices() -> SliceReader:
        dataset = lru_cache(maxsize=1)(read_dataset)  # Frames share a file.
        return lambda i: read_pixels(dataset(items[i].path), items[i], series)

    return Volume(
        files=tuple(dict.fromkeys(item.path for item in items)),
        kind="DICOM",
        shape=(len(items), *series.shape),
        dtype=np.dtype(series.dtype),
        open=open_slices,
        patient=series.patient,
        hounsfield=series.scale.unit == HOUNSFIELD,
        aspect=series.aspect,
        notes=_notes(series.scale),
        other_unit=series.scale.other_unit,
        corrections=_corrections(series.scale),
    )


def _notes(scale: Scale) -> tuple[str, ...]:
    applies = {
        "DICOM's modality lookup table is applied": scale.has_table,
        "DICOM with its lowest value as white (MONOCHROME1) is inverted": scale.inverted,
        "CT that is shown as a negative (MONOCHROME1) keeps its values": (
            scale.lowest_is_white and not scale.inverted
        ),
        "some CT does not state that it is in Hounsfield units": scale.unit
        not in (None, HOUNSFIELD),
    }
    return tuple(note for note in applies if applies[note])


def _corrections(scale: Scale) -> tuple[str, ...]:
    applies = {
        "dicom-table": scale.has_table,
        "dicom-inverted": scale.inverted,
        "dicom-padding": scale.has_padding and scale.unit not in (None, HOUNSFIELD),
    }
    return tuple(rule for rule in applies if applies[rule])

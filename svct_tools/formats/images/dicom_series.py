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
from svct_tools.formats.images.volume import SliceReader, Volume

_SKIPPED_AS: dict[Role, str] = {
    "other CT": "DICOM slices that are not axial",
    "not CT": "DICOM images that are not CT",
    "scout": "DICOM scouts",
    "no grey image": "DICOM files with no grey image",
}
_PREFERENCE: tuple[Role, ...] = ("axial CT", "other CT", "not CT")


def dicom_volumes(paths: list[Path], skipped: Counter[str]) -> list[Volume]:
    """A volume for each axial CT series; failing those, for other CT; failing that, for any."""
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
    return volumes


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
        hounsfield=series.role != "not CT",
        aspect=series.aspect,
    )

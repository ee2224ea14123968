"""Sorting DICOM files into volumes."""

from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

import numpy as np

from svct_tools.formats.images import dicom
from svct_tools.formats.images.dicom import Role, Series, Slice
from svct_tools.formats.images.dicom_values import HOUNSFIELD
from svct_tools.formats.images.volume import SliceReader, Volume


def dicom_volumes(paths: list[Path], skipped: Counter[str]) -> tuple[list[Volume], bool]:
    """A volume for each series of the most preferred role that is found, and whether that is CT."""
    found: dict[Series, list[Slice]] = defaultdict(list)
    for path in paths:
        slices = dicom.list_slices(path)
        if isinstance(slices, Role):
            skipped[f"DICOM {slices}"] += 1
            continue
        for series, item in slices:
            found[series].append(item)
    best = min((series.role for series in found), key=list(Role).index, default=None)
    volumes = []
    for series, items in found.items():
        if series.role == best:
            volumes.append(_volume(series, sorted(items)))
        else:
            skipped[f"DICOM {series.role}"] += len(items)
    return volumes, best not in (None, Role.NOT_CT)


def _volume(series: Series, items: list[Slice]) -> Volume:
    def open_slices() -> SliceReader:
        dataset = lru_cache(maxsize=1)(dicom.read_dataset)  # Frames share a file.
        return lambda i: dicom.read_pixels(dataset(items[i].path), items[i], series)

    return Volume(
        files=tuple(dict.fromkeys(item.path for item in items)),
        kind="DICOM",
        shape=(len(items), *series.shape),
        dtype=np.dtype(series.dtype),
        open=open_slices,
        patient=series.patient,
        hounsfield=series.scale.unit == HOUNSFIELD,
        aspect=series.aspect,
        notes=("DICOM with its lowest value as white is inverted",)
        if series.scale.inverted
        else (),
        other_unit=series.scale.other_unit,
        pixel_size=series.pixel_size or None,
        positions=np.array([item.position for item in items]),
    )

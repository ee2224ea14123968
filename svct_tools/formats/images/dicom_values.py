"""From the numbers that a DICOM frame stores to its values, and the unit of those."""

import copy
from typing import Any, NamedTuple

import numpy as np

from svct_tools.formats.images.volume import AIR_HU, HIGHEST_AIR_HU

HOUNSFIELD, UNSPECIFIED = "HU", "US"
_TRANSFORMATION = "PixelValueTransformation"


class Scale(NamedTuple):
    """What a frame's header says of its values. Only CT has a `unit`."""

    unit: str | None
    bits: int
    inverted: bool
    """MONOCHROME1 only says how to show values, so those with a unit are never inverted."""

    @property
    def other_unit(self) -> str | None:
        return None if self.unit in (HOUNSFIELD, UNSPECIFIED) else self.unit


def frame_field(header: Any, frame: int, group: str, name: str) -> Any:
    """A value for one frame, which multi-frame files keep in functional groups."""
    for holder, index in (("PerFrame", frame), ("Shared", 0)):
        groups = header.get(f"{holder}FunctionalGroupsSequence")
        if groups and (items := groups[index].get(f"{group}Sequence")):
            return items[0].get(name)
    return header.get(name)


def find_scale(header: Any, frame: int, is_ct: bool) -> Scale:
    table = _table(header, frame)
    if table is None:
        stated = frame_field(header, frame, _TRANSFORMATION, "RescaleType") or HOUNSFIELD
    else:
        stated = table.get("ModalityLUTType") or UNSPECIFIED
    return Scale(
        unit=_unit(str(stated)) if is_ct else None,
        bits=header.BitsAllocated if table is None else table.LUTDescriptor[2],
        inverted=header.get("PhotometricInterpretation") == "MONOCHROME1" and not is_ct,
    )


def to_values(stored: np.ndarray, dataset: Any, frame: int, scale: Scale) -> np.ndarray:
    """float64 values in which more is brighter or denser, with air in the place of padding."""
    convert = _rescaled if _table(dataset, frame) is None else _looked_up
    values, ends = convert(stored, dataset, frame)
    if scale.inverted:
        values = sum(ends) - values
    first, last = dataset.get("PixelPaddingValue"), dataset.get("PixelPaddingRangeLimit")
    if first is not None:
        # The cast wraps a signed padding value that was written unsigned, as 63536 for -2000.
        limits = np.array([first, first if last is None else last]).astype(stored.dtype)
        padding = (stored >= limits.min()) & (stored <= limits.max())
        lowest = values[~padding].min(initial=0)
        shows_air = scale.unit == UNSPECIFIED and lowest <= HIGHEST_AIR_HU
        values[padding] = AIR_HU if scale.unit == HOUNSFIELD or shows_air else lowest
    return values


def _unit(stated: str) -> str:
    letters = "".join(filter(str.isalpha, stated)).upper()
    if letters == HOUNSFIELD or letters.startswith("HOUN"):  # Spelt out, and often misspelt.
        return HOUNSFIELD
    # Scanners write these for Hounsfield units too, so the values have to decide.
    return UNSPECIFIED if letters in (UNSPECIFIED, "UNSPECIFIED", "HUMOD") else stated


def _table(header: Any, frame: int) -> Any:
    tables = frame_field(header, frame, _TRANSFORMATION, "ModalityLUTSequence")
    return tables[0] if tables else None


def _rescaled(stored: np.ndarray, dataset: Any, frame: int) -> tuple[np.ndarray, list[float]]:
    """The values, and the two ends of the range that they could have."""
    slope = float(frame_field(dataset, frame, _TRANSFORMATION, "RescaleSlope") or 1)
    intercept = float(frame_field(dataset, frame, _TRANSFORMATION, "RescaleIntercept") or 0)
    levels = 2 ** (dataset.get("BitsStored") or dataset.BitsAllocated)
    lowest = -levels // 2 if stored.dtype.kind == "i" else 0
    ends = [end * slope + intercept for end in (lowest, lowest + levels - 1)]
    return stored * slope + intercept, ends


def _looked_up(stored: np.ndarray, dataset: Any, frame: int) -> tuple[np.ndarray, list[float]]:
    from pydicom import Dataset
    from pydicom.pixels import apply_modality_lut

    # pydicom looks only at the top level, and takes only tables of 8 or 16 bits.
    table = copy.deepcopy(_table(dataset, frame))
    entries, first, bits = table.LUTDescriptor
    table.LUTDescriptor = [entries, first, 16]
    holder = Dataset()
    holder.file_meta, holder.ModalityLUTSequence = dataset.file_meta, [table]
    # Widened, or an index into the table overflows the stored type.
    values = apply_modality_lut(stored.astype(np.int64), holder)
    return values.astype(np.float64), [0, 2**bits - 1]

"""DICOM files, sorted into volumes and turned to look alike."""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import reading, require_content, require_length, suffix_of
from svct_tools.formats.images.dicom_values import (
    HOUNSFIELD,
    Scale,
    find_scale,
    frame_field,
    to_values,
)
from svct_tools.formats.images.volume import SliceReader, Volume


class Role(StrEnum):
    """What a file holds, best first. Only the best kind that is found is imported."""

    AXIAL_CT = "axial CT slices"
    OTHER_CT = "slices that are not axial"
    OTHER_UNITS = "slices that are not in Hounsfield units"
    NOT_CT = "images that are not CT"
    SCOUT = "scouts"
    NO_IMAGE = "files with no grey image"
    NO_PIXELS = "files with a header but no pixels"


_AXIAL = (1, 0, 0, 0, 1, 0)
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_END_OF_SEQUENCE = b"\xfe\xff\xdd\xe0\0\0\0\0"


class Series(NamedTuple):
    """What the slices of one volume share. Shape and aspect are those after turning."""

    role: Role
    patient: str
    uid: str
    shape: tuple[int, int]
    aspect: float
    pixel_size: float
    layout: tuple[bool, int, int]
    """Whether to transpose, and the steps through rows and columns after that."""
    plane: int
    dtype: str
    scale: Scale


class Slice(NamedTuple):
    """Sorts by position along the series' normal."""

    position: float
    number: int
    frame: int
    path: Path


def is_dicom(path: Path) -> bool:
    if suffix_of(path) in (".dcm", ".dicom", ".ima"):
        return True
    with reading(path, "DICOM"), path.open("rb") as file:
        start = file.read(132)
    # Old files have no preamble, and begin with an element of group 8.
    return start[128:] == b"DICM" or start[:4] in (b"\x08\0\0\0", b"\x08\0\x05\0", b"\x08\0\x08\0")


def _list_slices(path: Path) -> list[tuple[Series, Slice]] | Role:
    """The frames of a file, from its header; or why it has none to use."""
    import pydicom

    require_content(path)
    with _reading(path), path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        pixels_start = file.tell()
        # A deflated file is read from an inflated copy.
        header_only = _is_header_only(header, header.buffer or file)
        sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
        if not header.get("Rows") and sop_class and "Image Storage" not in sop_class.name:
            return Role.NO_IMAGE
        if header_only and (sop_class or header.get("Rows")):
            return Role.NO_PIXELS
        if not header.get("Rows"):
            raise ValueError("its header ends early")
        if "LOCALIZER" in (header.get("ImageType") or ()):
            return Role.SCOUT
        if not header.get("PhotometricInterpretation", "MONO").startswith("MONO"):
            return Role.NO_IMAGE
        frames = int(header.get("NumberOfFrames") or 1)
        syntax = _syntax(header)
        if not syntax.is_compressed and not syntax.is_deflated:
            bits = frames * header.Rows * header.Columns * header.BitsAllocated
            require_length(path, pixels_start + bits // 8)
        # Dose reports and screen shots carry the modality of the scan that they describe.
        is_ct = header.get("Modality") == "CT" and not str(sop_class).startswith(_SECONDARY_CAPTURE)
        if is_ct:
            _require_decoder(path, header)
        return [_describe(path, header, frame, is_ct) for frame in range(frames)]


def _is_header_only(header: Any, stream: Any) -> bool:
    """Whether the pixels were left out or emptied. A file that was cut off ends inside an element.

    `stream` stands where the header ended, and no element of `header` has been looked at yet.
    """
    if not header:
        return False
    if following := stream.read(12):
        length = following[4:8] if header.original_encoding[0] else following[8:12]
        return length == bytes(4)
    last = header.get_item(max(header.keys()), keep_deferred=True)
    if last.is_raw and last.length != _UNDEFINED_LENGTH:
        return last.value_tell + last.length == stream.tell()
    stream.seek(-len(_END_OF_SEQUENCE), os.SEEK_END)
    return stream.read() == _END_OF_SEQUENCE


def _role(scale: Scale, plane: int) -> Role:
    if scale.unit is None:
        return Role.NOT_CT
    if scale.other_unit:
        return Role.OTHER_UNITS
    return Role.AXIAL_CT if plane == 2 else Role.OTHER_CT


def _describe(path: Path, header: Any, frame: int, is_ct: bool) -> tuple[Series, Slice]:
    cosines = frame_field(header, frame, "PlaneOrientation", "ImageOrientationPatient") or _AXIAL
    across, down = np.array(cosines, float).reshape(2, 3)
    height, width = frame_field(header, frame, "PixelMeasures", "PixelSpacing") or (0, 0)
    shape = header.Rows, header.Columns
    # Columns follow the earlier of the patient's axes (left, back, head), and rows the later.
    transpose = bool(np.abs(across).argmax() > np.abs(down).argmax())
    if transpose:
        across, down, height, width, shape = down, across, width, height, shape[::-1]
    normal = np.cross(across, down)
    plane = int(np.abs(normal).argmax())
    # In a plane that is not axial, the head is at the top.
    row_step = _sign(down) if plane == 2 else -_sign(down)
    uid = str(header.get("SeriesInstanceUID") or path.parent)
    patient = header.get("PatientID") or header.get("PatientName") or header.get("StudyInstanceUID")
    scale = find_scale(header, frame, is_ct)
    series = Series(
        role=_role(scale, plane),
        patient=str(patient or uid),
        uid=uid,
        shape=shape,
        aspect=round(float(height / width), 4) if height and width else 1.0,
        pixel_size=round(float(width), 6),
        layout=(transpose, row_step, _sign(across)),
        plane=plane,
        dtype="uint8" if scale.bits == 8 else "float64",
        scale=scale,
    )
    corner = frame_field(header, frame, "PlanePosition", "ImagePositionPatient") or (0, 0, 0)
    position = float(np.array(corner, float) @ normal) * _sign(normal)
    return series, Slice(position, int(header.get("InstanceNumber") or 0), frame, path)


def _read_dataset(path: Path) -> Any:
    import pydicom

    with _reading(path):
        dataset = pydicom.dcmread(path, force=True)
        dataset.file_meta.TransferSyntaxUID = _syntax(dataset)
        _require_decoder(path, dataset)
    return dataset


def _read_pixels(dataset: Any, item: Slice, series: Series) -> np.ndarray:
    """(rows, columns), rescaled and turned, with air in the place of padding."""
    from pydicom.pixels import pixel_array

    with _reading(item.path):
        stored = pixel_array(dataset, index=item.frame)
        values = to_values(stored, dataset, item.frame, series.scale)
    transpose, row_step, column_step = series.layout
    return (values.T if transpose else values)[::row_step, ::column_step]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    # pydicom warns of every value that bends the standard, and quotes it.
    with reading(path, "DICOM"), warnings.catch_warnings(action="ignore"):
        yield


def _sign(direction: np.ndarray) -> int:
    return 1 if direction[np.abs(direction).argmax()] >= 0 else -1


def _syntax(dataset: Any) -> Any:
    from pydicom import uid

    implicit = dataset.original_encoding[0]
    default = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return dataset.file_meta.get("TransferSyntaxUID") or default


def _require_decoder(path: Path, header: Any) -> None:
    from pydicom import uid
    from pydicom.pixels import get_decoder

    syntax = _syntax(header)
    decoder = get_decoder(syntax)
    # Pillow and GDCM offer to decode this syntax, but only at 8 bits.
    twelve_bit = syntax == uid.JPEGExtended12Bit and header.BitsStored > 8
    if not decoder.is_available or (twelve_bit and "pylibjpeg" not in decoder.available_plugins):
        package = '"pylibjpeg[all]"' if twelve_bit or "2000" in syntax.name else "python-gdcm"
        raise SvctError(
            f"{path} is compressed as {syntax.name}, which needs `pip install {package}`."
        )


def dicom_volumes(paths: list[Path], skipped: Counter[str]) -> tuple[list[Volume], bool]:
    """A volume for each series of the most preferred role that is found, and whether that is CT."""
    found: dict[Series, list[Slice]] = defaultdict(list)
    for path in paths:
        slices = _list_slices(path)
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
        dataset = lru_cache(maxsize=1)(_read_dataset)  # Frames share a file.
        return lambda i: _read_pixels(dataset(items[i].path), items[i], series)

    return Volume(
        files=tuple(dict.fromkeys(item.path for item in items)),
        kind="DICOM",
        shape=(len(items), *series.shape),
        dtype=np.dtype(series.dtype),
        open=open_slices,
        patients=[series.patient] * len(items),
        hounsfield=series.scale.unit == HOUNSFIELD,
        aspect=series.aspect,
        notes=("DICOM with its lowest value as white is inverted",)
        if series.scale.inverted
        else (),
        other_unit=series.scale.other_unit,
        pixel_size=series.pixel_size or None,
        positions=np.array([item.position for item in items]),
    )

"""DICOM files: which slices they hold, and their pixels in the scanner's units."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import reading, require_content, require_length, suffix_of
from svct_tools.formats.images.volume import AIR_HU

Role = Literal["axial CT", "other CT", "not CT", "scout", "no grey image"]

_AXIAL = (1, 0, 0, 0, 1, 0)
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"


class Layout(NamedTuple):
    """How to turn a stored slice so that it looks the same whichever way the patient lay."""

    transpose: bool
    row_step: int
    column_step: int


class Series(NamedTuple):
    """What the slices of one volume share. Shape and aspect are those after turning."""

    role: Role
    patient: str
    uid: str
    shape: tuple[int, int]
    aspect: float
    layout: Layout
    plane: int
    dtype: str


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


def list_slices(path: Path) -> list[tuple[Series, Slice]] | Role:
    """The frames of a file, from its header; or why it has none to use."""
    import pydicom

    require_content(path)
    with _reading(path), path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
        if not header.get("Rows"):
            if not sop_class or "Image Storage" in sop_class.name:
                raise ValueError("its header ends early")
            return "no grey image"
        if "LOCALIZER" in (header.get("ImageType") or ()):
            return "scout"
        if not header.get("PhotometricInterpretation", "MONO").startswith("MONO"):
            return "no grey image"
        frames = int(header.get("NumberOfFrames") or 1)
        syntax = _syntax(header)
        if not syntax.is_compressed and not syntax.is_deflated:
            bits = frames * header.Rows * header.Columns * header.BitsAllocated
            require_length(path, file.tell() + bits // 8)
        # Dose reports and screen shots carry the modality of the scan that they describe.
        is_ct = header.get("Modality") == "CT" and not str(sop_class).startswith(_SECONDARY_CAPTURE)
        if is_ct:
            _require_decoder(path, header)
        return [_describe(path, header, frame, is_ct) for frame in range(frames)]


def _describe(path: Path, header: Any, frame: int, is_ct: bool) -> tuple[Series, Slice]:
    cosines = _field(header, frame, "PlaneOrientation", "ImageOrientationPatient") or _AXIAL
    across, down = np.array(cosines, float).reshape(2, 3)
    height, width = _field(header, frame, "PixelMeasures", "PixelSpacing") or (1, 1)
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
    series = Series(
        role="not CT" if not is_ct else "axial CT" if plane == 2 else "other CT",
        patient=str(patient or uid),
        uid=uid,
        shape=shape,
        aspect=round(float(height / width), 4) if height and width else 1.0,
        layout=Layout(transpose, row_step, _sign(across)),
        plane=plane,
        dtype="uint8" if header.BitsAllocated == 8 else "float64",
    )
    corner = _field(header, frame, "PlanePosition", "ImagePositionPatient") or (0, 0, 0)
    position = float(np.array(corner, float) @ normal) * _sign(normal)
    return series, Slice(position, int(header.get("InstanceNumber") or 0), frame, path)


def read_dataset(path: Path) -> Any:
    import pydicom

    with _reading(path):
        dataset = pydicom.dcmread(path, force=True)
        dataset.file_meta.TransferSyntaxUID = _syntax(dataset)
        _require_decoder(path, dataset)
    return dataset


def read_pixels(dataset: Any, item: Slice, series: Series) -> np.ndarray:
    """(rows, columns), rescaled and turned, with air in the place of padding."""
    from pydicom.pixels import pixel_array

    with _reading(item.path):
        stored = pixel_array(dataset, index=item.frame)
        slope = _field(dataset, item.frame, "PixelValueTransformation", "RescaleSlope")
        intercept = _field(dataset, item.frame, "PixelValueTransformation", "RescaleIntercept")
        values = stored * float(slope or 1) + float(intercept or 0)
        if (first := dataset.get("PixelPaddingValue")) is not None:
            last = dataset.get("PixelPaddingRangeLimit")
            # The cast wraps a signed padding value that was written unsigned, as 63536 for -2000.
            limits = np.array([first, first if last is None else last]).astype(stored.dtype)
            padding = (stored >= limits.min()) & (stored <= limits.max())
            blank = values[~padding].min(initial=0) if series.role == "not CT" else AIR_HU
            values[padding] = blank
    transpose, row_step, column_step = series.layout
    return (values.T if transpose else values)[::row_step, ::column_step]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    # pydicom warns of every value that bends the standard, and quotes it.
    with reading(path, "DICOM"), warnings.catch_warnings(action="ignore"):
        yield


def _field(header: Any, frame: int, group: str, name: str) -> Any:
    """A value for one frame, which multi-frame files keep in functional groups."""
    for holder, index in (("PerFrame", frame), ("Shared", 0)):
        groups = header.get(f"{holder}FunctionalGroupsSequence")
        if groups and (items := groups[index].get(f"{group}Sequence")):
            return items[0].get(name)
    return header.get(name)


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

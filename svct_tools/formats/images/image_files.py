"""Finding the files that hold images, and giving each to its reader."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from svct_tools.formats.containers.arrays import entries_of, require_content, suffix_of
from svct_tools.formats.containers.numpy_files import open_npy, open_npz
from svct_tools.formats.containers.pictures import open_picture
from svct_tools.formats.containers.tiff import open_tiff
from svct_tools.formats.containers.zarr_files import is_zarr, open_zarr
from svct_tools.formats.export.results import is_result
from svct_tools.formats.images.dicom import dicom_volumes, is_dicom
from svct_tools.formats.images.nifti import nifti_volume
from svct_tools.formats.images.volume import NoImagesError, Volume, archive_volume, array_volume

_PICTURES = (".png", ".jpg", ".jpeg")
_READERS: dict[str, Callable[[Path], Volume]] = {
    ".npy": lambda path: array_volume(open_npy(path)),
    ".npz": lambda path: archive_volume(open_npz(path)),
    **dict.fromkeys((".nii", ".nii.gz"), nifti_volume),
    **dict.fromkeys((".tif", ".tiff"), lambda path: array_volume(open_tiff(path, as_picture=True))),
    **dict.fromkeys(_PICTURES, lambda path: array_volume(open_picture(path, allow_colour=True))),
}
_OTHER_FILES = "files that hold no images"


def find_volumes(paths: Sequence[Path]) -> tuple[list[Volume], Counter[str]]:
    """The volumes in the order given, folders in natural order; and what was skipped, counted."""
    seen: set[Path] = set()
    files: list[Path] = []
    skipped: Counter[str] = Counter()
    for path in paths:
        require_content(path)
        files += _walk(path, seen, skipped)
    known, dicom = [], []
    for path in files:
        if path.is_dir() or suffix_of(path) in _READERS:
            known.append(path)
        elif path.is_file() and is_dicom(path):
            dicom.append(path)
        else:
            skipped[_OTHER_FILES] += 1

    volumes, has_ct = dicom_volumes(dicom, skipped)
    named = set(paths)
    for path in known:
        if has_ct and suffix_of(path) in _PICTURES and path not in named:
            skipped["previews and other pictures beside DICOM"] += 1
            continue
        try:
            volumes.append(_read(path))
        except NoImagesError:
            if path in named:
                raise
            skipped[_OTHER_FILES] += 1
    place = {path: index for index, path in enumerate(files)}
    return sorted(volumes, key=lambda volume: min(place[path] for path in volume.files)), skipped


def _read(path: Path) -> Volume:
    if path.is_dir():
        return archive_volume(open_zarr(path))
    require_content(path)
    return _READERS[suffix_of(path)](path)


def _walk(path: Path, seen: set[Path], skipped: Counter[str]) -> Iterator[Path]:
    """Each file and Zarr folder once, however many links lead to it. Hidden files are left out."""
    real = path.resolve()
    if real in seen:
        return
    seen.add(real)
    if not path.is_dir() or is_zarr(path):
        yield path
        return
    for child in entries_of(path):
        if is_result(child):
            skipped["outputs of svct"] += 1
        else:
            yield from _walk(child, seen, skipped)

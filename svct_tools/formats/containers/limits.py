"""The largest sinograms that are read. They are checked against a file's header."""

import math
from itertools import permutations

from svct_tools.errors import SvctError
from svct_tools.formats.containers.arrays import describe

MAX_DETECTORS = 4096
MAX_VIEWS = 10_000
MAX_SLICES = 100_000
MAX_FRAMES = 100_000
# A few frames of a series are in memory at once.
MAX_FRAME_VALUES = 2**26
# For .npz and old .mat files, whose arrays cannot be read in parts.
MAX_LOADED_BYTES = 2 * 2**30
# Text has no header to give its shape.
MAX_TEXT_BYTES = 128 * 2**20


def check_size(name: str, shape: tuple[int, ...], axes: str | None = None, bin: int = 1) -> None:
    """Refuse a scan that is too large even when binned; with no `axes`, in every order of them."""
    limits = {"v": MAX_VIEWS, "d": (MAX_DETECTORS + 1) * bin - 1, "s": MAX_SLICES}
    for order in [axes] if axes else permutations("vds"[: len(shape)]):
        # 5000 x 2 x 5000 is not to pass as a scan with two detector pixels.
        if not axes and len(shape) == 3 and shape[order.index("d")] < sorted(shape)[1]:
            continue
        if all(length <= limits[axis] for length, axis in zip(shape, order, strict=True)):
            return
    raise SvctError(
        f"{name} is {describe(shape)}, past the limit of {MAX_DETECTORS:,} detector pixels, "
        f"{MAX_VIEWS:,} views and {MAX_SLICES:,} slices.\n"
        "For a wider detector, give --bin. Otherwise save a part of the scan."
    )


def check_series(name: str, frames: int, shape: tuple[int, ...]) -> None:
    if frames > MAX_FRAMES or math.prod(shape) > MAX_FRAME_VALUES:
        raise SvctError(
            f"{name} has {frames:,} frames of {describe(shape)}, past the limit of {MAX_FRAMES:,} "
            f"frames of {MAX_FRAME_VALUES:,} values. Check --axes, or save a part of the series."
        )


def check_loadable(name: str, size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise SvctError(
            f"{name} would have to be loaded whole, and its {size / 2**30:.1f} GiB are past the "
            f"limit of {MAX_LOADED_BYTES // 2**30} GiB. Save it as .npy, HDF5 or MATLAB 7.3."
        )

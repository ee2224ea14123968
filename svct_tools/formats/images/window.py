"""Which values become 0 and 1, when the user does not say."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from svct_tools.errors import SvctError
from svct_tools.formats.images.volume import AIR_HU, HIGHEST_AIR_HU, Volume

Window = tuple[float, float]

CT_WINDOW: Window = (AIR_HU, 1024.0)
_REASONS: dict[Window, str] = {
    CT_WINDOW: "Hounsfield units",
    (0.0, 1.0): "already in [0, 1]",
    (0.0, 255.0): "8-bit grey levels",
    (0.0, 65535.0): "16-bit grey levels",
}
_VOLUMES_SAMPLED, _SLICES_SAMPLED = 4, 5


def choose_window(volumes: Sequence[Volume]) -> tuple[Window, str]:
    """One window for all the volumes, and what the values were taken to be."""
    alike = defaultdict(list)
    for volume in volumes:
        if volume.other_unit:
            raise SvctError(
                f"{volume.files[0]} is CT in {volume.other_unit!r}, not in Hounsfield units.\n"
                "Give --window LOW:HIGH, the values that become 0 and 1."
            )
        alike[volume.kind, volume.dtype, volume.hounsfield].append(volume)
    found = {_window_of(group): group[0].files[0] for group in alike.values()}
    if len(found) > 1:
        kinds = "; ".join(f"{path}: {_REASONS[window]}" for window, path in found.items())
        raise SvctError(
            f"The files are on different scales ({kinds}).\n"
            "Import them separately, or give --window LOW:HIGH."
        )
    (window,) = found
    return window, _REASONS[window]


def is_hounsfield(volumes: Sequence[Volume]) -> bool:
    """Whether the files are CT, by what they state or by holding air and tissue at their levels."""
    try:
        return choose_window(volumes)[0] == CT_WINDOW
    except SvctError:
        return False


def _window_of(volumes: Sequence[Volume]) -> Window:
    first = volumes[0]
    if first.hounsfield:
        return CT_WINDOW
    low, high = _sampled_range(volumes)
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    if first.dtype == np.uint8:
        return 0.0, 255.0
    # Reconstructions overshoot [0, 1] a little.
    if first.dtype.kind == "f" and low >= -0.5 and high <= 1.5:
        return 0.0, 1.0
    # CT holds air near -1000, or padding down to -3024, and something as dense as fat.
    if -3100 <= low <= HIGHEST_AIR_HU and -200 <= high <= 32767:
        return CT_WINDOW
    # Most 16-bit files use 12 or 14 of the bits, and would come out nearly black.
    if first.dtype.kind == "u" and 2**15 <= high < 2**16:
        return 0.0, 65535.0
    raise SvctError(
        f"{first.files[0]} has values from about {low:.6g} to {high:.6g}, which are neither "
        f"Hounsfield units nor in [0, 1].\nGive --window LOW:HIGH, the values that become 0 and 1."
    )


def _sampled_range(volumes: Sequence[Volume]) -> Window:
    low, high = np.inf, -np.inf
    for v in _spread(len(volumes), _VOLUMES_SAMPLED):
        volume = volumes[v]
        for values in volume.slices(_spread(volume.shape[0], _SLICES_SAMPLED)):
            low, high = min(low, float(values.min())), max(high, float(values.max()))
    return low, high


def _spread(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()

"""The mean, sum and size of a region in each sample, and the thickness of slices."""

from collections.abc import Sequence

import numpy as np

Bounds = tuple[float, float]


def totals(image: np.ndarray, mask: np.ndarray, bounds: Bounds) -> tuple[float, int]:
    """The sum and the number of the pixels that are in the mask, and strictly within the bounds."""
    inside = image[mask & (bounds[0] < image) & (image < bounds[1])]
    return float(inside.sum(dtype=np.float64)), inside.size


def quantities(sums: np.ndarray, sizes: np.ndarray) -> dict[str, np.ndarray]:
    """The mean of an empty region is NaN."""
    return {"mean": sums / np.where(sizes > 0, sizes, np.nan), "sum": sums, "size": sizes}


def thicknesses(positions: Sequence[float]) -> np.ndarray:
    """A slice reaches halfway to each neighbour, and one at an end as far outwards as inwards."""
    places, which, repeats = np.unique(positions, return_inverse=True, return_counts=True)
    widths = np.gradient(places) if len(places) > 1 else np.ones(1)
    return (widths / repeats)[which]

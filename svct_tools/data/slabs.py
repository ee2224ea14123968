"""A cone beam's volume in slabs that fit in memory, and the readings that a stored one predicts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from svct_tools.data.arrays import Array

if TYPE_CHECKING:
    import torch

    from svct_tools.physics.acquisition import Acquisition
    from svct_tools.physics.cone import Cone

SLAB_VOXELS = 2**23
"""Without the slices around them. Changing it moves the seams, so raise `REVISION` too."""
REVISION = 1
TOO_THIN = "each ray of the cone also crosses slices that the result lacks; give more --slices"


def _cone_and_spread(acquisition: "Acquisition") -> tuple["Cone", float]:
    from svct_tools.physics.cone import spread_of

    assert acquisition.cone
    return acquisition.cone, spread_of(acquisition.geometry)


def thickness(acquisition: "Acquisition") -> int:
    """Slices in a slab: a power of two, as in a store's chunk, and not far below those around."""
    cone, spread = _cone_and_spread(acquisition)
    furthest = max(cone.slices, key=lambda index: abs(index - cone.middle))
    around = len(cone.only([furthest], spread).completed(spread).slices)
    return 2 ** (max(SLAB_VOXELS // acquisition.geometry.size**2, around).bit_length() - 1)


def most_slices(acquisition: "Acquisition") -> int:
    """That any slab is solved on."""
    cone, spread = _cone_and_spread(acquisition)
    wanted = ([cone.slices[item] for item in items] for items in slabs(acquisition))
    return max(len(cone.only(some, spread).completed(spread).slices) for some in wanted)


def slabs(acquisition: "Acquisition") -> list[list[int]]:
    """The items of the result that are made together. Slices that share no row are kept apart."""
    cone, spread = _cone_and_spread(acquisition)
    most, found = thickness(acquisition), list[list[int]]()
    for first in range(0, len(cone.slices), most):
        lowest, reached = 0, None
        for item in sorted(range(len(cone.slices))[first:][:most], key=cone.slices.__getitem__):
            index = cone.slices[item]
            rows = cone.rows_seeing([index], spread)
            if reached is None or rows.start > reached or index - lowest >= most:
                found.append([])
                lowest = index
            found[-1].append(item)
            reached = rows.stop
    return found


def too_thin(acquisition: "Acquisition") -> bool:
    """Whether no reading follows from the result alone, as can happen only in a cone beam."""
    if acquisition.cone is None:
        return False
    cone, spread = _cone_and_spread(acquisition)
    return not cone.explained(spread)


def predictions(
    acquisition: "Acquisition", array: Array, device: "str | torch.device" = "cpu"
) -> Iterator[tuple[int, int, "torch.Tensor"]]:
    """For each row that the result explains: its item, its number, (samples, views, detectors)."""
    import numpy as np
    import torch

    cone, spread = _cone_and_spread(acquisition)
    if not (explained := cone.explained(spread)):
        return
    items = {index: item for item, index in enumerate(cone.slices)}
    for slab in slabs(replace(acquisition, cone=replace(cone, slices=tuple(explained)))):
        rows = tuple(explained[i] for i in slab)
        held = [index for index in cone.slices_crossed(rows, spread) if index in items]
        A = replace(acquisition, cone=replace(cone, rows=rows, slices=tuple(held))).operator(device)
        volumes = np.concatenate([array.read(items[index], items[index] + 1) for index in held])
        projected = torch.stack([A(x) for x in torch.from_numpy(volumes).unbind(1)], 1)
        yield from zip((items[row] for row in rows), rows, projected, strict=True)

"""Split a result into blocks that are made on their own. This module does not import torch.

Where each ray stays in one slice, a block is any batch of slices. Where rays cross several slices,
it is a slab of the volume, with all the detector's rows that see it.

In a parallel beam with a tilted axis, or drift along it, each slice lies between detector rows.
Those are interpolated, since a slab would have more unknown slices than rows, and come out worse.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.cone import Cone, nearest
from svct_tools.physics.geometry import Geometry

# A slab's own voxels, without its margins. Changing it moves the seams, so raise `REVISION` too.
SLAB_VOXELS = 2**23
REVISION = 1


@dataclass(frozen=True)
class Block:
    """The operator of its `acquisition` maps the block's images to its measurements."""

    acquisition: Acquisition
    items: Sequence[int]
    """The positions in the result of the slices that it makes or reads."""
    rows: Sequence[int]
    """The positions of its measurements in the sinograms, ascending."""
    slices: Sequence[int]
    """Its images' numbers along the axis. A slab has more images than items."""
    kept: Sequence[int]
    """The position among the images of each item or, from `predicting`, of each row's slice."""
    stored: Acquisition | None = None
    """The acquisition of the rows as they are stored, if they have to be interpolated."""

    def arrange(
        self, y: np.ndarray, levels: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """From the stored rows and their noise to the block's measurements and theirs."""
        if self.stored is None or self.stored.cone is None:
            return y, levels
        from svct_tools.physics.rebin import slice_noise, slice_sinograms

        beam = self.stored.geometry, self.stored.cone
        if levels is not None:
            return slice_sinograms(*beam, y), slice_noise(*beam, levels)
        seen = np.isfinite(slice_noise(*beam, np.ones_like(y)))
        levels = np.where(seen, self.stored.sigma_y or 0, np.inf).astype(y.dtype)
        return slice_sinograms(*beam, y), None if seen.all() else levels


def blocks(acquisition: Acquisition, items: Sequence[int], *, complete: bool = True) -> list[Block]:
    """The blocks that make these items. Slabs do not depend on which items are asked for.

    A `complete` slab has every slice that its rays cross, as a fit to the data needs.
    """
    geometry, cone = acquisition.geometry, acquisition.cone
    if cone is None:
        return [Block(acquisition, items, items, items, range(len(items)))]
    if acquisition.separable:
        stored, rows = acquisition.with_slices(items)
        numbers = [cone.slices[item] for item in items]
        return [Block(acquisition.planar, items, rows, numbers, range(len(items)), stored)]
    found = []
    for members in _slabs(geometry, cone):
        if not set(members).isdisjoint(items):
            part, rows = acquisition.with_slices(members)
            assert part.cone
            slab = part.cone.with_crossed_slices(geometry) if complete else part.cone
            kept = nearest(slab.slices, part.cone.slices)
            found.append(Block(replace(part, cone=slab), members, rows, slab.slices, kept))
    return found


def predicting(acquisition: Acquisition, count: int, step: int) -> Iterator[Block]:
    """Blocks that project a result of `count` items, onto every row that it explains alone."""
    geometry, cone = acquisition.geometry, acquisition.cone
    if cone is None or acquisition.separable:
        for first in range(0, count, step):
            yield from blocks(acquisition, range(count)[first : first + step])
        return
    explained = cone.explained_rows(geometry)
    for members in _slabs(geometry, replace(cone, slices=explained)):
        rows = tuple(explained[member] for member in members)
        crossed = replace(cone, rows=rows).with_crossed_slices(geometry)
        slices = tuple(sorted(set(crossed.slices).intersection(cone.slices)))
        part = replace(acquisition, cone=replace(crossed, slices=slices))
        items, places = nearest(cone.slices, slices), nearest(cone.rows, rows)
        yield Block(part, items, places, slices, nearest(slices, rows))


def slab_thickness(acquisition: Acquisition) -> int | None:
    """The most items in a slab, or None if there are no slabs."""
    geometry, cone = acquisition.geometry, acquisition.cone
    return None if cone is None or acquisition.separable else _thickness(geometry, cone)


def max_slices(acquisition: Acquisition) -> int:
    """The most images that have to be solved for together."""
    if acquisition.separable:
        return 1
    items = range(acquisition.item_count(1))
    return max(len(block.slices) for block in blocks(acquisition, items))


def _thickness(geometry: Geometry, cone: Cone) -> int:
    """A slab's own slices: a power of two, as in a chunk, and not far fewer than its margins."""
    furthest = max(cone.slices, key=lambda index: abs(index - cone.middle))
    around = replace(cone, slices=(furthest,)).needed(geometry).with_crossed_slices(geometry)
    return 2 ** (max(SLAB_VOXELS // geometry.size**2, len(around.slices)).bit_length() - 1)


def _slabs(geometry: Geometry, cone: Cone) -> list[list[int]]:
    """The items that are made together. Slices that share no row are kept apart."""
    if not cone.slices:
        return []
    thickness, seen = _thickness(geometry, cone), cone.sightings(geometry)
    found: list[list[int]] = []
    for first in range(0, len(cone.slices), thickness):
        chunk = range(len(cone.slices))[first : first + thickness]
        lowest, reached = 0, None
        for item in sorted(chunk, key=cone.slices.__getitem__):
            index, rows = cone.slices[item], np.compress(seen[item], cone.rows)
            if reached is None or rows[0] > reached + 1 or index - lowest >= thickness:
                found.append([])
                lowest = index
            found[-1].append(item)
            reached = rows[-1]
    return found
